// Ways to cut rows into folds. None of them reads the `seed` parameter, so seeds, trials and blended runs share folds.
#pragma once

#include <span>
#include <vector>

#include "data/column.hpp"

namespace foldboost {

/// The rows that one model trains on, and those it is scored on. Both rise.
struct Fold {
  Rows train;
  Rows valid;
};

/// Each row's place among a column's distinct values, in rising order. Missing is a value of its own, and the last.
/// 64-bit integers are compared exactly.
struct Ranks {
  std::vector<uint32_t> of_row;
  uint32_t count = 0;

  /// For each rank, the first row that has it.
  Rows first_rows() const;
};

Ranks dense_ranks(const Column& column);

/// For each row, the fold that scores it, counted from 0.
using Assignment = std::vector<int32_t>;

/// A row that every fold trains on and none scores.
inline constexpr int32_t kNeverScored = -1;

// The functions below cut the first `scored` rows. Any rows after those are extra: trained on, and never scored.

/// Random folds whose sizes differ by one at most.
Assignment shuffled_assignment(size_t scored, int folds, uint64_t seed);

/// Random folds in which each class's counts, and the sizes, differ by one at most.
Assignment stratified_assignment(const Ranks& classes, size_t scored, int folds, uint64_t seed);

/// Each fold trains on all of the `rows` that it does not score.
std::vector<Fold> complement_folds(const Assignment& assignment, size_t rows, int folds);

/// Near-equal folds that part no group. An extra row is left out of the fold that scores its group.
std::vector<Fold> group_folds(const Ranks& groups, size_t scored, int folds, uint64_t seed);

struct TimeBlocks {
  Assignment of_row;
  Assignment known_from;  // For each row, the first block that starts more than the gap later; `count` if none does.
  int count = 0;
};

/// Cuts the rows in time order into near-equal blocks, never inside a tie, and so into fewer than `blocks` if there are
/// too few distinct times. No time may be missing.
TimeBlocks time_blocks(const Column& time, size_t scored, int blocks, double gap);

/// Of folds + 1 blocks, fold k is scored on block k + 1, and trains on the rows that are more than `gap` earlier.
std::vector<Fold> time_folds(const Column& time, size_t scored, int folds, double gap);

}  // namespace foldboost
