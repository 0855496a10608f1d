// Subtraction and the search for splits, in one pass. A thread takes a quad of cells, so a warp reads whole lines and
// is as busy on columns of 3 bins as on those of 255.
#include <cub/warp/warp_reduce.cuh>

#include "cuda/histogram.cuh"
#include "cuda/split.cuh"
#include "cuda/stages.hpp"

namespace foldboost::gpu {
namespace {

struct alignas(16) QuadWords {
  int64_t at[kQuadCells];
};

struct Quad {
  Sums at[kQuadCells];
};

__device__ __forceinline__ Quad load_quad(const Histogram& histogram, uint32_t cell) {
  const QuadWords first = *reinterpret_cast<const QuadWords*>(histogram.words + cell);
  const QuadWords second = *reinterpret_cast<const QuadWords*>(histogram.words + cell + histogram.plane);
  Quad quad;
#pragma unroll
  for (uint32_t i = 0; i < kQuadCells; ++i) {
    quad.at[i] = histogram.plane == 0 ? compact_sums(first.at[i]) : Sums{first.at[i], second.at[i]};
  }
  return quad;
}

__device__ __forceinline__ void store_quad(const Histogram& histogram, uint32_t cell, const Quad& quad) {
  QuadWords first{};
  QuadWords second{};
#pragma unroll
  for (uint32_t i = 0; i < kQuadCells; ++i) {
    first.at[i] = histogram.plane == 0 ? compact_word(quad.at[i]) : quad.at[i].g;
    second.at[i] = quad.at[i].h;
  }
  *reinterpret_cast<QuadWords*>(histogram.words + cell) = first;
  if (histogram.plane != 0) *reinterpret_cast<QuadWords*>(histogram.words + cell + histogram.plane) = second;
}

/// Makes the probe's quad, if it is the parent's less the sibling's. The result has a slot of its own rather than the
/// parent's, since other threads still need the parent's cells.
__device__ __forceinline__ Quad own_quad(const Probe& probe, uint32_t cell) {
  if (probe.parent.words == nullptr) return load_quad(probe.own, cell);
  Quad quad = load_quad(probe.parent, cell);
  const Quad sibling = load_quad(probe.sibling, cell);
#pragma unroll
  for (uint32_t i = 0; i < kQuadCells; ++i) quad.at[i] = quad.at[i] - sibling.at[i];
  store_quad(probe.own, cell, quad);
  return quad;
}

/// A cell that another thread may be making.
__device__ Sums own_cell(const Probe& probe, uint32_t cell) {
  if (probe.parent.words == nullptr) return running_sums(probe.own, cell);
  return running_sums(probe.parent, cell) - running_sums(probe.sibling, cell);
}

/// A quad's place in its column.
struct QuadPlace {
  int32_t column;
  uint32_t first_cell;
  uint32_t first_bin;
  uint32_t bins;
  float monotone;
};

template <bool kConstrained, class Sum>
__device__ __forceinline__ uint64_t best_threshold(const Search& search, const QuadPlace& place, const Quad& quad,
                                                   const Sums& missing) {
  const Choices range = numeric_thresholds(search, place.column, place.bins);
  uint64_t best = 0;
  const auto consider = [&](SplitKind kind, uint32_t bin, const Sums& left) {
    const float score = split_score<kConstrained>(search, search.rule, static_cast<Sum>(left.g),
                                                  static_cast<Sum>(left.h), place.monotone);
    best = greater(best, candidate_key(score, place.first_cell, spot_of(kind, bin, place.bins)));
  };
#pragma unroll
  for (uint32_t i = 0; i < kQuadCells; ++i) {
    const uint32_t bin = place.first_bin + i;
    if (bin < range.first || bin > range.last) continue;
    consider(SplitKind::kMissingLeft, bin, quad.at[i]);
    if (!missing.is_zero()) consider(SplitKind::kMissingRight, bin, quad.at[i] - missing);
  }
  return best;
}

/// Most GPUs turn a 32-bit integer into a float eight times as fast as a 64-bit one, so compact sums stay 32-bit.
__device__ __forceinline__ uint64_t best_numeric(const Probe& probe, const QuadPlace& place, const Quad& quad) {
  const Search& search = probe.search;
  const Sums missing = own_cell(probe, place.first_cell);
  if (search.constrained) return best_threshold<true, int64_t>(search, place, quad, missing);
  if (probe.own.plane != 0) return best_threshold<false, int64_t>(search, place, quad, missing);
  return best_threshold<false, int32_t>(search, place, quad, missing);
}

__device__ uint64_t best_single_category(const Probe& probe, const QuadPlace& place) {
  const Candidate best = best_one_category(probe.search, place.column, place.bins, [&](uint32_t bin) {
    return own_cell(probe, place.first_cell + bin) - own_cell(probe, place.first_cell + bin - 1);
  });
  return candidate_key(best.score, place.first_cell, spot_of(SplitKind::kOneCategory, bin_in(best.order), place.bins));
}

__device__ __forceinline__ uint64_t search_quad(const TreeState& tree, const Probe& probe, uint32_t cell) {
  const int32_t column = tree.quad_columns[cell / kQuadCells];
  const FitColumn about = tree.fit->columns[column];
  const uint32_t first_cell = tree.first_cells[column];
  const Quad quad = own_quad(probe, cell);
  if (about.sorted || !tree.searches(probe, column)) return 0;
  const QuadPlace place{column, first_cell, cell - first_cell, about.place.bins, static_cast<float>(about.monotone)};
  if (!about.categorical) return best_numeric(probe, place, quad);
  return place.first_bin == 0 ? best_single_category(probe, place) : 0;
}

__global__ void __launch_bounds__(kBlockSize, kSearchBlocks) search_kernel(DeviceBatch batch) {
  using Reduce = cub::WarpReduce<uint64_t>;
  FB_SHARED(scratch, Reduce::TempStorage[kBlockSize / kWarpSize]);
  if (grid_thread() == 0) {  // The last wave's partition is done with these, and the next wave's plan has not begun.
    batch.expansions.clear();
    *batch.more_waves = 0;
  }
  const WorkList work = batch.searches.list();
  for (uint32_t at = blockIdx.x; at < work.items; at += gridDim.x) {
    const Item item = work.find(at);
    const SearchJob job = batch.searches.jobs[item.job];
    const RowRange quads(item.part, kBlockSize, job.tree->cells / kQuadCells);
    if (threadIdx.x / kWarpSize * kWarpSize >= quads.count) continue;
    const uint32_t cell = (quads.first + threadIdx.x) * kQuadCells;
    const uint64_t own = threadIdx.x < quads.count ? search_quad(*job.tree, *job.probe, cell) : 0;
    const uint64_t best =
        Reduce(scratch[threadIdx.x / kWarpSize]).Reduce(own, [](uint64_t a, uint64_t b) { return greater(a, b); });
    __syncwarp();  // CUB asks for this before the scratch is used again.
    if (threadIdx.x % kWarpSize == 0) offer(*job.probe, best);
    batch.note(Stage::kSearch, quads.count * sizeof(QuadWords) * (job.probe->parent.words != nullptr ? 3 : 1) *
                                   (job.probe->own.plane != 0 ? 2 : 1));
  }
}

}  // namespace

void search_splits(Context& context, const Workspace& space) {
  launch(context, search_kernel, {resident_blocks(context, search_kernel, kBlockSize), kBlockSize}, space.batch);
}

}  // namespace foldboost::gpu
