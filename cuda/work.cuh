// How one launch serves the whole batch. A *job* is the work of one fit, tree or branch, and has any number of *items*,
// each for one block. Items are numbered through all the jobs, so that small and large ones share a grid evenly.
#pragma once

#include "cuda/cost.cuh"
#include "cuda/state.hpp"
#include "cuda/tuning.hpp"

namespace foldboost::gpu {

/// The rows of an item, in the kernels that stream them.
inline constexpr uint32_t kRowsPerBlock = kBlockSize * kRowsPerThread;
inline constexpr uint32_t kScoredRowsPerBlock = kBlockSize * kScoredRowsPerThread;

/// The compiler cannot tell where a pointer that was itself loaded points. An atomic on one would test for shared
/// memory first, and wait for a result that nobody reads.
template <class T>
__device__ __forceinline__ T* in_global(T* pointer) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

struct Item {
  uint32_t job;
  uint32_t part;  // Which of the job's items it is.
};

struct WorkList {
  const uint32_t* firsts = nullptr;  // Each job's first item.
  uint32_t jobs = 0;
  uint32_t items = 0;

  __device__ Item find(uint32_t item) const {
    const uint32_t job = count_below<true>(firsts, jobs, item) - 1;
    return {job, item - firsts[job]};
  }

  Grid block_each() const { return {items, kBlockSize}; }
};

/// Jobs that one kernel leaves for a later one, so that the host need not know how many there are. A third clears it.
template <class Job>
struct Queue {
  uint64_t* tally = nullptr;  // Jobs in the high half and items in the low: one atomic numbers both, in the same order.
  uint32_t* firsts = nullptr;
  Job* jobs = nullptr;

  __device__ void push(const Job& job, uint32_t items) const {
    if (items == 0) return;
    const uint64_t before = atomic_add(tally, uint64_t{1} << 32 | items);
    firsts[before >> 32] = static_cast<uint32_t>(before);
    jobs[before >> 32] = job;
  }

  __device__ WorkList list() const {
    const uint64_t both = *tally;
    return {firsts, static_cast<uint32_t>(both >> 32), static_cast<uint32_t>(both)};
  }

  __device__ void clear() const { *tally = 0; }
};

/// A histogram to build from rows.
struct Build {
  const TreeState* tree;
  const Entry* entries;
  uint32_t rows;
  Histogram target;
};

struct SearchJob {
  const TreeState* tree;
  Probe* probe;
};

/// A branch whose rows are to be parted.
struct Expansion {
  TreeState* tree;
  const Entry* from;
  Entry* to;        // Null if the children can have none of their own, so that their rows need only be counted.
  uint64_t cursor;  // See scatter().
  Route route;
  int32_t branch;
  uint32_t rows;
  uint32_t first_probe;  // The left child's; the right one's follows.
  int32_t smaller_slot;
  int32_t larger_slot;
};

/// One set's scores for one tree.
struct ScoreJob {
  const TreeState* tree;
  ColumnMajor bins;
  uint32_t rows;
  double* scores;
  double* best;  // Null unless early stopping watches the set.
};

/// What every kernel of the trainer is given.
struct DeviceBatch {
  FitState* fits = nullptr;
  TreeState* trees = nullptr;
  const ScoreJob* score_jobs = nullptr;
  uint32_t fit_count = 0;
  uint32_t tree_count = 0;
  WorkList fit_rows;  // Training rows.
  WorkList tree_rows;
  WorkList scored_rows;

  Queue<Build> builds;  // An item is a tile of unit_rows rows.
  Queue<Build> wide_builds;
  Queue<SearchJob> searches;
  Queue<SearchJob> sorted_searches;
  Queue<Expansion> expansions;
  uint32_t* more_waves = nullptr;

  // A round leaves its trees, metrics and progress in a *record*. The host reads those of many rounds in one copy.
  uint8_t* records = nullptr;
  size_t record_bytes = 0;
  uint32_t* records_written = nullptr;

  uint32_t unit_rows = 0;
  uint32_t gather_percent = 0;
  Cost* costs = nullptr;  // [stage], or null unless profiling.

  template <class T>
  __device__ T* in_record(size_t offset) const {
    return reinterpret_cast<T*>(records + *records_written * record_bytes + offset);
  }

  FB_HD Cost* cost_of(Stage stage) const { return costs != nullptr ? costs + static_cast<int>(stage) : nullptr; }

  __device__ void note(Stage stage, uint64_t bytes, uint64_t atomics = 0) const {
    note_cost(cost_of(stage), bytes, atomics);
  }
};

/// The rows of one item.
struct RowRange {
  uint32_t first;
  uint32_t count;

  __device__ RowRange(uint32_t part, uint32_t rows_per_part, uint32_t rows)
      : first(part * rows_per_part), count(lesser(rows_per_part, rows - first)) {}

  __device__ uint32_t end() const { return first + count; }
};

}  // namespace foldboost::gpu
