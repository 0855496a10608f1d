#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "base/simd.hpp"
#include "cpu/predict.hpp"
#include "cpu/predict_sweep.hpp"
#include "cpu/predict_walk.hpp"
#include "model/categories.hpp"
#include "model/forest_bytes.hpp"
#include "model/importance.hpp"
#include "model/lightgbm.hpp"
#include "model/shap.hpp"
#include "random_forest.hpp"

namespace foldboost::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;

void expect_plain_routing(RandomForest& random, size_t count, Rounds rounds) {
  const Forest& forest = random.forest;
  const RowSet set = random.rows(count);
  std::vector<double> scores;
  std::vector<int32_t> leaves;
  for (size_t row = 0; row < count; ++row) {
    const std::vector<double> values = random.values(set, row);
    for (size_t k = 0; k < forest.outputs(); ++k) scores.push_back(rounds.first == 0 ? forest.base_scores[k] : 0);
    for (size_t t = 0; t < forest.trees.size(); ++t) {
      const size_t round = t / forest.outputs();
      if (round < rounds.first || round - rounds.first >= rounds.count) continue;
      const Tree& tree = forest.trees[t];
      leaves.push_back(find_leaf(tree.nodes.data(), tree.nodes.size(), tree.category_words.data(),
                                 [&](int32_t input) { return values[input]; }));
      scores[row * forest.outputs() + t % forest.outputs()] += tree.leaf_values[leaves.back()];
    }
  }
  const InputReader readers(forest, set.columns, count);
  const cpu::Predictor predictor(forest, rounds);
  EXPECT_EQ(predictor.scores(readers, set.rows), scores);
  EXPECT_EQ(predictor.leaves(readers, set.rows), leaves);
  if (rounds.first == 0 && rounds.count >= forest.rounds()) {
    EXPECT_EQ(cpu::predict(forest, set), scores);
  }

  // The predictor chooses by cost, so here each way is taken whatever it costs.
  const std::span<const Tree> trees = rounds.trees(forest);
  const auto leaves_by = [&](const auto& plan) {
    std::vector<int32_t> all(leaves.size(), -1);
    plan.route(readers, set.rows, [&](const cpu::Leaves& found) {
      for (size_t i = 0; i < found.trees * found.rows; ++i) {
        all[(found.first_row + i % found.rows) * trees.size() + found.first_tree + i / found.rows] = found.numbers[i];
      }
    });
    return all;
  };
  EXPECT_EQ(leaves_by(cpu::WalkPlan(forest, trees)), leaves);
  EXPECT_EQ(leaves_by(cpu::SweepPlan(forest, trees)), leaves);
}

TEST(Predict, EqualsPlainRoutingAtEveryWidth) {
  const std::vector<ForestShape> shapes{{},
                                        {.outputs = 3},
                                        {.leaves = 3, .rounds = 100, .outputs = 3},
                                        {.leaves = 256},
                                        {.leaves = 257},
                                        {.leaves = 2049},
                                        {.leaves = 200, .rounds = 30, .numeric_inputs = 1, .distinct = 250},
                                        {.distinct = 255},
                                        {.distinct = 256},
                                        {.leaves = 200, .rounds = 30, .numeric_inputs = 1, .distinct = 600}};
  for (const Isa isa : kIsas) {
    limit_isa(isa);
    for (unsigned seed = 0; seed < shapes.size(); ++seed) {
      SCOPED_TRACE(seed);
      RandomForest random(seed, shapes[seed]);
      for (const size_t count : {0, 1, 5, 127, 700}) expect_plain_routing(random, count, {});
      for (const Rounds rounds : {Rounds{0, 2}, {1, 1}, {2, 99}, {99, 1}}) expect_plain_routing(random, 150, rounds);
    }
  }
}

TEST(Predict, ManyRowsOfSmallTreesEqualPlainRouting) {
  RandomForest random(0, {.leaves = 4, .rounds = 30, .outputs = 2});
  expect_plain_routing(random, 3000, {});
}

TEST(Predict, RowsOneByOneGetTheSameLeavesBeforeAndAfterPlanning) {
  RandomForest random(0, {.leaves = 200, .outputs = 3});
  const RowSet set = random.rows(60);
  const InputReader reader(random.forest, set.columns, 1);
  const cpu::Predictor predictor(random.forest, {.first = 1});
  std::vector<int32_t> leaves;
  for (const uint32_t& row : set.rows)
    std::ranges::copy(predictor.leaves(reader, {&row, 1}), std::back_inserter(leaves));
  EXPECT_EQ(leaves, cpu::Predictor(random.forest, {.first = 1}).leaves(reader, set.rows));
}

TEST(Predict, ListedCodesEqualSearchedOnes) {
  const Column column = make_column("code", std::vector{-1.0, -0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 1e300, kMissing});
  for (const std::vector<double>& categories : {std::vector{0.0, 2.0, 3.0}, {-1.0, 2.0}, {0.5, 3.0}, {1.0, 1e300}}) {
    const Forest forest{.inputs = {{"code", InputKind::kNumberCategory, categories}}};
    const auto indices = [&](size_t reads) {
      return InputReader(forest, std::span(&column, 1), reads).read_all(all_rows(column.rows));
    };
    EXPECT_THAT(indices(100), Pointwise(::testing::NanSensitiveDoubleEq(), indices(0)));
  }
}

