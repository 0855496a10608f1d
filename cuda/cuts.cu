#include "cuda/cuts.hpp"

#include <algorithm>
#include <cub/block/block_scan.cuh>
#include <limits>

#include "core/bins.hpp"
#include "cuda/primitives.hpp"
#include "cuda/stretches.cuh"

namespace foldboost::gpu {
namespace {

constexpr size_t kMostKeys = size_t{1} << 28;          // In one sort: enough columns to fill any GPU with blocks.
constexpr size_t kBytesPerKey = 4 * sizeof(uint64_t);  // Its input, output and scratch, and as much to spare.

struct SampleJob {
  const uint32_t* rows;
  uint32_t row_count;
  uint32_t count;
  uint32_t* sampled;
};

struct ColumnJob {
  ColumnView view;
  const uint32_t* sampled;  // Rows.
  uint32_t count;
  bool categorical;
  BinSettings settings;
  CutPlace* place;
  uint32_t first_key = 0;
  uint32_t* end_key = nullptr;

  /// Room for its cuts, when `present` values of the sample are not missing.
  FB_HD uint32_t most_cuts(uint32_t present) const {
    return lesser(present + 1, categorical ? kMostBins : greater(static_cast<uint32_t>(settings.max_bin), 2U));
  }

  __device__ Sample sample(const uint64_t* sorted) const { return {sorted + first_key, *end_key - first_key}; }
};

/// Columns take their room here as they learn what they need, so that only what is used travels to the host.
struct CutStore {
  double* cuts;
  size_t* used;
};

/// A narrow type leaves the low bits of a double's fraction at 0, so a sort can skip them.
int first_varying_bit(Storage storage) {
  constexpr int kFractionBits = std::numeric_limits<double>::digits;
  return ColumnView{nullptr, 1, storage}.visit(
      []<class T>(const T* /*cells*/) { return std::max(kFractionBits - std::numeric_limits<T>::digits, 0); });
}

__global__ void sample_rows(const SampleJob* jobs, Stretches stretches) {
  stretches.visit(jobs, [](const SampleJob& job, uint32_t i) {
    job.sampled[i] = job.rows[sample_position(i, job.count, job.row_count)];
  });
}

/// Leaves the missing values out, which are half of many tables. The order is lost, but a sort follows.
__global__ void gather_keys(const ColumnJob* jobs, Stretches stretches, uint64_t* keys) {
  stretches.visit(jobs, [keys](const ColumnJob& job, uint32_t i) {
    const double value = job.view[job.sampled[i]];
    if (!is_missing(value)) keys[atomicAdd(job.end_key, 1U)] = sort_key(value);
  });
}

/// A block of one thread for each column: the searches take different turns, so they would gain nothing from a warp.
__global__ void cut_numbers(const ColumnJob* jobs, const uint64_t* sorted, CutStore store) {
  const ColumnJob job = jobs[blockIdx.x];
  if (job.categorical) return;
  const Sample sample = job.sample(sorted);
  const size_t first = atomic_add(store.used, job.most_cuts(sample.size));
  *job.place = {first, numeric_cuts(sample, job.settings, store.cuts + first), sample.size < job.count};
}

/// A block for each column. Each thread counts the categories that start in its part of the sample, then writes them.
__global__ void cut_categories(const ColumnJob* jobs, const uint64_t* sorted, CutStore store) {
  using Scan = cub::BlockScan<uint32_t, kBlockSize>;
  FB_SHARED(storage, Scan::TempStorage);
  FB_SHARED(first, size_t);
  const ColumnJob job = jobs[blockIdx.x];
  if (!job.categorical) return;
  const Sample sample = job.sample(sorted);
  const uint32_t part = ceil_div(sample.size, kBlockSize);
  const uint32_t begin = threadIdx.x * part;
  const uint32_t end = lesser(begin + part, sample.size);

  uint32_t own = 0;
  for (uint32_t i = begin; i < end; ++i) own += starts_category(sample, job.settings, i) ? 1 : 0;
  uint32_t before = 0;
  uint32_t total = 0;
  Scan(storage).ExclusiveSum(own, before, total);
  if (threadIdx.x == 0) {
    first = atomic_add(store.used, total);
    *job.place = {first, total, sample.size < job.count};
  }
  __syncthreads();
  for (uint32_t i = begin; i < end; ++i) {
    if (starts_category(sample, job.settings, i)) store.cuts[first + before++] = from_sort_key(sample.keys[i]);
  }
}

std::vector<Buffer<uint32_t>> sample(Context& context, std::span<const CutRequest> requests) {
  std::vector<Buffer<uint32_t>> samples;
  std::vector<SampleJob> jobs;
  for (const CutRequest& request : requests) {
    const uint32_t size = sample_size(request.settings, request.row_count);
    jobs.push_back({request.rows, request.row_count, size, samples.emplace_back(context, size).data()});
  }
  const Stretches stretches = stretches_of(jobs);
  launch(context, sample_rows, stretches.grid(context), to_device(context, jobs).data(), stretches);
  return samples;
}

/// Cuts columns that one sort serves.
void cut_group(Context& context, std::span<ColumnJob> jobs, CutStore store) {
  const Buffer<uint32_t> ends(context, jobs.size());
  std::vector<uint32_t> begins;
  uint32_t key_count = 0;
  for (ColumnJob& job : jobs) {
    job.first_key = key_count;
    job.end_key = ends.data() + begins.size();
    begins.push_back(key_count);
    key_count += job.count;
  }
  copy_from_host(context, ends.data(), begins.data(), begins.size());
  const Buffer<ColumnJob> on_device = to_device(context, jobs);
  const Buffer<uint64_t> keys(context, key_count);
  const Buffer<uint64_t> sorted(context, key_count);
  const Stretches stretches = stretches_of(jobs);
  const auto blocks = static_cast<unsigned>(jobs.size());

  launch(context, gather_keys, stretches.grid(context), on_device.data(), stretches, keys.data());
  sort_segments(context, keys.data(), sorted.data(), key_count, to_device(context, begins).data(), ends.data(),
                jobs.size(), {.begin = first_varying_bit(jobs.front().view.storage)});
  launch(context, cut_numbers, {blocks, 1}, on_device.data(), sorted.data(), store);
  if (std::any_of(jobs.begin(), jobs.end(), [](const ColumnJob& job) { return job.categorical; })) {
    launch(context, cut_categories, {blocks, kBlockSize}, on_device.data(), sorted.data(), store);
  }
}

/// The widest types come first, and a group sorts the bits of its first. Columns of a narrower type join it while
/// there is room: a sort with too few blocks to fill the device takes as long as a full one.
void cut_in_groups(Context& context, std::span<ColumnJob> jobs, CutStore store) {
  std::stable_sort(jobs.begin(), jobs.end(), [](const ColumnJob& a, const ColumnJob& b) {
    return first_varying_bit(a.view.storage) < first_varying_bit(b.view.storage);
  });
  const size_t most_keys = std::min(kMostKeys, context.free_bytes() / kBytesPerKey);
  const size_t full = size_t{2} * context.limits().multiprocessors;
  while (!jobs.empty()) {
    size_t count = 1;
    for (size_t keys = jobs[0].count; count < jobs.size(); ++count) {
      keys += jobs[count].count;
      const bool narrower = first_varying_bit(jobs[count].view.storage) != first_varying_bit(jobs[0].view.storage);
      if (keys > most_keys || (narrower && count >= full)) break;
    }
    cut_group(context, jobs.first(count), store);
    jobs = jobs.subspan(count);
  }
}

}  // namespace

Cuts find_cuts(Context& context, std::span<const CutRequest> requests) {
  size_t column_count = 0;
  for (const CutRequest& request : requests) column_count += request.columns.size();
  const Buffer<CutPlace> places(context, column_count);
  const std::vector<Buffer<uint32_t>> samples = sample(context, requests);

  std::vector<ColumnJob> jobs;
  size_t room = 0;
  for (size_t r = 0; r < requests.size(); ++r) {
    const CutRequest& request = requests[r];
    const auto size = static_cast<uint32_t>(samples[r].size());
    for (size_t c = 0; c < request.columns.size(); ++c) {
      jobs.push_back({request.columns[c], samples[r].data(), size, request.categorical[c], request.settings,
                      places.data() + jobs.size()});
      room += jobs.back().most_cuts(size);
    }
  }

  Cuts cuts{.on_device = Buffer<double>(context, room)};
  const auto used = zeroed<size_t>(context, 1);
  cut_in_groups(context, jobs, {cuts.on_device.data(), used.data()});
  cuts.places = to_host(context, places);
  cuts.on_host = to_host(context, cuts.on_device.data(), to_host(context, used).front());
  return cuts;
}

}  // namespace foldboost::gpu
