// Candidates as single words, so that a branch's best is an atomic maximum, over any number of blocks and kernels.
#pragma once

#include "cuda/work.cuh"

namespace foldboost::gpu {

/// A column has two *spots* for each bin, and its candidates take them in rising `order`. A sorted column offers only
/// its best, which TreeState::runs holds in full.
__device__ inline uint32_t spot_of(SplitKind kind, uint32_t bin, uint32_t bins) {
  return kind == SplitKind::kMissingLeft ? bins - 1 - bin : bins + bin;
}

/// Keys compare as Candidate::beats() does: positive floats order as their bits, and spots rise with the column. A
/// candidate that breaks a rule has key 0.
__device__ inline uint64_t candidate_key(float score, uint32_t first_cell, uint32_t spot) {
  return score > 0 ? uint64_t{bits_as<uint32_t>(score)} << 32 | ~(2 * first_cell + spot) : 0;
}

__device__ inline void offer(Probe& probe, uint64_t key) {
  if (key != 0) atomicMax(reinterpret_cast<unsigned long long*>(in_global(&probe.best)), key);
}

/// The candidate behind a key, but for its left sums. For a sorted column only `column` holds.
__device__ inline Candidate candidate_of(const TreeState& tree, uint64_t key) {
  const uint32_t spots = ~static_cast<uint32_t>(key);
  const int32_t column = tree.quad_columns[spots / 2 / kQuadCells];
  const FitColumn& about = tree.fit->columns[column];
  const uint32_t spot = spots - 2 * tree.first_cells[column];
  const uint32_t bins = about.place.bins;
  const SplitKind upper = about.categorical ? SplitKind::kOneCategory : SplitKind::kMissingRight;
  const uint32_t order =
      spot < bins ? order_of(SplitKind::kMissingLeft, bins - 1 - spot) : order_of(upper, spot - bins);
  return {bits_as<float>(static_cast<uint32_t>(key >> 32)), column, order};
}

/// A sorted column's best run of categories for one probe, and the bins that it sends left, rising.
struct CategoryRun {
  Candidate* best;
  uint16_t* bins;

  __device__ CategoryRun(const TreeState& tree, const Probe& probe, const FitColumn& column)
      : best(tree.runs + (&probe - tree.probes) * tree.fit->sorted_count + column.sorted_index),
        bins(tree.run_lists + (&probe - tree.probes) * tree.fit->all_listed + column.first_listed) {}
};

}  // namespace foldboost::gpu