TEST(Predict, RefusesColumnsOfAnotherKindUnlessBlank) {
  RandomForest random(1, {});
  RowSet set = random.rows(2);
  set.columns[1] = make_column("word", std::vector{kMissing, 1.0});
  EXPECT_THAT([&] { cpu::predict(random.forest, set); }, ThrowsMessage<InputError>(HasSubstr("'word' holds numbers")));
  set.columns[1] = make_column("word", std::vector{kMissing, kMissing});
  const std::vector<double> blank = cpu::predict(random.forest, set);
  set.columns[1] = make_text_column("word", std::vector{0, 0}, std::vector<std::string>{"unseen"});
  EXPECT_EQ(cpu::predict(random.forest, set), blank);
  set.columns.pop_back();
  EXPECT_THROW(cpu::predict(random.forest, set), InputError);
}

/// The tree's mean output when only the inputs in the mask are known.
double expectation(const Tree& tree, int32_t at, std::span<const double> values, unsigned known) {
  if (at < 0 || tree.nodes.empty()) return tree.leaf_values[at < 0 ? ~at : 0];
  const Node& node = tree.nodes[at];
  if ((known >> node.input & 1) != 0) {
    const bool left = goes_left(node, tree.category_words.data(), values[node.input]);
    return expectation(tree, left ? node.left : node.right, values, known);
  }
  double sum = 0;
  for (const int32_t child : {node.left, node.right}) {
    const int64_t count = (child < 0 ? tree.leaf_stats[~child] : tree.node_stats[child]).count;
    sum += static_cast<double>(count) * expectation(tree, child, values, known);
  }
  return sum / static_cast<double>(tree.node_stats[at].count);
}

/// Shapley's definition, as a sum over all subsets.
std::vector<double> shapley(const Forest& forest, size_t output, std::span<const double> values) {
  const auto n = static_cast<int>(values.size());
  std::vector<double> worth(1U << n, forest.base_scores[output]);
  for (unsigned known = 0; known < worth.size(); ++known) {
    for (size_t t = output; t < forest.trees.size(); t += forest.outputs()) {
      worth[known] += expectation(forest.trees[t], 0, values, known);
    }
  }
  std::vector<double> shap(n);
  for (unsigned known = 0; known + 1 < worth.size(); ++known) {
    const int size = std::popcount(known);
    const double weight = std::tgamma(size + 1) * std::tgamma(n - size) / std::tgamma(n + 1);
    for (int i = 0; i < n; ++i) shap[i] += weight * (worth[known | 1U << i] - worth[known]);
  }
  shap.push_back(worth[0]);
  return shap;
}

TEST(Shap, EqualsShapleysDefinition) {
  const std::vector<ForestShape> shapes{{},
                                        {.leaves = 60, .outputs = 2},
                                        {.leaves = 2500, .rounds = 5},
                                        {.leaves = 600, .rounds = 1, .numeric_inputs = 9}};
  for (unsigned seed = 0; seed < shapes.size(); ++seed) {
    RandomForest random(seed, shapes[seed]);
    const RowSet set = random.rows(seed == 0 ? 70 : 4);
    std::vector<double> expected;
    for (size_t i = 0; i < set.rows.size() * random.forest.outputs(); ++i) {
      const size_t outputs = random.forest.outputs();
      std::ranges::copy(shapley(random.forest, i % outputs, random.values(set, i / outputs)), back_inserter(expected));
    }
    EXPECT_THAT(shap_values(random.forest, InputReader(random.forest, set.columns, 0), set.rows),
                Pointwise(DoubleNear(1e-11), expected))
        << seed;
  }
}

TEST(Importance, AddsUpTheChosenRounds) {
  Forest forest{.base_scores = {0}, .inputs = {{"a"}, {"b"}}};
  forest.trees.push_back({.nodes = {{.input = 1}, {.input = 0}}, .node_gains = {4, 1}});
  forest.trees.push_back({.nodes = {{.input = 1}}, .node_gains = {2}});
  EXPECT_EQ(importance(forest).gain, (std::vector{1.0, 6.0}));
  EXPECT_EQ(importance(forest).splits, (std::vector<int64_t>{1, 2}));
  EXPECT_EQ(importance(forest, {0, 1}).gain, (std::vector{1.0, 4.0}));
}

std::string to_bytes(const Forest& forest) {
  ByteWriter writer;
  write_forest(writer, forest);
  return writer.take();
}

Forest from_bytes(std::string_view bytes) {
  ByteReader reader(bytes);
  Forest forest = read_forest(reader);
  reader.expect_end();
  return forest;
}

