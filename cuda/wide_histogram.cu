// Histograms of the wide columns, which have a launch of their own so that they cost the narrow ones nothing. A block
// takes one column, with a thread for each row; with so many bins, few of a warp's rows meet in one.
#include <cub/block/block_scan.cuh>

#include "cuda/histogram.cuh"
#include "cuda/stages.hpp"

namespace foldboost::gpu {
namespace {

/// The bins that shared memory holds at one time.
struct Window {
  int32_t g[kWideWindow];
  int32_t h[kWideWindow];
};

struct WideRun {
  const Entry* entries;
  uint32_t rows;
  const uint16_t* bins;
  uint32_t first_cell;
};

__device__ void fill_window(Window& window, uint32_t first_bin, uint32_t length, const WideRun& run,
                            DigitSource source) {
  for (uint32_t i = threadIdx.x; i < length; i += kBlockSize) window.g[i] = window.h[i] = 0;
  __syncthreads();
#pragma unroll 4
  for (uint32_t i = threadIdx.x; i < run.rows; i += kBlockSize) {
    const Entry entry = run.entries[i];
    const uint32_t place = __ldg(run.bins + entry.row) - first_bin;  // A lower bin wraps round.
    if (place >= length) continue;
    const Quanta digit = unpack_digits(source.digits_of(entry));
    atomicAdd(&window.g[place], digit.g);
    atomicAdd(&window.h[place], digit.h);
  }
  __syncthreads();
}

/// `below` is the compact_word() of all lower bins, which lets one scan serve g and h. Returns it for the next window.
__device__ int64_t flush_window(const Window& window, uint32_t first_cell, uint32_t length, int64_t below,
                                const Deposit& deposit) {
  using Scan = cub::BlockScan<int64_t, kBlockSize, cub::BLOCK_SCAN_WARP_SCANS>;
  FB_SHARED(scratch, Scan::TempStorage);
  for (uint32_t first = 0; first < length; first += kBlockSize) {
    const uint32_t i = first + threadIdx.x;
    int64_t running = 0;
    int64_t total = 0;
    Scan(scratch).InclusiveSum(i < length ? compact_word({window.g[i], window.h[i]}) : int64_t{0}, running, total);
    if (i < length) deposit.put(first_cell + i, compact_sums(below + running));
    below += total;
    __syncthreads();
  }
  return below;
}

__global__ void __launch_bounds__(kBlockSize) wide_histogram_kernel(DeviceBatch batch) {
  FB_SHARED(window, Window);
  const WorkList work = batch.wide_builds.list();
  for (uint32_t at = blockIdx.x; at < work.items; at += gridDim.x) {
    const Item item = work.find(at);
    const Build& build = batch.wide_builds.jobs[item.job];
    const TreeState& tree = *build.tree;
    const int32_t column = tree.wide_columns[item.part % tree.wide_count];
    const ColumnPlace place = tree.fit->columns[column].place;
    const RowRange range(item.part / tree.wide_count, kWideRows, build.rows);
    const WideRun run{build.entries + range.first, range.count, tree.fit->by_column.wide(place),
                      tree.first_cells[column]};
    const uint32_t cells = padded_cells(place.bins);
    for (int digit = 0; digit < tree.context.scale.digits; ++digit) {
      const Deposit deposit(build, digit, run.rows == build.rows);
      int64_t below = 0;
      for (uint32_t first_bin = 0; first_bin < cells; first_bin += kWideWindow) {
        const uint32_t length = lesser(kWideWindow, cells - first_bin);
        fill_window(window, first_bin, length, run, {tree, digit});
        below = flush_window(window, run.first_cell + first_bin, length, below, deposit);
      }
      batch.note(Stage::kWideHistogram, run.rows * (sizeof(Entry) + sizeof(uint16_t)) + cells * sizeof(int64_t),
                 uint64_t{2} * run.rows);
    }
  }
}

}  // namespace

void build_wide_histograms(Context& context, const Workspace& space) {
  launch(context, wide_histogram_kernel, {resident_blocks(context, wide_histogram_kernel, kBlockSize), kBlockSize},
         space.batch);
}

}  // namespace foldboost::gpu
