// Seeded tables and parameters, and training on them.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "train/batch.hpp"

namespace foldboost::reference {

/// One fit before binning.
struct Case {
  BinRequest request;
  std::vector<Targets> targets;
  ParamList params;
  bool score_training = false;
  int first_round = 0;

  /// The parameters and sizes, for a failing test to print.
  std::string describe() const;
};

enum class ColumnKind : uint8_t {
  kContinuous,
  kFewValued,
  kMostlyMissing,
  kMostlyZero,
  kText,
  kManyCategories,
  kConstant
};

struct Shape {
  size_t rows = 300;
  std::vector<ColumnKind> columns;
};

/// A table of that shape whose labels suit the parameters and follow its columns. A quarter of the rows are set 1.
Case make_case(uint64_t seed, const Shape& shape, const ParamList& params);

/// A small table with every kind of column, and a random mix of losses, weights, sampling and constraints.
Case random_case(uint64_t seed);

/// One numeric column `x`, all of it trained on.
Case single_column_case(std::vector<double> x, std::vector<double> labels, const ParamList& params);

std::vector<Fit> make_fits(Backend& backend, const std::vector<Case>& cases);

/// Trains the cases as one batch.
std::vector<FitResult> train(Backend& backend, const std::vector<Case>& cases);

inline FitResult train_one(Backend& backend, const Case& one) { return std::move(train(backend, {one})[0]); }

/// Where two results first differ, or nothing if the models' bytes, the curves and the scores are all the same.
std::string difference(const FitResult& a, const FitResult& b);

}  // namespace foldboost::reference
