// From a tile's sums in shared memory, laid out [value][g or h][lane], to its columns' cells in the pool.
#pragma once

#include "cuda/histogram.cuh"

namespace foldboost::gpu {

inline constexpr uint32_t kWordsPerBin = 2 * kTileColumns;

/// Turns the tile into running sums. Each 64 threads take a *segment* of the values. There is no shared memory to
/// spare, so a segment's total reaches the later ones in the place of its last value, which is not needed again.
__device__ inline void take_running_sums(int32_t* sums, uint32_t height) {
  const uint32_t length = ceil_div(height, blockDim.x / kWordsPerBin);
  const uint32_t first = threadIdx.x / kWordsPerBin * length;
  const uint32_t last = lesser(first + length, height) - 1;
  const bool active = first < height;
  int32_t* words = sums + threadIdx.x % kWordsPerBin;
  int32_t total = 0;
  for (uint32_t value = first; value <= last; ++value) total += words[value * kWordsPerBin];
  if (active) words[last * kWordsPerBin] = total;
  __syncthreads();
  int32_t running = 0;
  for (uint32_t end = length; active && end <= first; end += length) running += words[(end - 1) * kWordsPerBin];
  __syncthreads();
  if (active) words[last * kWordsPerBin] = running + total;
  for (uint32_t value = first; value < last; ++value) running = words[value * kWordsPerBin] += running;
  __syncthreads();
}

/// One lane's running sums. Whatever is added up from them is the sum of some of the run's rows, and so fits 32 bits.
struct LaneSums {
  const int32_t* words;

  __device__ Quanta through(uint32_t value) const {
    return {words[value * kWordsPerBin], words[value * kWordsPerBin + kTileColumns]};
  }

  /// A member's running sums at one of its bins. Its lower digits are a stretch at the start of each *period* of the
  /// bundle's values, so a whole bundle takes under two reads for each value, however many members it has.
  __device__ Quanta through(Numeral numeral, uint32_t values, uint32_t bin) const {
    const uint32_t digits = bin + 1 - numeral.first_bin;
    if (digits == 0) return {};
    if (digits >= numeral.radix) return through(values - 1);
    const uint32_t period = uint32_t{numeral.radix} * numeral.worth;
    const uint32_t stretch = digits * numeral.worth;
    Quanta sum = through(stretch - 1);
#pragma unroll 2
    for (uint32_t before = period - 1; before + 1 < values; before += period) {
      const Quanta low = through(before);
      const Quanta high = through(before + stretch);
      sum = {sum.g + (high.g - low.g), sum.h + (high.h - low.h)};
    }
    return sum;
  }
};

/// Four threads write a quad, so that sectors go out whole.
__device__ inline void put_lone_columns(const int32_t* sums, const Lane* lanes, const Deposit& deposit) {
  constexpr uint32_t kThreadsPerQuad = kTileColumns * kQuadCells;
  const uint32_t index = threadIdx.x % kThreadsPerQuad / kQuadCells;
  const Lane lane = lanes[index];
  if (lane.shares != 0) return;
  const uint32_t first = threadIdx.x / kThreadsPerQuad * kQuadCells + threadIdx.x % kQuadCells;
  for (uint32_t bin = first; bin < lane.cells; bin += blockDim.x / kTileColumns) {
    const Quanta sum = LaneSums{sums + index}.through(bin);
    deposit.put(lane.first_cell + bin, {sum.g, sum.h});
  }
}

/// These read much and write little, so each thread keeps to the bank of its lane, and the warps deal out the cells.
__device__ inline void put_shares(const int32_t* sums, const Lane* lanes, const Share* shares, const Deposit& deposit) {
  const uint32_t index = threadIdx.x % kTileColumns;
  const Lane lane = lanes[index];
  uint32_t bin = threadIdx.x / kTileColumns;
  for (uint32_t i = 0; i < lane.shares; ++i) {
    const Share share = shares[lane.first_share + i];
    const uint32_t cells = padded_cells(share.numeral.bins());
    for (; bin < cells; bin += blockDim.x / kTileColumns) {
      const Quanta sum = LaneSums{sums + index}.through(share.numeral, lane.values, bin);
      deposit.put(share.first_cell + bin, {sum.g, sum.h});
    }
    bin -= cells;
  }
}

/// For a whole block, of a multiple of 128 threads, after a barrier.
__device__ inline void flush(int32_t* sums, const TreeState& tree, uint32_t tile, const Deposit& deposit) {
  const Lane* lanes = tree.lanes + tile * kTileColumns;
  take_running_sums(sums, tree.tiles[tile].height);
  put_lone_columns(sums, lanes, deposit);
  put_shares(sums, lanes, tree.shares, deposit);
}

}  // namespace foldboost::gpu
