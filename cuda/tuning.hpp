// The trainer's tuning choices. None of them changes a model.
#pragma once

#include <cstdint>

namespace foldboost::gpu {

/// Rows for each thread of a kernel that streams rows. A block pays a barrier and an atomic for all of them together,
/// and this many loads in flight cover the memory's latency.
inline constexpr uint32_t kRowsPerThread = 8;

/// Fewer in scoring, where a thread walks the tree for one row after another.
inline constexpr uint32_t kScoredRowsPerThread = 2;

/// Rows that a histogram thread loads before it adds the first, when it reads eight bins of a row and when it reads
/// one. More would not fit the 64 registers that a block of kMostHistogramThreads leaves a thread.
inline constexpr uint32_t kPackedRowsInFlight = 4;
inline constexpr uint32_t kGatheredRowsInFlight = 6;
inline constexpr uint32_t kMostHistogramThreads = 1024;

/// Blocks that a multiprocessor should hold at once, which bounds these kernels' registers.
inline constexpr uint32_t kStreamingBlocks = 4;
inline constexpr uint32_t kScoringBlocks = 4;
inline constexpr uint32_t kSearchBlocks = 3;
inline constexpr uint32_t kPartitionBlocks = 3;
inline constexpr uint32_t kWaveBlocks = 2;

/// A block's run of rows is about an eighth of a small table, and adding eight rows to a tile costs about what clearing
/// and flushing one of its bins does.
inline constexpr uint32_t kRowsPerTileBin = 64;

/// A block builds a wide column's histogram from this many rows, this many bins at a time: 32 KiB of shared memory.
inline constexpr uint32_t kWideRows = 16384;
inline constexpr uint32_t kWideWindow = 4096;

/// A block sorts this many categories outright. Of more, it first selects those at the two ends.
inline constexpr uint32_t kCategoriesSortedOutright = 256;

/// Threads for a categorical column where none has more than that. Most of their time goes on one thread's scan.
inline constexpr uint32_t kFewCategoriesThreads = 64;

/// The most that sorting categories takes for all its blocks, and that the trees of one read-back take.
inline constexpr uint64_t kCategoryScratchBytes = 64 << 20;
inline constexpr uint64_t kBytesPerRead = 4 << 20;

/// The histogram pool takes at most one part in this many of the free memory.
inline constexpr uint64_t kPoolShare = 4;

/// One block plans a tree's wave, with a thread for each branch that it expands.
inline constexpr uint32_t kWidestWave = 256;

/// The choices that FOLDBOOST_CUDA_TUNING can set, as in "graph=0,wave_width=32".
struct Tuning {
  uint32_t graph = 1;    // 0 launches each kernel from the host, which then waits after every wave.
  uint32_t profile = 0;  // 1 prints each stage's time, bytes and atomics when training ends. It uses no graph.
  uint32_t wave_width = kWidestWave;
  uint32_t pool_kib = 8 << 20;     // For the whole batch. Each tree gets three histograms however low this is.
  uint32_t histogram_threads = 0;  // A multiple of 128, or 0 to suit the device.
  uint32_t unit_rows = 2048;       // The least that a histogram block takes: adding them costs about what a flush does.
  uint32_t gather_percent = 60;    // A tree gathers its columns into tiles if that leaves at most this share of them.
  uint32_t bundle_values = 0;      // The most that a joint bundle has, so 1 makes none; or 0 to suit the table.
  uint32_t rounds_per_read = 32;
};

/// Reads the environment. An unknown name or a value out of range is an InputError.
Tuning read_tuning();

}  // namespace foldboost::gpu
