// Steps that a block takes together. All its threads must call them, with the same counts.
#pragma once

#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_scan.cuh>

#include "cuda/work.cuh"

namespace foldboost::gpu {

__device__ inline uint32_t lane_index() { return threadIdx.x % kWarpSize; }
__device__ inline uint32_t warp_index() { return threadIdx.x / kWarpSize; }

/// Lays `count` things end to end, and returns their total size. Calls place(i, start) for each whose size_of(i) is
/// not 0; what that writes, the whole block sees on return. For blocks of kBlockSize.
template <class T, class SizeOf, class Place>
__device__ T lay_out(uint32_t count, const SizeOf& size_of, const Place& place) {
  using Scan = cub::BlockScan<T, kBlockSize, cub::BLOCK_SCAN_WARP_SCANS>;
  FB_SHARED(scratch, typename Scan::TempStorage);
  T before = 0;
  for (uint32_t first = 0; first < count; first += kBlockSize) {
    const uint32_t i = first + threadIdx.x;
    const T size = i < count ? static_cast<T>(size_of(i)) : T{0};
    T start = 0;
    T total = 0;
    Scan(scratch).ExclusiveSum(size, start, total);
    if (size != 0) place(i, before + start);
    before += total;
    __syncthreads();
  }
  return before;
}

/// Stands for a thing that a selection leaves out.
inline constexpr uint64_t kNoKey = ~uint64_t{0};

/// Counts a key under its digit at `shift`, if its higher digits are those found so far.
__device__ inline void count_digit(uint32_t* counts, uint64_t prefix, int shift, uint64_t key) {
  if (key >> (shift + kRadixBits) == prefix) atomicAdd(&counts[key >> shift & (kRadix - 1)], 1U);
}

/// The block's first warp adds the next digit to a selection, from the keys' counts, and clears those. If there are too
/// few keys, the digit is the highest.
__device__ inline void pick_digit(uint32_t* counts, Selection& selection) {
  constexpr uint32_t kEach = kRadix / kWarpSize;
  using Scan = cub::WarpScan<uint32_t>;
  FB_SHARED(scratch, Scan::TempStorage);
  const Selection sought = selection;
  uint32_t* own = counts + threadIdx.x * kEach;
  uint32_t sum = 0;
  for (uint32_t i = 0; i < kEach; ++i) sum += own[i];
  uint32_t below = 0;
  Scan(scratch).ExclusiveSum(sum, below);
  __syncwarp();  // Every lane has read the selection.
  for (uint32_t i = 0; i < kEach; ++i) {
    const uint32_t digit = threadIdx.x * kEach + i;
    if (below < sought.rank && (sought.rank <= below + own[i] || digit == kRadix - 1)) {
      selection = {sought.prefix << kRadixBits | digit, sought.rank - below};
    }
    below += own[i];
    own[i] = 0;
  }
}

/// The rank-th lowest, from 1, of key_of(i), each below 2^kBits or kNoKey. If there are fewer, 2^kBits - 1.
template <int kBits, class KeyOf>
__device__ uint64_t nth_lowest(uint32_t count, uint32_t rank, const KeyOf& key_of) {
  FB_SHARED(counts, uint32_t[kRadix]);
  FB_SHARED(selection, Selection);
  __syncthreads();  // An earlier call's result has been read.
  for (uint32_t digit = threadIdx.x; digit < kRadix; digit += blockDim.x) counts[digit] = 0;
  if (threadIdx.x == 0) selection = {0, rank};
  __syncthreads();
#pragma unroll 1
  for (int shift = kBits - kRadixBits; shift >= 0; shift -= kRadixBits) {
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) count_digit(counts, selection.prefix, shift, key_of(i));
    __syncthreads();
    if (warp_index() == 0) pick_digit(counts, selection);
    __syncthreads();
  }
  return selection.prefix;
}

/// Rows sent each way. They travel as one word, so that one atomic reserves room on both sides.
struct Sides {
  uint32_t left;
  uint32_t right;

  __device__ uint64_t word() const { return uint64_t{right} << 32 | left; }
  __device__ static Sides of(uint64_t word) { return {static_cast<uint32_t>(word), static_cast<uint32_t>(word >> 32)}; }
};

/// Which of a block's kRowsPerBlock rows is a thread's k-th. A warp takes neighbours, and scatter() keeps their order,
/// so a branch's rows stay in runs that share sectors of a column.
__device__ inline uint32_t scattered_row(uint32_t k) {
  return (warp_index() * kRowsPerThread + k) * kWarpSize + lane_index();
}

/// Takes places for a warp's rows from `cursor`, with one atomic for the block. Returns the warp's first ones.
__device__ inline Sides reserve(uint64_t* cursor, Sides wanted, Sides& block_end) {
  constexpr uint32_t kWarps = kBlockSize / kWarpSize;
  FB_SHARED(by_warp, uint64_t[kWarps]);
  FB_SHARED(block_start, uint64_t);
  if (lane_index() == 0) by_warp[warp_index()] = wanted.word();
  __syncthreads();
  uint64_t before = 0;
  uint64_t total = 0;
  for (uint32_t warp = 0; warp < kWarps; ++warp) {
    before += warp < warp_index() ? by_warp[warp] : 0;
    total += by_warp[warp];
  }
  if (threadIdx.x == 0) block_start = atomic_add(cursor, total);
  __syncthreads();
  block_end = Sides::of(block_start + total);
  return Sides::of(block_start + before);
}

/// Gives each of a block's `count` rows a place on its side, after those that other blocks took from `cursor`. Bit k of
/// `lefts` is the side of scattered_row(k). Calls put(k, goes_left, place), and returns the cursor as this block left
/// it. Which block comes first varies from run to run; sums of integers do not care.
template <class Put>
__device__ Sides scatter(uint64_t* cursor, uint32_t count, uint32_t lefts, const Put& put) {
  constexpr uint32_t kWarpRows = kWarpSize * kRowsPerThread;
  const uint32_t warp_rows = lesser(count - lesser(warp_index() * kWarpRows, count), kWarpRows);
  uint32_t votes[kRowsPerThread];
  uint32_t warp_lefts = 0;
#pragma unroll
  for (uint32_t k = 0; k < kRowsPerThread; ++k) {
    votes[k] = k * kWarpSize < warp_rows ? __ballot_sync(kAllLanes, static_cast<int>(lefts >> k & 1)) : 0;
    warp_lefts += __popc(votes[k]);
  }
  Sides block_end{};
  Sides next = reserve(cursor, {warp_lefts, warp_rows - warp_lefts}, block_end);
#pragma unroll
  for (uint32_t k = 0; k < kRowsPerThread; ++k) {
    const uint32_t lefts_before = __popc(votes[k] & ((1U << lane_index()) - 1));
    const bool left = (lefts >> k & 1) != 0;
    if (scattered_row(k) < count)
      put(k, left, left ? next.left + lefts_before : next.right + lane_index() - lefts_before);
    next.left += __popc(votes[k]);
    next.right += kWarpSize - __popc(votes[k]);
  }
  return block_end;
}

}  // namespace foldboost::gpu
