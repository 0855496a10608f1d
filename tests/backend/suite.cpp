// Every back end gives the naive trainer's bytes, and so each other's. Tests named Small* suit the slowest checkers.
#include "tests/backend/suite.hpp"

#include <gtest/gtest.h>

#include "tests/reference/naive.hpp"

namespace foldboost {

using reference::Case;
using reference::difference;
using reference::make_case;
using reference::random_case;
using enum reference::ColumnKind;

std::vector<FitResult> expect_as_naive(const std::vector<Case>& cases) {
  std::vector<FitResult> results = reference::train(*make_backend(), cases);
  for (size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(difference(results[i], reference::train_one(*reference::make_naive_backend(), cases[i])), "")
        << "fit " << i << " of " << cases.size() << ": " << cases[i].describe();
  }
  return results;
}

namespace {

const std::vector<reference::ColumnKind> kMixed = {kContinuous, kFewValued,      kMostlyMissing,
                                                   kText,       kManyCategories, kConstant};

TEST(Suite, SmallBinaryFit) {
  const auto results = expect_as_naive({make_case(1, {400, kMixed},
                                                  {{"objective", "binary"},
                                                   {"num_iterations", "2"},
                                                   {"num_leaves", "6"},
                                                   {"bagging_fraction", "0.8"},
                                                   {"feature_fraction", "0.8"},
                                                   {"min_data_per_group", "5"},
                                                   {"min_data_in_leaf", "5"}})});
  EXPECT_EQ(results[0].forest.trees[1].leaf_values.size(), 6);
}

TEST(Suite, SmallMixedBatch) {
  const auto with = [](uint64_t seed, ParamList params) {
    params.insert(params.end(), {{"num_iterations", "2"}, {"num_leaves", "4"}, {"learning_rate", "1"}});
    return make_case(seed, {200, {kContinuous, kText, kFewValued}}, params);
  };
  Case heavy =
      with(4, {{"feature_fraction_bynode", "0.7"}, {"monotone_constraints", "1,0,0"}, {"boost_from_average", "0"}});
  heavy.targets[0].labels[0] = 1e6;
  expect_as_naive({with(2, {{"objective", "multiclass"}, {"num_class", "3"}, {"early_stopping_round", "1"}}),
                   with(3, {{"objective", "quantile"}, {"boosting", "goss"}}), heavy});
}

TEST(Suite, RandomCasesAlone) {
  for (uint64_t seed = 0; seed < random_case_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    expect_as_naive({random_case(seed)});
  }
}

TEST(Suite, RandomCasesInBatches) {
  for (uint64_t seed = 0; seed < random_case_count() && !HasFailure();) {
    SCOPED_TRACE(seed);
    std::vector<Case> cases(2 + seed % 7);
    for (Case& one : cases) one = random_case(1'000'000 + seed++);
    expect_as_naive(cases);
  }
}

TEST(Suite, PredictionsAreTheScoresOfTraining) {
  const auto backend = make_backend();
  for (uint64_t seed = 0; seed < random_case_count() / 2; ++seed) {
    Case one = random_case(2'000'000 + seed);
    for (Targets& targets : one.targets) targets.init_scores.clear();
    const FitResult result = reference::train_one(*reference::make_naive_backend(), one);
    ASSERT_EQ(backend->predict(result.forest, one.request.sets[1]), result.valid_scores)
        << seed << ": " << one.describe();
  }
}

TEST(Suite, FitsShareBins) {
  const auto backend = make_backend();
  std::vector<Case> cases(3, make_case(5, {500, kMixed}, {{"objective", "binary"}, {"num_iterations", "3"}}));
  cases[1].params.insert(cases[1].params.end(), {{"min_data_in_leaf", "2"}, {"num_iterations", "2"}});
  cases[2].params.insert(cases[2].params.end(), {{"seed", "9"}, {"bagging_fraction", "0.5"}});
  std::vector<Fit> fits = reference::make_fits(*backend, cases);
  for (Fit& fit : fits) fit.data = fits[0].data;
  Batch batch(*backend, fits);
  batch.run({});
  for (size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(difference(batch.take_result(i), reference::train_one(*reference::make_naive_backend(), cases[i])), "");
  }
}

TEST(Suite, AStoppedFitLeavesTheOthersAlone) {
  const auto backend = make_backend();
  std::vector<Case> cases(2, make_case(6, {300, kMixed}, {{"num_iterations", "5"}, {"num_leaves", "5"}}));
  Batch batch(*backend, reference::make_fits(*backend, cases));
  batch.advance(2);
  batch.stop(0);
  batch.advance(100);
  ASSERT_TRUE(batch.finished());
  cases[0].params.emplace_back("num_iterations", "2");
  for (size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(difference(batch.take_result(i), reference::train_one(*reference::make_naive_backend(), cases[i])), "");
  }
}

// A sweep starts a batch in the places that another's trials have left.
TEST(Suite, BatchesOverlapOnOneBackEnd) {
  const auto backend = make_backend();
  const Case early =
      make_case(6, {300, kMixed}, {{"objective", "binary"}, {"num_iterations", "3"}, {"num_leaves", "4"}});
  const Case late =
      make_case(8, {400, kMixed}, {{"objective", "binary"}, {"num_iterations", "3"}, {"num_leaves", "7"}});
  auto first = std::make_unique<Batch>(*backend, reference::make_fits(*backend, {early}));
  first->advance(1);
  Batch second(*backend, reference::make_fits(*backend, {late}));
  while (!first->finished()) {
    second.advance(1);
    first->advance(1);
  }
  EXPECT_EQ(difference(first->take_result(0), reference::train_one(*reference::make_naive_backend(), early)), "");
  first.reset();
  second.run({});
  EXPECT_EQ(difference(second.take_result(0), reference::train_one(*reference::make_naive_backend(), late)), "");
}

TEST(Suite, CustomGradients) {
  const Case one = make_case(7, {400, kMixed}, {{"objective", "custom"}, {"num_class", "2"}, {"num_iterations", "3"}});
  const auto train = [&](const std::unique_ptr<Backend>& backend) {
    Batch batch(*backend, reference::make_fits(*backend, {one}));
    while (!batch.finished()) {
      std::vector<float> gradients;
      std::vector<float> hessians;
      for (const double score : batch.scores(0, 0)) {
        const size_t i = gradients.size();
        gradients.push_back(static_cast<float>(score - (i % 2 == 0 ? 1 : -2) * one.targets[0].labels[i / 2]));
        hessians.push_back(i % 11 == 0 ? -0.5F : 1);  // A loss that is not convex.
      }
      batch.set_gradients(0, gradients, hessians);
      batch.advance(1);
    }
    return batch.take_result(0);
  };
  const FitResult result = train(make_backend());
  EXPECT_EQ(difference(result, train(reference::make_naive_backend())), "");
  EXPECT_GT(result.forest.trees[5].nodes.size(), 2);
}

TEST(Suite, CategoryCountsAroundEveryBoundary) {
  std::vector<Case> cases;
  for (const size_t categories : {31, 32, 33, 97, 254, 255, 256, 257, 20'000, 70'000}) {
    std::vector<double> x(categories * 3);
    std::vector<double> labels(x.size());
    for (size_t row = 0; row < x.size(); ++row) {
      x[row] = static_cast<double>(row % categories);
      labels[row] = static_cast<double>(row % categories * 2654435761 % 1009);
    }
    Case& one = cases.emplace_back(reference::single_column_case(
        x, labels, {{"num_iterations", "1"}, {"num_leaves", "3"}, {"cat_smooth", "1"}, {"min_data_per_group", "3"}}));
    one.request.categorical = {true};
  }
  // 70,000 equally rare categories do not fit; the commoner half does.
  for (Case& one : std::span(cases).last(1)) {
    std::vector<double> x(one.targets[0].labels.size());
    for (size_t row = 0; row < x.size(); ++row) x[row] = static_cast<double>(row < 70'000 ? row : row % 20'000);
    one.request.sets[0].columns = {make_column("x", x)};
  }
  for (const FitResult& result : expect_as_naive(cases)) EXPECT_FALSE(result.forest.trees[0].nodes.empty());
}

TEST(Suite, SumsOfOneCrowdedBinPassThirtyTwoBits) {
  constexpr size_t kRows = 150'000;
  std::vector<double> x(kRows);
  std::vector<double> labels(kRows, 1.99999);
  for (size_t row = 0; row < 100; ++row) {
    x[row * 1000] = 1;
    labels[row * 1000] = -1;
  }
  const auto results = expect_as_naive({reference::single_column_case(
      x, labels, {{"num_iterations", "1"}, {"learning_rate", "1"}, {"boost_from_average", "false"}})});
  const Tree& tree = results[0].forest.trees[0];
  EXPECT_NEAR(tree.leaf_values[0], 1.99999, 1e-4);
  EXPECT_EQ(tree.leaf_stats[0], (NodeStats{kRows - 100, kRows - 100}));
}

TEST(Suite, ManyLeaves) {
  const auto results =
      expect_as_naive({make_case(8, {4000, {kContinuous, kContinuous, kFewValued}},
                                 {{"num_iterations", "1"}, {"num_leaves", "700"}, {"min_data_in_leaf", "1"}})});
  EXPECT_EQ(results[0].forest.trees[0].leaf_values.size(), 700);
}

TEST(Suite, TiedGainsAndAWeakRoot) {
  // The sign is the parity of two bits, with the faintest lean: every branch has the root's rank, and many gains are
  // equal.
  Case one{.request = {.sets = {{{}, all_rows(1024)}}, .categorical = std::vector(5, false)},
           .targets = {{}},
           .params = {{"num_iterations", "1"}, {"num_leaves", "11"}, {"boost_from_average", "false"}}};
  for (int bit = 0; bit < 5; ++bit) {
    std::vector<int8_t> cells;
    for (const uint32_t row : one.request.sets[0].rows) cells.push_back(static_cast<int8_t>(row >> bit & 1));
    one.request.sets[0].columns.push_back(make_column("bit" + std::to_string(bit), cells));
  }
  for (const uint32_t row : one.request.sets[0].rows) {
    const uint32_t size = 8 + row / 4 % 8;
    one.targets[0].labels.push_back(((row ^ row >> 1) % 2 == 0 ? 1.0 : -1.0) * size + row % 2 / 64.0);
  }
  EXPECT_EQ(expect_as_naive({one})[0].forest.trees[0].leaf_values.size(), 11);
}

TEST(Suite, NothingToSplitOn) {
  const auto results =
      expect_as_naive({make_case(9, {50, {kConstant}}, {{"num_iterations", "2"}}),
                       reference::single_column_case({1}, {3}, {{"num_iterations", "2"}}),
                       make_case(10, {50, kMixed}, {{"num_iterations", "2"}, {"bagging_fraction", "1e-9"}})});
  for (const FitResult& result : results) EXPECT_EQ(result.forest.trees[1].leaf_values, std::vector{0.0});
}

}  // namespace
}  // namespace foldboost
