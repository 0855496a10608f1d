// What only the CUDA trainer has: tuning choices, launches and waits, and limits on memory.
#include <gmock/gmock.h>

#include <cstdlib>
#include <sstream>

#include "base/error.hpp"
#include "cpu/backend.hpp"
#include "tests/backend/suite.hpp"
#include "tests/emulator/controls.hpp"

namespace foldboost {
namespace {

using reference::Case;
using reference::make_case;
using testing::HasSubstr;
using testing::ThrowsMessage;
using enum reference::ColumnKind;

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs between tests.
class Tuned {
 public:
  explicit Tuned(const char* choices) {
    const char* given = std::getenv(kVariable);
    before_ = given != nullptr ? given : "";
    setenv(kVariable, choices, 1);
  }
  ~Tuned() { setenv(kVariable, before_.c_str(), 1); }
  Tuned(const Tuned&) = delete;
  Tuned& operator=(const Tuned&) = delete;

 private:
  static constexpr const char* kVariable = "FOLDBOOST_CUDA_TUNING";
  std::string before_;
};
// NOLINTEND(concurrency-mt-unsafe)

void expect_as_cpu(const std::vector<Case>& cases, std::initializer_list<const char*> tunings) {
  const std::vector<FitResult> expected = reference::train(*make_cpu_backend(), cases);
  const auto backend = make_backend();
  for (const char* choices : tunings) {
    const Tuned tuned(choices);
    const std::vector<FitResult> results = reference::train(*backend, cases);
    for (size_t i = 0; i < cases.size(); ++i) {
      EXPECT_EQ(reference::difference(results[i], expected[i]), "") << choices << ": " << cases[i].describe();
    }
  }
}

reference::Shape mixed_shape(size_t rows, size_t columns) {
  const std::vector kinds{kContinuous, kFewValued, kMostlyMissing, kText, kMostlyZero, kManyCategories};
  reference::Shape shape{rows};
  for (size_t i = 0; i < columns; ++i) shape.columns.push_back(kinds[i % kinds.size()]);
  return shape;
}

Case with_outlier(Case regression) {
  regression.targets[0].labels[0] = 1e6;  // Its trees take two digits.
  return regression;
}

Case binary_case(const ParamList& more = {}) {
  ParamList params{{"objective", "binary"}, {"num_leaves", "8"}, {"num_iterations", "3"}, {"min_data_in_leaf", "5"}};
  params.insert(params.end(), more.begin(), more.end());
  return make_case(1, mixed_shape(400, 4), params);
}

TEST(Tuning, NoChoiceChangesAModel) {
  const std::vector cases{
      make_case(1, mixed_shape(3500, 70), {{"num_iterations", "2"}, {"num_leaves", "20"}, {"feature_fraction", "0.4"}}),
      with_outlier(make_case(2, mixed_shape(3000, 6), {{"num_iterations", "2"}, {"boost_from_average", "0"}})),
      make_case(3, mixed_shape(3000, 3), {{"num_iterations", "1"}, {"max_bin", "600"}, {"max_depth", "3"}}),
      binary_case({{"num_iterations", "30"}, {"early_stopping_round", "2"}, {"learning_rate", "1"}})};
  expect_as_cpu(cases,
                {"", "graph=0,gather_percent=100,histogram_threads=384,unit_rows=100,bundle_values=256",
                 "gather_percent=0,histogram_threads=128,unit_rows=32,wave_width=3,rounds_per_read=1,bundle_values=1",
                 "pool_kib=0,histogram_threads=128,rounds_per_read=3", "pool_kib=400,histogram_threads=256"});
}

TEST(Tuning, SmallRunsAndAFullPool) {
  expect_as_cpu({binary_case({{"num_iterations", "1"}, {"max_bin", "300"}, {"min_data_in_bin", "1"}})},
                {"pool_kib=0,unit_rows=32,histogram_threads=256,gather_percent=100"});
}

TEST(Tuning, AMistakeIsNamed) {
  const auto backend = make_backend();
  for (const auto& [choices, message] : {std::pair{"wave=3", "no choice named 'wave'"},
                                         {"graph=0,wave_width=0", "wave_width goes from 1 to 256"},
                                         {"histogram_threads=100", "in steps of 128"},
                                         {"graph", "cannot be ''"}}) {
    const Tuned tuned(choices);
    EXPECT_THAT([&] { reference::train_one(*backend, binary_case()); }, ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

std::string profile_of(const Case& one, const std::string& choices) {
  testing::internal::CaptureStderr();
  expect_as_cpu({one}, {("profile=1," + choices).c_str()});
  return testing::internal::GetCapturedStderr();
}

/// For each tree; 0 if the stage is not listed.
double megabytes_of(const std::string& stage, const std::string& profile) {
  std::istringstream line(profile.substr(std::min(profile.find('\n' + stage + ' '), profile.size())));
  std::string skipped;
  double megabytes = 0;
  line >> skipped >> skipped >> skipped >> megabytes;
  return megabytes;
}

TEST(Tuning, TheProfileCountsTheStagesThatRan) {
  const std::string profile =
      profile_of(make_case(1, mixed_shape(2000, 4), {{"objective", "l1"}, {"num_iterations", "3"}}), "graph=0");
  EXPECT_THAT(profile, testing::AllOf(HasSubstr("of 3 trees"), testing::Not(HasSubstr("softmax"))));
  for (const char* stage : {"spread", "bag", "histogram", "search", "partition", "quantiles", "scores"}) {
    EXPECT_GT(megabytes_of(stage, profile), 0) << stage;
  }
  EXPECT_EQ(megabytes_of("metrics", profile), 0.008) << "a score and a label for each of 500 rows";
  const Case ranked =
      make_case(1, mixed_shape(4000, 2), {{"objective", "binary"}, {"metric", "auc"}, {"num_iterations", "1"}});
  EXPECT_GT(megabytes_of("metrics", profile_of(ranked, "graph=0")), 0.016) << "the sort counts too";
}

/// Its first columns are flags, of which only the last few bear on the labels; the rest have few values.
Case flagged_case(size_t rows, size_t flags, size_t others, const ParamList& more) {
  ParamList params{{"num_iterations", "2"}, {"num_leaves", "6"}, {"min_data_in_leaf", "3"}};
  params.insert(params.end(), more.begin(), more.end());
  reference::Shape shape{rows, std::vector(flags, kConstant)};
  for (size_t i = 0; i < others; ++i) shape.columns.push_back(std::array{kFewValued, kText, kMostlyZero}[i % 3]);
  Case made = make_case(rows, shape, params);
  std::mt19937 random(rows);
  for (size_t c = 0; c < flags; ++c) {
    std::vector<int8_t> cells(rows);
    for (int8_t& cell : cells) cell = static_cast<int8_t>(random() % 2);
    for (size_t s = 0; s < 2; ++s) {
      RowSet& set = made.request.sets[s];
      set.columns[c] = make_column(set.columns[c].name, cells);
      for (size_t i = 0; i < set.rows.size() && c + 8 >= flags; ++i) made.targets[s].labels[i] += cells[set.rows[i]];
    }
  }
  return made;
}

TEST(Bundles, SmallOnesOfEveryShape) {
  const Tuned tuned("bundle_values=256,histogram_threads=256,unit_rows=128");
  expect_as_naive({flagged_case(300, 16, 0, {{"num_iterations", "1"}}),
                   with_outlier(flagged_case(200, 3, 7, {{"feature_fraction", "0.6"}, {"boost_from_average", "0"}}))});
}

TEST(Bundles, SmallSampleMissesAGap) {
  Case one = flagged_case(200, 4, 0, {{"bin_construct_sample_cnt", "20"}, {"min_data_in_leaf", "1"}});
  const auto backend = make_backend();
  const Tuned tuned("bundle_values=16,histogram_threads=128");
  std::vector<double> cells(200);
  for (size_t row = 0; row < cells.size(); ++row) cells[row] = row == 7 ? kMissing : static_cast<double>(row / 7 % 2);
  for (RowSet& set : one.request.sets) set.columns[1] = make_column("c1", cells);
  one.targets[0].labels[5] = 50;  // That row's.
  ASSERT_FALSE(reference::make_fits(*backend, {one})[0].data->columns[1].has_missing);
  expect_as_naive({one});
}

TEST(Bundles, RandomCasesInBatches) {
  uint64_t seed = 3'000'000;
  for (const char* choices : {"bundle_values=256,gather_percent=100", "bundle_values=40,histogram_threads=384"}) {
    const Tuned tuned(choices);
    std::vector<Case> cases(random_case_count() / 8);
    for (Case& one : cases) one = reference::random_case(seed++);
    expect_as_naive(cases);
  }
}

TEST(Bundles, ByDefaultATableOfFlagsMovesFewerBytes) {
  const Case one = flagged_case(3000, 150, 30, {{"feature_fraction", "0.8"}});
  EXPECT_LT(megabytes_of("histogram", profile_of(one, "bundle_values=0")),
            megabytes_of("histogram", profile_of(one, "bundle_values=1")) / 2);
}

TEST(Bundles, SumsPassThirtyTwoBits) {
  Case one = flagged_case(100'000, 3, 0, {{"num_iterations", "1"}, {"num_leaves", "3"}, {"boost_from_average", "0"}});
  for (double& label : one.targets[0].labels) label = 15.9 - label / 16;
  const Tuned tuned("bundle_values=8");
  EXPECT_EQ(expect_as_naive({one})[0].forest.trees[0].leaf_values.size(), 3);
}

TEST(Trainer, WideColumnsSpanWindowsAndBlocks) {
  const ParamList params{{"num_iterations", "1"}, {"num_leaves", "4"}, {"max_bin", "65535"}, {"min_data_in_bin", "1"}};
  expect_as_cpu({make_case(5, {100'000, {kContinuous, kManyCategories, kFewValued}}, params)}, {""});
}

TEST(Trainer, WavesWiderThanABlockTakeTurns) {
  const ParamList params{{"num_iterations", "1"}, {"num_leaves", "2000"}, {"min_data_in_leaf", "1"}, {"max_bin", "31"}};
  expect_as_cpu({make_case(6, {6000, {kContinuous, kContinuous, kContinuous}}, params)}, {"histogram_threads=128"});
}

/// What the device and the host did while that many copies of one fit trained.
emulator::Controls counts_for(size_t fits, int rounds) {
  const auto backend = make_backend();
  const Case one = binary_case({{"num_iterations", std::to_string(rounds)}});
  Batch batch(*backend, reference::make_fits(*backend, std::vector(fits, one)));
  batch.scores(0, 0);  // Waits for the set-up.
  emulator::Controls& controls = *emulator::controls();
  controls.launches = controls.host_calls = controls.waits = 0;
  batch.advance(rounds);
  return controls;
}

TEST(Trainer, LaunchesDoNotGrowWithTheFoldsNorWaitsWithTheRounds) {
  if (emulator::controls() == nullptr) GTEST_SKIP() << "only the emulator counts launches";
  const Tuned defaults("");
  const emulator::Controls one = counts_for(1, 2);
  const emulator::Controls many = counts_for(7, 2);
  EXPECT_GT(one.launches, 0);
  EXPECT_EQ(many.launches, one.launches);
  EXPECT_EQ(many.host_calls, one.host_calls);
  const emulator::Controls longer = counts_for(1, 10);
  EXPECT_EQ(longer.host_calls, one.host_calls + 8);
  EXPECT_EQ(longer.waits, 1);
}

TEST(Trainer, SmallFitOnAGpuThatReadsHostMemoryLate) {
  if (emulator::controls() == nullptr) GTEST_SKIP() << "a real GPU is of one kind or the other";
  emulator::controls()->reads_host_memory = true;
  expect_as_cpu({binary_case({{"num_iterations", "1"}})}, {"histogram_threads=128"});
  emulator::controls()->reads_host_memory = false;
}

TEST(Trainer, RunningOutOfMemoryIsAnErrorThatLeavesTheGpuUsable) {
  if (emulator::controls() == nullptr) GTEST_SKIP() << "only the emulator's memory can be made small";
  const auto backend = make_backend();
  const Case one = binary_case();
  const std::vector<Fit> fits(2000, reference::make_fits(*backend, {one})[0]);
  const size_t memory = std::exchange(emulator::controls()->memory_bytes, size_t{4} << 20);
  EXPECT_THAT([&] { const Batch batch(*backend, fits); }, ThrowsMessage<std::runtime_error>(HasSubstr("memory")));
  const FitResult result = reference::train_one(*backend, one);
  emulator::controls()->memory_bytes = memory;
  EXPECT_EQ(reference::difference(result, reference::train_one(*make_cpu_backend(), one)), "");
}

}  // namespace
}  // namespace foldboost
