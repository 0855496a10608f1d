// What only the CUDA trainer has: tuning choices, launches and waits, and limits on memory.
#include <gmock/gmock.h>

#include <cstdlib>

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
  expect_as_cpu(cases, {"", "graph=0,gather_percent=100,histogram_threads=384,unit_rows=100",
                        "gather_percent=0,histogram_threads=128,unit_rows=32,wave_width=3,rounds_per_read=1",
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

TEST(Tuning, TheProfileListsTheStagesThatRan) {
  testing::internal::CaptureStderr();
  expect_as_cpu({binary_case()}, {"profile=1"});
  const std::string report = testing::internal::GetCapturedStderr();
  EXPECT_THAT(report, testing::AllOf(HasSubstr("of 3 trees"), HasSubstr("\nhistogram "), HasSubstr("\npartition ")));
  EXPECT_THAT(report, testing::Not(HasSubstr("softmax")));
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
