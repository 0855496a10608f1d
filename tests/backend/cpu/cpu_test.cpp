#include <gtest/gtest.h>

#include "base/parallel.hpp"
#include "base/simd.hpp"
#include "cpu/backend.hpp"
#include "tests/backend/suite.hpp"

namespace foldboost {

std::unique_ptr<Backend> make_backend() { return make_cpu_backend(); }
uint64_t random_case_count() { return 400; }

namespace {

using enum reference::ColumnKind;

/// Large enough for several threads to share a histogram, with panels, a sparse block and a column of its own.
std::vector<reference::Case> large_cases() {
  reference::Shape shape{100'000, {kContinuous, kText, kManyCategories, kFewValued}};
  shape.columns.resize(40, kMostlyZero);
  std::vector cases{
      reference::make_case(1, shape, {{"objective", "binary"}, {"num_iterations", "2"}, {"bagging_fraction", "0.95"}}),
      reference::make_case(2, {12'000, std::vector(70, kContinuous)},
                           {{"num_iterations", "2"}, {"boost_from_average", "0"}})};
  cases[1].targets[0].labels[0] = 1e6;
  // Long enough for them to share a partition, and the sort of an AUC.
  cases.push_back(reference::make_case(3, {600'000, {kContinuous, kText}},
                                       {{"objective", "binary"}, {"num_iterations", "1"}, {"num_leaves", "5"}}));
  cases.push_back(reference::make_case(
      4, {100'000, {kContinuous, kFewValued}},
      {{"boosting", "goss"}, {"learning_rate", "0.9"}, {"num_iterations", "2"}, {"num_leaves", "3"}}));
  return cases;
}

/// Enough bins for several sections, and for several panels of two-byte cells. The last columns repeat the first, so
/// that sections tie.
std::vector<reference::Case> wide_cases() {
  reference::Shape shape{1'500, {kContinuous, kContinuous, kManyCategories, kText}};
  shape.columns.resize(152, kContinuous);
  shape.columns.resize(220, kMostlyMissing);
  std::vector<reference::Case> cases;
  for (ParamList params :
       {ParamList{}, {{"max_bin", "600"}, {"feature_fraction", "0.6"}}, {{"feature_fraction_bynode", "0.3"}}}) {
    params.insert(params.end(), {{"num_iterations", "2"}, {"num_leaves", "7"}, {"min_data_in_bin", "1"}});
    reference::Case& one = cases.emplace_back(reference::make_case(cases.size(), shape, params));
    for (RowSet& set : one.request.sets) {
      for (const size_t c : {0, 1}) set.columns[150 + c].view = set.columns[c].view;
    }
  }
  return cases;
}

/// Each tree's gains are far above the last one's, so its forecast is wrong and whole subtrees are dropped.
reference::Case misleading_case() {
  return reference::make_case(
      4, {4'000, {kContinuous, kContinuous, kFewValued}},
      {{"num_iterations", "4"}, {"num_leaves", "300"}, {"min_data_in_leaf", "2"}, {"learning_rate", "6"}});
}

TEST(Cpu, ThreadsAndInstructionSetsChangeNoByte) {
  std::vector<reference::Case> cases = large_cases();
  std::ranges::copy(wide_cases(), std::back_inserter(cases));
  cases.push_back(misleading_case());
  for (uint64_t seed = 0; seed < 60; ++seed) cases.push_back(reference::random_case(seed));
  const std::vector<FitResult> expected = expect_as_naive(cases);
  for (const Isa isa : kIsas) {
    limit_isa(isa);
    for (const int threads : {1, 3, 8}) {
      const ThreadScope scope(threads);
      for (size_t i = 0; i < cases.size(); ++i) {
        EXPECT_EQ(reference::difference(reference::train_one(*make_backend(), cases[i]), expected[i]), "")
            << isa_name(isa) << ", " << threads << " threads, " << cases[i].describe();
      }
    }
  }
}

}  // namespace
}  // namespace foldboost
