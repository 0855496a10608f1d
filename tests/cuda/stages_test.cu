// The CUDA back end's stages around the trainer, each against the host's code. tests/backend has whole fits.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "base/error.hpp"
#include "core/bins.hpp"
#include "cpu/backend.hpp"
#include "cuda/backend.hpp"
#include "cuda/columns.hpp"
#include "cuda/graph.hpp"
#include "cuda/matrix.cuh"
#include "cuda/metrics.hpp"
#include "cuda/self_check.hpp"
#include "tests/emulator/controls.hpp"
#include "train/metrics.hpp"
#include "train/plan.hpp"

namespace foldboost::gpu {
namespace {

using Random = std::mt19937_64;

std::unique_ptr<Backend> make_gpu(int device = 0) { return make_cuda_backend(device, *make_cpu_backend()); }

template <class T>
Column random_column(Random& random, size_t rows, double spread, double missing_share) {
  std::vector<T> cells(rows);
  for (T& cell : cells) {
    const bool missing = std::bernoulli_distribution(missing_share)(random);
    const double value = random() % 4 == 0 ? 0 : std::uniform_real_distribution(-spread, spread)(random);
    cell = missing ? missing_cell<T>() : static_cast<T>(value);
  }
  return make_column("x", std::move(cells));
}

/// Every storage, with few and many values, a blank column, a strided one and text.
std::vector<Column> random_columns(Random& random, size_t rows) {
  std::vector<Column> columns{
      random_column<int8_t>(random, rows, 127, 0.1),   random_column<int16_t>(random, rows, 32767, 0),
      random_column<int32_t>(random, rows, 2e9, 0.5),  random_column<int64_t>(random, rows, 9e18, 0.1),
      random_column<float>(random, rows, 1e-40, 0.1),  random_column<float>(random, rows, 1, 0),
      random_column<double>(random, rows, 1e300, 0.1), random_column<double>(random, rows, 1, 1),
      random_column<int16_t>(random, rows, 200, 0.1),  random_column<float>(random, 3 * rows, 5, 0.1)};
  columns.back().rows = rows;
  columns.back().view.stride = 3;
  std::vector<int32_t> indices(rows);
  for (int32_t& index : indices) index = static_cast<int32_t>(random() % 5) - 1;
  columns.push_back(make_text_column("text", indices, std::vector<std::string>{"d", "a", "c", "unseen"}));
  return columns;
}

Rows random_rows(Random& random, size_t count, size_t below) {
  Rows rows(count);
  for (uint32_t& row : rows) row = random() % below;
  return rows;
}

void expect_bins(Context& context, const DeviceBins& bins, size_t set_index, const RowSet& set) {
  const ColumnMajor on_device = bins.by_column(set_index);
  for (size_t c = 0; c < set.columns.size(); ++c) {
    const ColumnPlace place = bins.places()[c];
    auto bytes = to_host(context, on_device.narrow(place), set.rows.size() * (place.is_wide() ? 2 : 1));
    const auto& column = bins.columns[c];
    for (size_t i = 0; i < set.rows.size(); ++i) {
      ASSERT_EQ(ColumnMajor{bytes.data()}.get({0, place.bins}, i),
                bin_of(column.cuts.data(), column.cuts.size(), column.categorical, set.columns[c].view[set.rows[i]]))
          << "column " << c << ", row " << i;
    }
  }
}

void check_binning(size_t rows) {
  Random random(rows);
  const auto backend = make_gpu();
  const std::vector<Column> columns = random_columns(random, rows);
  std::vector<bool> categorical(columns.size());
  categorical[8] = categorical[10] = true;
  std::vector<BinRequest> requests;
  for (const BinSettings settings : {BinSettings{}, {2, 1, 100}, {1000, 1, 1'000'000}}) {
    requests.push_back({{{columns, random_rows(random, rows, rows)}, {columns, random_rows(random, rows / 3, rows)}},
                        categorical,
                        settings});
    categorical[7] = !categorical[7];
  }
  const auto expected = make_cpu_backend()->bin(requests);
  std::vector<BinRequest> mixed = requests;
  for (Column& column : mixed[1].sets[0].columns) column = backend->upload(column);
  const auto binned = backend->bin(mixed);
  for (size_t r = 0; r < requests.size(); ++r) {
    for (size_t c = 0; c < columns.size(); ++c) {
      ASSERT_EQ(binned[r]->columns[c].cuts, expected[r]->columns[c].cuts) << "request " << r << ", column " << c;
      EXPECT_EQ(binned[r]->columns[c].has_missing, expected[r]->columns[c].has_missing);
    }
    for (size_t s = 0; s < 2; ++s)
      expect_bins(context_of(*backend), dynamic_cast<const DeviceBins&>(*binned[r]), s, requests[r].sets[s]);
  }
}

TEST(Bin, EqualsTheCpu) {
  for (const size_t rows : {1, 700}) check_binning(rows);
}

TEST(Bin, LargeEqualsTheCpu) { check_binning(20'000); }

/// The bundles that a table gets, if its columns have these numbers of values and none is missing.
RowMajor bundles_for(size_t rows, const std::vector<size_t>& values) {
  BinRequest request{{{{}, all_rows(rows)}}, std::vector<bool>(values.size())};
  for (const size_t count : values) {
    std::vector<int16_t> cells(rows);
    for (size_t row = 0; row < rows; ++row) cells[row] = static_cast<int16_t>(row % count);
    request.sets[0].columns.push_back(make_column("x", std::move(cells)));
  }
  return dynamic_cast<const DeviceBins&>(*make_gpu()->bin({&request, 1}).front()).by_row();
}

TEST(Bin, LargeTablesGetBundlesOnlyAsLargeAsSaveATile) {
  const auto sizes = [](uint32_t bundles, uint32_t most_values) {
    return testing::AllOf(testing::Field(&RowMajor::bundle_count, bundles),
                          testing::Field(&RowMajor::most_values, most_values));
  };
  EXPECT_THAT(bundles_for(4000, std::vector<size_t>(32, 2)), sizes(32, 3));
  EXPECT_THAT(bundles_for(4000, std::vector<size_t>(120, 2)), sizes(30, 16));
  EXPECT_THAT(bundles_for(4000, std::vector<size_t>(40, 16)), sizes(40, 17)) << "one high tile costs more than two low";
  std::vector<size_t> beside_a_high_one(40, 16);
  beside_a_high_one.push_back(250);
  EXPECT_THAT(bundles_for(4000, beside_a_high_one), sizes(21, 256));
}

Tree random_tree(Random& random, const Forest& forest, std::span<const Column> columns) {
  Tree tree;
  tree.leaf_values.push_back(std::normal_distribution()(random));
  for (int32_t i = 0, nodes = static_cast<int32_t>(random() % 6); i < nodes; ++i) {
    const auto input = static_cast<int32_t>(random() % columns.size());
    const double cell = columns[input].view[random() % columns[input].rows];
    Node node{is_missing(cell) ? 0 : cell, input, ~i, i + 1 < nodes ? i + 1 : ~nodes};
    node.default_left = random() % 2 == 0;
    if (forest.inputs[input].kind != InputKind::kNumber) {
      node.first_word = tree.category_words.size();
      node.words = 1;
      tree.category_words.push_back(random() % 8);
    }
    tree.nodes.push_back(node);
    tree.leaf_values.push_back(std::normal_distribution()(random));
  }
  return tree;
}

void check_prediction(size_t rows, size_t copies, size_t outputs, size_t trees) {
  Random random(rows);
  RowSet set{{}, random_rows(random, rows, rows + 1)};
  for (size_t i = 0; i < copies; ++i)
    std::ranges::copy(random_columns(random, rows + 1), std::back_inserter(set.columns));
  Forest forest{.base_scores = std::vector(outputs, 0.1), .inputs = std::vector<Input>(set.columns.size())};
  forest.loss.num_class = static_cast<int>(outputs);
  forest.inputs[0] = {"", InputKind::kNumberCategory, {-3, 0, 5}};
  for (size_t i = 10; i < set.columns.size(); i += 11) {
    forest.inputs[i] = {"", InputKind::kText, {}, std::make_shared<Dictionary>(Dictionary{"a", "b", "d"})};
  }
  forest.inputs[7] = forest.inputs[10];  // Its column is blank, and holds numbers.
  for (size_t i = 0; i < trees; ++i) forest.trees.push_back(random_tree(random, forest, set.columns));
  EXPECT_EQ(make_gpu()->predict(forest, set), make_cpu_backend()->predict(forest, set));
}

TEST(Predict, EqualsTheCpu) {
  check_prediction(0, 1, 1, 3);
  check_prediction(5, 1, 2, 0);
  check_prediction(170, 1, 1, 70);
  check_prediction(40, 1, 22, 154);
}

TEST(Predict, LargeRowsDoNotFitSharedMemory) { check_prediction(200, 100, 3, 1500); }

FitPlan random_plan(Random& random, size_t rows, Objective objective, std::vector<Metric> metrics,
                    double positive_share, bool weighted) {
  FitPlan plan;
  plan.params.loss = {objective, objective == Objective::kMulticlass ? 4 : 1};
  plan.params.metrics = std::move(metrics);
  plan.sets.emplace_back();  // Not scored.
  Targets targets;
  for (size_t row = 0; row < rows; ++row) {
    const bool positive = row < 2 ? row == 0 : std::bernoulli_distribution(positive_share)(random);
    targets.labels.push_back(positive ? static_cast<double>(1 + random() % std::max(plan.params.loss.num_class - 1, 1))
                                      : 0);
    if (weighted) targets.weights.push_back(std::lognormal_distribution()(random));
  }
  plan.sets.push_back(plan_set(std::move(targets), plan.params.loss, plan.params.metrics, "the set"));
  return plan;
}

/// Replays one graph on fresh scores, half of which are tied.
void check_metrics(Random& random, const std::vector<FitPlan>& plans, int rounds) {
  const auto context = std::make_shared<Context>(0);
  const auto progress = zeroed<Progress>(*context, 1);
  std::vector<Buffer<double>> scores;
  std::vector<Buffer<double>> values;
  std::vector<MetricPlaces> places;
  for (const FitPlan& plan : plans) {
    scores.emplace_back(*context, plan.sets[1].labels.size() * plan.params.loss.num_class);
    values.emplace_back(*context, plan.params.metrics.size());
    places.push_back({progress.data(), {nullptr, scores.back().data()}, values.back().data()});
  }
  const Metrics metrics(*context, plans, places);
  const Graph graph(*context, [&] { metrics.enqueue(*context, nullptr); });
  for (int round = 0; round < rounds; ++round) {
    std::vector<std::vector<double>> expected(plans.size());
    for (size_t i = 0; i < plans.size(); ++i) {
      std::vector<double> raw(scores[i].size());
      for (double& score : raw)
        score = random() % 2 == 0 ? static_cast<double>(random() % 3) : std::normal_distribution()(random);
      copy_from_host(*context, scores[i].data(), raw.data(), raw.size());
      const SetPlan& set = plans[i].sets[1];
      for (const Metric metric : plans[i].params.metrics) {
        expected[i].push_back(
            compute_metric(metric, plans[i].params.loss, set, {raw.data(), 1, set.labels.size(), true}));
      }
    }
    graph.launch();
    for (size_t i = 0; i < plans.size(); ++i) EXPECT_EQ(to_host(*context, values[i]), expected[i]) << "fit " << i;
  }
}

TEST(Metrics, EqualTheCpu) {
  using enum Metric;
  Random random(1);
  for (const bool weighted : {false, true}) {
    check_metrics(
        random,
        {random_plan(random, 2, Objective::kBinary, {kAuc, kBinaryError, kCrossEntropy}, 0.5, false),
         random_plan(random, 2100, Objective::kBinary, {kBinaryLogLoss, kAuc}, 0.85, weighted),
         random_plan(random, 400, Objective::kBinary, {kAveragePrecision, kAuc}, 0.1, weighted),
         random_plan(random, 99, Objective::kMulticlass, {kMultiLogLoss, kMultiError, kMapAtK}, 0.7, weighted),
         random_plan(random, 50, Objective::kPoisson, {kL2, kRmse, kL1, kHuber, kQuantile, kPoisson, kTweedie}, 0.5,
                     weighted)},
        2);
  }
}

TEST(Metrics, LargeSetsTakeSeveralPasses) {
  Random random(2);
  for (const size_t rows : {2048, 4096, 30'000}) {
    check_metrics(random,
                  {random_plan(random, rows, Objective::kBinary, {Metric::kAuc, Metric::kAveragePrecision}, 0.3, true)},
                  1);
  }
  check_metrics(random, {random_plan(random, 1'100'000, Objective::kL2, {Metric::kL2}, 0.3, false)}, 1);
}

void expect_same_cells(const Column& a, const Column& b) {
  ASSERT_EQ(a.rows, b.rows);
  for (size_t row = 0; row < a.rows; ++row) ASSERT_EQ(sort_key(a.view[row]), sort_key(b.view[row])) << row;
}

TEST(Columns, ComeBackAsTheyWentAndOutliveTheirBackend) {
  Random random(3);
  for (const Column& column : random_columns(random, 300)) {
    const Column uploaded = make_gpu()->upload(column);
    EXPECT_EQ(uploaded.device, 0);
    const Column back = make_gpu()->download(uploaded);
    expect_same_cells(back, column);
    EXPECT_EQ(back.dictionary, column.dictionary);
  }
}

TEST(Columns, LargeRowMajorMatrixInEitherMemory) {
  constexpr size_t kRows = 40'000;
  constexpr size_t kColumns = 70;
  Random random(4);
  const auto context = std::make_shared<Context>(0);
  const auto columns_of = [](const Column& matrix) {
    std::vector<Column> columns(kColumns, matrix);
    for (size_t c = 0; c < kColumns; ++c) {
      columns[c].rows = kRows;
      columns[c].view = {static_cast<const double*>(matrix.view.data) + c, kColumns, Storage::kFloat64};
    }
    return columns;
  };
  const Column matrix = random_column<double>(random, kRows * kColumns, 1, 0.1);
  const std::vector<Column> on_host = columns_of(matrix);
  for (const auto& on_device : {upload(*context, on_host), columns_of(upload(*context, matrix))}) {
    for (size_t c = 0; c < kColumns; ++c) expect_same_cells(download(*context, on_device[c]), on_host[c]);
  }
}

TEST(Memory, RunningOutNamesTheSizesAndLeavesTheGpuUsable) {
  const auto context = std::make_shared<Context>(0);
  EXPECT_THAT([&] { context->allocate(size_t{1} << 40); },
              testing::ThrowsMessage<OutOfDeviceMemory>(
                  testing::AllOf(testing::HasSubstr(context->name()), testing::HasSubstr("needs 1048576.0 MiB"))));
  EXPECT_EQ(to_host(*context, zeroed<int>(*context, 1)), std::vector{0});
}

/// The CPU's back end, with the last bit of one prediction wrong.
class FaultyBackend final : public Backend {
 public:
  std::string description() const override { return "cuda:0 (Faulty card)"; }
  int device() const override { return kHost; }
  Column upload(const Column& column) override { return column; }
  Column download(const Column& column) override { return column; }
  size_t fits_at_once(const FitShape& /*shape*/) const override { return 1; }
  std::unique_ptr<Trainer> start(std::span<const FitPlan> plans) override { return cpu_->start(plans); }

  std::vector<std::shared_ptr<const BinnedData>> bin(std::span<const BinRequest> requests) override {
    return cpu_->bin(requests);
  }

  std::vector<double> predict(const Forest& forest, const RowSet& set) override {
    EXPECT_GT(forest.trees.back().nodes.size(), 2) << "the check's trees are too small to show much";
    EXPECT_FALSE(forest.trees.front().category_words.empty());
    EXPECT_THAT(forest.trees.front().nodes, testing::Contains(testing::Field(&Node::input, 3))) << "no flag is used";
    std::vector<double> scores = cpu_->predict(forest, set);
    scores.back() = std::nextafter(scores.back(), kInfinity);
    return scores;
  }

 private:
  std::unique_ptr<Backend> cpu_ = make_cpu_backend();
};

TEST(Devices, AWrongBitFailsTheSelfCheck) {
  FaultyBackend faulty;
  EXPECT_THAT([&] { check_against_cpu(faulty, *make_cpu_backend()); },
              testing::ThrowsMessage<CudaError>(testing::HasSubstr("Faulty card")));
}

TEST(Devices, AMissingOneIsBadInput) { EXPECT_THROW(make_gpu(1000), InputError); }

}  // namespace
}  // namespace foldboost::gpu
