// Histograms of the narrow columns.
//
// A block sums one tile in shared memory, laid out [bin][g or h][lane]. A lane's words all lie in one bank, and at each
// step the threads of a warp add to 32 different lanes, so no atomic meets a bank conflict, even if every row is in the
// same bin. Only 32-bit shared atomics are native; kRowsPerFlush rows cannot overflow them. A tile of 256 bins fills
// the 64 KiB that sm_75 gives a block, so the kernel uses no other shared memory.
#include "cuda/flush.cuh"
#include "cuda/stages.hpp"

namespace foldboost::gpu {
namespace {

constexpr uint32_t kBytesPerBin = kWordsPerBin * sizeof(int32_t);
static_assert(kBytesPerBin == 256);
constexpr uint32_t kPackedBins = sizeof(uint2);  // What a thread loads of a row at once.
constexpr uint32_t kThreadsPerRow = kTileColumns / kPackedBins;

/// Some rows of a Build, for one tile.
struct Run {
  uint32_t tile;
  uint32_t first;
  uint32_t rows;
  uint32_t units;
};

/// A Build's items go in *bands* of `band` units of rows, and within a band tile by tile. So a block's share of them is
/// a run or two, each flushed once, while its neighbours read the same rows at the same time and share their sectors.
__device__ Run run_at(const Build& build, uint32_t part, uint32_t most_units, uint32_t band, uint32_t unit_rows) {
  const uint32_t tiles = build.tree->tile_count;
  const uint32_t first_unit = part / tiles / band * band;
  const uint32_t length = lesser(band, ceil_div(build.rows, unit_rows) - first_unit);
  const uint32_t in_band = part - first_unit * tiles;
  const uint32_t units = lesser(length - in_band % length, most_units);
  const uint32_t first = (first_unit + in_band % length) * unit_rows;
  return {in_band / length, first, lesser(units * unit_rows, build.rows - first), units};
}

/// `offset` is in bytes: bin * kBytesPerBin + lane * 4.
__device__ __forceinline__ void add_at(int32_t* sums, uint32_t offset, Quanta digit) {
  auto* g = reinterpret_cast<int32_t*>(reinterpret_cast<uint8_t*>(sums) + offset);
  atomicAdd(g, digit.g);
  atomicAdd(g + kTileColumns, digit.h);
}

/// Calls add(load(row), digit) for entries first, first + step and so on. Scattered rows come slowly, so it loads
/// kInFlight before it adds any. The branch between the two keeps the assembler from interleaving them.
template <uint32_t kInFlight, class Load, class Add>
__device__ __forceinline__ void add_entries(const Entry* entries, uint32_t count, DigitSource source, uint32_t first,
                                            uint32_t step, const Load& load, const Add& add) {
#pragma unroll 1
  for (uint32_t i = first; i < count; i += kInFlight * step) {
    Entry loaded[kInFlight];
    decltype(load(0)) bins[kInFlight];
#pragma unroll
    for (uint32_t k = 0; k < kInFlight; ++k) {
      loaded[k] = bits_as<Entry>(__ldg(reinterpret_cast<const uint2*>(entries) + lesser(i + k * step, count - 1)));
    }
#pragma unroll
    for (uint32_t k = 0; k < kInFlight; ++k) {
      bins[k] = load(loaded[k].row);
      loaded[k].digits = source.digits_of(loaded[k]);
    }
    if (i + (kInFlight - 1) * step < count) {
#pragma unroll
      for (uint32_t k = kInFlight; k-- > 0;) add(bins[k], unpack_digits(loaded[k].digits));
    } else {
#pragma unroll
      for (uint32_t k = 0; k < kInFlight; ++k) add(bins[k], unpack_digits(i + k * step < count ? loaded[k].digits : 0));
    }
  }
}

/// A byte of ones for each of the low four bits that is set.
__device__ uint32_t byte_mask(uint32_t bits) { return ((bits & 0xF) * 0x00204081 & 0x01010101) * 0xFF; }

/// A tile of neighbours. Four threads load a row's sector, so a warp has eight rows. At step j the r-th row's threads
/// take their byte j ^ r, which is what keeps the rows in different lanes. A bundle that is not sampled goes to
/// bin 0 of its lane, which nobody reads: the warp issues that atomic anyway, and skipping it compiles to branches.
__device__ void add_packed(int32_t* sums, const Build& build, const Run& run, uint32_t used, DigitSource source) {
  const RowMajor matrix = build.tree->fit->by_row;
  const uint32_t turn = threadIdx.x / kThreadsPerRow % kPackedBins;
  const uint32_t first_lane = threadIdx.x % kThreadsPerRow * kPackedBins;
  const uint8_t* bytes = matrix.bytes + run.tile * kTileColumns + first_lane;
  const auto load = [&](uint32_t row) {
    return __ldg(reinterpret_cast<const uint2*>(bytes + size_t{row} * matrix.stride));
  };
  const uint2 sampled{byte_mask(used >> first_lane), byte_mask(used >> (first_lane + 4))};
  const uint32_t lane_bytes = (first_lane + turn) * sizeof(int32_t);
  const auto add = [&](uint2 bins, Quanta digit) {
    const uint32_t low = __byte_perm(bins.x & sampled.x, bins.y & sampled.y, 0x3210 ^ turn * 0x1111);
    const uint32_t high = __byte_perm(bins.x & sampled.x, bins.y & sampled.y, 0x7654 ^ turn * 0x1111);
#pragma unroll
    for (uint32_t j = 0; j < kPackedBins; ++j) {
      const uint32_t offset =
          __byte_perm(j < 4 ? low : high, lane_bytes, 0x5504 | j % 4 << 4);  // bin * 256 + lane_bytes
      add_at(sums, offset ^ j * sizeof(int32_t), digit);
    }
  };
  add_entries<kPackedRowsInFlight>(build.entries + run.first, run.rows, source, threadIdx.x / kThreadsPerRow,
                                   blockDim.x / kThreadsPerRow, load, add);
}

/// A tile of sampled bundles. A warp takes one row, and each thread the byte of its own lane.
__device__ void add_gathered(int32_t* sums, const Build& build, const Run& run, uint32_t used, DigitSource source) {
  const uint32_t lane = threadIdx.x % kTileColumns;
  if ((used >> lane & 1) == 0) return;
  const RowMajor matrix = build.tree->fit->by_row;
  const uint8_t* bytes = matrix.bytes + build.tree->lanes[run.tile * kTileColumns + lane].position;
  add_entries<kGatheredRowsInFlight>(
      build.entries + run.first, run.rows, source, threadIdx.x / kTileColumns, blockDim.x / kTileColumns,
      [&](uint32_t row) { return uint32_t{__ldg(bytes + size_t{row} * matrix.stride)}; },
      [&](uint32_t bin, Quanta digit) { add_at(sums, bin * kBytesPerBin + lane * sizeof(int32_t), digit); });
}

__device__ void build_run(const DeviceBatch& batch, const Build& build, const Run& run) {
  const TreeState& tree = *build.tree;
  const Tile tile = tree.tiles[run.tile];
  if (tile.lanes == 0) return;
  const uint64_t lanes = __popc(tile.lanes);
  const uint64_t digits = tree.context.scale.digits;
  const uint64_t flushed = uint64_t{tile.cells} * (build.target.plane == 0 ? sizeof(int64_t) : sizeof(Sums));
  batch.note(Stage::kHistogram, digits * (run.rows * (sizeof(Entry) + kTileColumns) + flushed),
             digits * 2 * lanes * run.rows);
  auto* sums = dynamic_shared<int32_t>();
  for (int digit = 0; digit < tree.context.scale.digits; ++digit) {
    for (uint32_t i = threadIdx.x; i < tile.height * kWordsPerBin / 4; i += blockDim.x) dynamic_shared<int4>()[i] = {};
    __syncthreads();
    if (tree.gathers) {
      add_gathered(sums, build, run, tile.lanes, {tree, digit});
    } else {
      add_packed(sums, build, run, tile.lanes, {tree, digit});
    }
    __syncthreads();
    flush(sums, tree, run.tile, {build, digit, run.rows == build.rows});
    __syncthreads();
  }
}

/// Every block takes an equal stretch of the items, so the runs are as long as they can be with the device full.
__global__ void __launch_bounds__(kMostHistogramThreads) histogram_kernel(DeviceBatch batch) {
  for (uint32_t done = 0;;) {
    // Worked out again for each run, since the registers are all needed meanwhile.
    const WorkList work = batch.builds.list();
    const uint32_t share = ceil_div(work.items, gridDim.x);
    const uint32_t at = blockIdx.x * share + done;
    const uint32_t end = lesser((blockIdx.x + 1) * share, work.items);
    if (at >= end) return;
    const uint32_t band = lesser(share, kRowsPerFlush / batch.unit_rows);
    const Item item = work.find(at);
    const Build& build = batch.builds.jobs[item.job];
    const Run run = run_at(build, item.part, end - at, band, batch.unit_rows);
    done += run.units;
    build_run(batch, build, run);
  }
}

}  // namespace

void build_histograms(Context& context, const Workspace& space) {
  // Registers allow a multiprocessor kMostHistogramThreads. Two blocks are best, so that one adds while the other
  // flushes, but many GPUs have shared memory for only one.
  const size_t bytes = size_t{space.features.tile_height} * kBytesPerBin;
  const bool two_fit = 2 * bytes < context.limits().shared_per_multiprocessor;
  const uint32_t suited = kMostHistogramThreads / (two_fit ? 2 : 1);
  const uint32_t threads = space.tuning.histogram_threads != 0 ? space.tuning.histogram_threads : suited;
  launch(context, histogram_kernel, {resident_blocks(context, histogram_kernel, threads, bytes), threads, bytes},
         space.batch);
}

}  // namespace foldboost::gpu
