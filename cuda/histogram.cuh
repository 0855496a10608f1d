// Histograms in the pool, and how a new branch asks for its own.
//
// A cell holds the sums of its bin *and all lower bins* of its column. Running sums add and subtract as plain ones do,
// and they are cheapest to take while a tile is in shared memory. The search then needs no scan: each cell is a
// threshold's left side, whatever the lengths of the columns.
//
// Where a branch's sums fit 32 bits, which is nearly always below the first levels, the histogram is *compact*: a cell
// is one word, g * 2^32 + h. That halves the bytes and the atomics. Otherwise g and h have a plane each.
#pragma once

#include "cuda/work.cuh"

namespace foldboost::gpu {

__device__ inline bool is_compact(const Scale& scale, uint32_t rows) {
  return scale.digits == 1 && rows <= kRowsPerFlush;
}

__device__ inline int64_t compact_word(const Sums& sums) { return sums.g * (int64_t{1} << 32) + sums.h; }

__device__ inline Sums compact_sums(int64_t word) {
  const auto h = static_cast<int32_t>(word);
  return {static_cast<int32_t>((word - h) >> 32), h};
}

__device__ inline int64_t* slot_words(const TreeState& tree, int32_t slot) {
  return tree.pool + size_t{2} * tree.fit->slot_cells * slot;
}

__device__ inline Histogram histogram_in(const TreeState& tree, int32_t slot, uint32_t rows) {
  return {slot_words(tree, slot), is_compact(tree.context.scale, rows) ? 0 : tree.fit->slot_cells};
}

__device__ inline Sums running_sums(const Histogram& histogram, uint32_t cell) {
  const int64_t* word = histogram.words + cell;
  return histogram.plane == 0 ? compact_sums(*word) : Sums{*word, word[histogram.plane]};
}

/// The sums of one bin alone, from 1, of the column that begins at first_cell.
__device__ inline Sums bin_sums(const Histogram& histogram, uint32_t first_cell, uint32_t bin) {
  return running_sums(histogram, first_cell + bin) - running_sums(histogram, first_cell + bin - 1);
}

/// One digit of a tree's rows.
struct DigitSource {
  const uint32_t* low_digits;  // Null for the top digit, which the entries carry.

  __device__ DigitSource(const TreeState& tree, int digit)
      : low_digits(digit + 1 < tree.context.scale.digits ? tree.low_digits : nullptr) {}

  __device__ uint32_t digits_of(Entry entry) const {
    return low_digits != nullptr ? __ldg(low_digits + entry.row) : entry.digits;
  }
};

/// The sums of one digit of some rows of a Build, on their way into the target.
struct Deposit {
  Histogram target;
  int64_t worth;
  bool
      overwrites;  // Whether this is the first digit of all the rows. Otherwise the cells are cleared or partly summed.

  __device__ Deposit(const Build& build, int digit, bool all_rows)
      : target(build.target), worth(int64_t{1} << (digit * kDigitBits)), overwrites(all_rows && digit == 0) {}

  __device__ void put(uint32_t cell, const Sums& sums) const {
    if (target.plane == 0) {
      put_word(target.words + cell, compact_word(sums));
    } else {
      put_word(target.words + cell, sums.g * worth);
      put_word(target.words + cell + target.plane, sums.h * worth);
    }
  }

  __device__ void put_word(int64_t* word, int64_t value) const {
    if (overwrites) {
      *in_global(word) = value;
    } else if (value != 0) {
      atomic_add(in_global(word), value);
    }
  }
};

/// Clears a block's part of a slot, if a build of up to `rows` rows could be shared among blocks. The kernels that
/// write the build's entries call this, which saves a launch.
__device__ inline void clear_slot(const DeviceBatch& batch, const TreeState& tree, const Scale& scale, int32_t slot,
                                  uint32_t rows, uint32_t part, uint32_t parts) {
  if (rows <= batch.unit_rows) return;
  auto* pairs = reinterpret_cast<uint4*>(slot_words(tree, slot));
  const uint32_t count = tree.cells / 2;
  const uint32_t plane = is_compact(scale, rows) ? 0 : tree.fit->slot_cells / 2;
  for (uint32_t i = part * blockDim.x + threadIdx.x; i < count; i += parts * blockDim.x) {
    pairs[i] = {};
    if (plane != 0) pairs[plane + i] = {};
  }
}

__device__ inline void queue_build(const DeviceBatch& batch, const TreeState& tree, const Entry* entries, uint32_t rows,
                                   const Histogram& target) {
  const Build build{&tree, entries, rows, target};
  batch.builds.push(build, ceil_div(rows, batch.unit_rows) * tree.tile_count);
  batch.wide_builds.push(build, ceil_div(rows, kWideRows) * tree.wide_count);
}

/// The probe has its histograms already.
__device__ inline void queue_search(const DeviceBatch& batch, const TreeState& tree, const Branch& branch,
                                    Probe& probe) {
  probe.search = make_search(tree.context, branch);
  batch.searches.push({&tree, &probe}, ceil_div(tree.cells, kBlockSize * kQuadCells));
  batch.sorted_searches.push({&tree, &probe}, tree.sorted_count);
}

}  // namespace foldboost::gpu