TEST(ForestBytes, RoundTripKeepsEverything) {
  RandomForest random(2, {.outputs = 2});
  const std::string bytes = to_bytes(random.forest);
  const Forest loaded = from_bytes(bytes);
  const RowSet set = random.rows(50);
  EXPECT_EQ(to_bytes(loaded), bytes);
  EXPECT_EQ(to_lightgbm(loaded), to_lightgbm(random.forest));
  EXPECT_EQ(cpu::predict(loaded, set), cpu::predict(random.forest, set));
  for (size_t size = 0; size < bytes.size(); size += 7) EXPECT_THROW(from_bytes(bytes.substr(0, size)), InputError);
}

/// The set as an exported model takes it, with words as their positions in the input's list.
RowSet coded(const Forest& forest, RowSet set) {
  set.columns[1] = recode(set.columns[1], forest.inputs[1].words);
  set.columns[1].dictionary = nullptr;
  return set;
}

TEST(LightGbm, RoundTripPredictsAlike) {
  for (const int rounds : {0, 4}) {
    RandomForest random(3, {.leaves = 30, .rounds = rounds, .outputs = 3});
    const RowSet set = random.rows(300);
    EXPECT_EQ(cpu::predict(from_lightgbm(to_lightgbm(random.forest)), coded(random.forest, set)),
              cpu::predict(random.forest, set));
  }
}

TEST(LightGbm, MapsForbiddenNamesAndCategories) {
  const Forest forest{.base_scores = {0},
                      .inputs = {{"a,b", InputKind::kNumberCategory, {-1, 2.5}}, {"a_b"}, {"a b"}, {""}, {"é<5"}}};
  const std::string text = to_lightgbm(forest);
  std::string maps = lightgbm_maps(forest);
  EXPECT_THAT(text, HasSubstr("\nfeature_names=a_b_2 a_b a_b_3 _2 é<5\n"));
  EXPECT_THAT(text, HasSubstr("\npandas_categorical:[[-1.0,2.5]]\n"));
  std::erase(maps, '\n');
  EXPECT_THAT(maps, HasSubstr(R"("a,b": "a_b_2")"));
}

TEST(Continued, PredictsTheSumOverDifferentCategories) {
  RandomForest first(4, {.leaves = 30});
  RandomForest second(5, {.leaves = 30});
  for (double& category : second.forest.inputs[0].categories) category += 1;
  const Forest earlier = from_lightgbm(to_lightgbm(first.forest));
  const Forest later = from_lightgbm(to_lightgbm(second.forest));
  const RowSet set = coded(first.forest, first.rows(200));
  std::vector<double> sum = cpu::predict(earlier, set);
  std::ranges::transform(sum, cpu::predict(later, set), sum.begin(), std::plus());
  EXPECT_THAT(cpu::predict(continued(earlier, later), set), Pointwise(DoubleNear(1e-12), sum));
}

/// Does all that a user could do with a loaded forest.
void exercise(const Forest& forest) {
  RowSet set{{}, all_rows(130)};
  for (const Input& input : forest.inputs) {
    set.columns.push_back(make_column(input.name, std::vector<int32_t>(set.rows.begin(), set.rows.end())));
    if (input.words)
      set.columns.back() = make_text_column("", std::vector<int32_t>(130), std::vector<std::string>{"w0"});
  }
  std::vector<double> scores = cpu::predict(forest, set);
  ASSERT_EQ(scores.size(), 130 * forest.outputs());
  apply_link(forest.loss, scores);
  importance(forest);
  from_bytes(to_bytes(forest));
  to_lightgbm(forest);
  shap_values(forest, InputReader(forest, set.columns, 0), std::span(set.rows).first(2));
}

void fuzz(const std::string& intact, Forest (*load)(std::string_view), std::span<const std::string> pieces) {
  constexpr int kTries = 2000;
  std::mt19937 random(::testing::GTEST_FLAG(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed() : 0);
  int refused = 0;
  for (int i = 0; i < kTries; ++i) {
    std::string damaged = intact;
    for (unsigned edits = 1 + random() % 2; edits > 0; --edits) {
      const std::string& piece = pieces[random() % pieces.size()];
      damaged.replace(random() % damaged.size(), random() % 4 == 0 ? random() % 3 : piece.size(), piece);
    }
    try {
      exercise(load(damaged));
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, kTries / 4);
  EXPECT_LT(refused, kTries);
}

// Run these with --gtest_shuffle --gtest_repeat=N for other seeds.
TEST(Damage, ToBytesIsRefusedOrHarmless) {
  const std::vector<std::string> pieces{{'\0'}, "\x01", "\x02", "\x05", "\x7f", "\xff", "\xfe", "\xff\xff\xff\x7f"};
  fuzz(to_bytes(RandomForest(6, {.leaves = 5, .distinct = 4}).forest), from_bytes, pieces);
}

TEST(Damage, ToTextIsRefusedOrHarmless) {
  const std::vector<std::string> pieces{"0", "1", "2", "9", "-", " ", "\n", "", "nan", "1e99", "2147483647", "Tree="};
  fuzz(to_lightgbm(RandomForest(7, {.leaves = 5, .distinct = 4}).forest), from_lightgbm, pieces);
}

}  // namespace
}  // namespace foldboost::testing
