// What training learns, against values worked out here. tests/backend shows that every back end learns the same.
#include <gmock/gmock.h>

#include <cmath>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "cpu/backend.hpp"
#include "tests/reference/cases.hpp"
#include "train/ranking.hpp"

namespace foldboost {
namespace {

using reference::Case;
using reference::make_case;
using enum reference::ColumnKind;

FitResult fit(const Case& one) { return reference::train_one(*make_cpu_backend(), one); }

TEST(Learning, ASplitFollowsLightGbmsFormulas) {
  const Tree tree = fit(reference::single_column_case({1, 1, 1, kMissing, 3, 3, 3}, {1, 2, 3, 2, -4, -4, -4},
                                                      {{"num_iterations", "1"},
                                                       {"min_data_in_leaf", "1"},
                                                       {"lambda_l1", "1"},
                                                       {"lambda_l2", "2"},
                                                       {"boost_from_average", "false"}}))
                        .forest.trees[0];
  ASSERT_EQ(tree.nodes.size(), 1);
  EXPECT_EQ(tree.nodes[0].threshold, 2);
  EXPECT_TRUE(tree.nodes[0].default_left);
  EXPECT_THAT(tree.leaf_values, testing::ElementsAre(testing::DoubleEq(0.1 * 7 / 6), testing::DoubleEq(-0.1 * 11 / 5)));
  EXPECT_DOUBLE_EQ(tree.node_gains[0], 49.0 / 6 + 121.0 / 5 - 9.0 / 9);
}

TEST(Learning, APureLeafIsNotSplitOnRoundingNoise) {
  std::vector<double> x(30'000);
  std::vector<double> labels(x.size());
  for (size_t row = 0; row < x.size(); ++row) labels[row] = (x[row] = static_cast<double>(row % 200)) < 37 ? 1 : 0;
  for (const char* objective : {"regression", "binary"}) {
    const FitResult result =
        fit(reference::single_column_case(x, labels, {{"objective", objective}, {"num_iterations", "20"}}));
    for (const Tree& tree : result.forest.trees) EXPECT_EQ(tree.nodes.size(), 1) << objective;
  }
}

TEST(Learning, RarePositivesDoNotDiverge) {
  Case one = make_case(1, {120'000, std::vector(8, kContinuous)}, {{"objective", "regression"}});
  for (Targets& set : one.targets) {
    std::vector<double> sorted = set.labels;
    std::ranges::sort(sorted, std::greater());
    for (double& label : set.labels) label = label > sorted[sorted.size() * 17 / 10'000] ? 1 : 0;
  }
  one.params = {{"objective", "binary"}, {"metric", "auc,binary_logloss"}};
  const FitResult result = fit(one);
  EXPECT_GT(result.curves[2].back(), 0.97);
  EXPECT_LT(result.curves[3].back(), 0.0126);  // What the base rate alone gives.
}

TEST(Learning, AnOutlierDoesNotDrownTheOtherRows) {
  std::vector<double> x(4000);
  std::vector<double> labels(x.size());
  for (size_t row = 0; row < x.size(); ++row) labels[row] = (x[row] = static_cast<double>(row % 8)) / 8;
  x[0] = 100;
  const ParamList params{
      {"num_iterations", "1"}, {"learning_rate", "1"}, {"min_data_in_leaf", "0"}, {"min_data_in_bin", "1"}};
  Case heavy = reference::single_column_case(x, labels, params);
  heavy.targets[0].weights.assign(x.size(), 1);
  heavy.targets[0].weights[0] = 1e6;
  labels[0] = 1e6;
  for (const Case& one : {heavy, reference::single_column_case(x, labels, params)}) {
    const std::vector<double> scores = make_cpu_backend()->predict(fit(one).forest, one.request.sets[0]);
    for (size_t row = 1; row < 9; ++row) EXPECT_NEAR(scores[row], labels[row], 2e-3);
  }
}

TEST(Learning, MonotoneConstraintsHoldEverywhere) {
  Case one = make_case(2, {3000, {kContinuous, kContinuous, kText}},
                       {{"monotone_constraints", "-1,1,0"}, {"num_iterations", "20"}});
  const Forest forest = fit(one).forest;
  for (const size_t input : {0, 1}) {
    RowSet set = one.request.sets[1];
    std::vector<double> first;
    std::vector<double> before;
    for (int step = -30; step <= 30; ++step) {
      set.columns[input] = make_column("c", std::vector(3000, (input == 0 ? -0.1 : 0.1) * step));
      const std::vector<double> scores = make_cpu_backend()->predict(forest, set);
      if (before.empty()) first = before = scores;
      ASSERT_THAT(scores, testing::Pointwise(testing::Ge(), before));
      before = scores;
    }
    EXPECT_NE(before, first);
  }
}

TEST(Learning, EarlyStoppingKeepsTheBestRoundOfTheFirstMetric) {
  const Case one = make_case(3, {800, std::vector(4, kContinuous)},
                             {{"objective", "binary"},
                              {"metric", "auc,binary_logloss"},
                              {"scale_pos_weight", "30"},
                              {"early_stopping_round", "6"},
                              {"num_iterations", "900"}});
  const FitResult result = fit(one);
  const std::vector<double>& auc = result.curves[2];
  const size_t best = std::ranges::max_element(auc) - auc.begin() + 1;
  EXPECT_EQ(result.forest.rounds(), best);
  EXPECT_EQ(auc.size(), best + 6);
  EXPECT_EQ(result.valid_scores, make_cpu_backend()->predict(result.forest, one.request.sets[1]));
}

TEST(Learning, BadTargetsAreNamed) {
  const auto expect_refused = [](const Targets& targets, const ParamList& params, const std::string& words) {
    Case one = reference::single_column_case({1, 2}, {}, params);
    one.targets = {targets};
    one.score_training = true;
    EXPECT_THAT([&] { fit(one); }, testing::ThrowsMessage<InputError>(testing::HasSubstr(words)));
  };
  expect_refused({{1, kMissing}}, {}, "label in row 2");
  expect_refused({{1, kInfinity}}, {}, "label in row 2");
  expect_refused({{1, 2}, {-1, 1}}, {}, "weight in row 1");
  expect_refused({{1, 2}, {0, 0}}, {}, "every weight");
  expect_refused({{1, -2}}, {{"objective", "poisson"}}, "0 or more");
  expect_refused({{1, 3}}, {{"objective", "multiclass"}, {"num_class", "3"}}, "a class");
  expect_refused({{1, 1}}, {{"objective", "binary"}}, "only one class");
  expect_refused({{1, 2}}, {{"early_stopping_round", "3"}}, "validation set");
}

TEST(Metrics, ALongAucIsTheSameOnAnyThreads) {
  std::mt19937 random(5);
  Targets targets;
  std::vector<double> scores;
  for (int row = 0; row < 200'000; ++row) {
    targets.labels.push_back(static_cast<double>(random() % 2));
    targets.weights.push_back(static_cast<double>(random() % 7) / 3);
    scores.push_back(row % 3 == 0 ? 0 : std::normal_distribution(targets.labels.back(), 1.0)(random));
  }
  const auto auc = [&](int threads) {
    const ThreadScope scope(threads);
    return evaluate(Metric::kAuc, {Objective::kBinary}, scores, targets);
  };
  EXPECT_EQ(auc(1), auc(6));
}

TEST(Metrics, AnyScoreFindsItsRank) {
  std::mt19937 random(6);
  for (int trial = 0; trial < 200; ++trial) {
    // From ranges too narrow to divide by to ones too wide to subtract, some with heavy tails, ties and infinities.
    const double scale = std::array{1e-320, 1e-9, 1.0, 1e308}[trial % 4];
    const auto draw = [&] {
      const double plain = std::normal_distribution()(random);
      return scale * std::array{plain, std::round(2 * plain), std::pow(plain, 9), 1.0,
                                plain / static_cast<double>(random() % 40)}[trial % 5];
    };
    std::vector<double> ranked(1 + random() % (trial < 40 ? 3000 : 12));
    std::vector<double> scores(300);
    std::ranges::generate(ranked, draw);
    std::ranges::generate(scores, draw);
    scores.insert(scores.end(), {ranked.front(), ranked.back(), kInfinity, -kInfinity, -0.0});
    Ranking ranking(ranked.size(), {});
    for (size_t i = 0; i < ranked.size(); ++i) ranking.set(i, sort_key(ranked[i]), i);
    std::vector<double> ranks = scores;
    RankFinder(ranking.sort(), scores.size()).to_midranks(ranks);
    for (size_t i = 0; i < scores.size(); ++i) {
      const auto below = std::ranges::count_if(ranked, [&](double other) { return other < scores[i]; });
      ASSERT_EQ(2 * ranks[i], 2 * below + std::ranges::count(ranked, scores[i])) << trial << ": " << scores[i];
    }
  }
}

TEST(Metrics, RankingMetricsMatchACountOfPairs) {
  std::mt19937 random(4);
  for (int trial = 0; trial < 40; ++trial) {
    Targets targets{{0, 1}};
    while (targets.labels.size() < (trial < 4 ? 2500U : 60U))
      targets.labels.push_back(random() % 10 < (trial % 2 == 0 ? 2 : 8));
    std::vector<double> scores;
    std::vector<double> weights;
    for (const double label : targets.labels) {
      scores.push_back(static_cast<double>(random() % (trial % 3 == 0 ? 5 : 5000)) + label);
      weights.push_back(trial % 4 < 2 ? 1 : 0.1 + static_cast<double>(random() % 50) / 7);
    }
    if (trial % 4 >= 2) targets.weights = weights;
    double won = 0;
    double pairs = 0;
    double precision = 0;
    double positives = 0;
    for (size_t i = 0; i < scores.size(); ++i) {
      if (targets.labels[i] == 0) continue;
      double hits = 0;
      double called = 0;
      for (size_t j = 0; j < scores.size(); ++j) {
        const double pair = weights[i] * weights[j] * (1 - targets.labels[j]);
        pairs += pair;
        won += pair * ((scores[i] > scores[j] ? 0.5 : 0) + (scores[i] >= scores[j] ? 0.5 : 0));
        called += scores[j] >= scores[i] ? weights[j] : 0;
        hits += scores[j] >= scores[i] ? weights[j] * targets.labels[j] : 0;
      }
      precision += weights[i] * hits / called;
      positives += weights[i];
    }
    const LossSettings loss{Objective::kBinary};
    EXPECT_NEAR(evaluate(Metric::kAuc, loss, scores, targets), won / pairs, 1e-10);
    EXPECT_NEAR(evaluate(Metric::kAveragePrecision, loss, scores, targets), precision / positives, 1e-10);
  }
}

}  // namespace
}  // namespace foldboost
