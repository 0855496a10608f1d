// A merge sort in which every key finds its own place, by counting the keys that come before it: first in its tile,
// and then in groups of kWays sorted runs. Lists are short and sorted every round, so what matters is launches and
// idle multiprocessors. This takes one launch for up to 256 keys, three for 16,384 and five for a million, and gives
// every key a thread; CUB's segmented radix sort takes eleven, with one block for a whole list.
#include "cuda/rankings.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "cuda/cost.cuh"
#include "cuda/primitives.hpp"

namespace foldboost::gpu {
namespace {

constexpr uint32_t kTile = 256;
constexpr uint32_t kWays = 8;
constexpr size_t kMostEntries = size_t{1} << 29;  // So that a group of runs is counted in 32 bits.

struct Entries {
  uint64_t* keys;
  int64_t* weights;  // Or null.

  __device__ size_t bytes_each() const { return sizeof(uint64_t) + (weights != nullptr ? sizeof(int64_t) : 0); }
};

__global__ void __launch_bounds__(kTile)
    sort_tiles(const RankingTile* tiles, const uint32_t* rows, const int64_t* row_weights, Entries to, Cost* cost) {
  FB_SHARED(keys, uint64_t[kTile]);
  const RankingTile tile = tiles[blockIdx.x];
  if (tile.progress->finished) return;
  const uint32_t count = lesser(kTile, tile.list_size - tile.first);
  const uint32_t first = tile.list_begin + tile.first;
  const uint32_t own = threadIdx.x;
  note_cost(cost, count * (sizeof(uint32_t) + 2 * to.bytes_each()));
  if (own < count) keys[own] = sort_key(tile.scores[rows[first + own]]);
  __syncthreads();
  if (own >= count) return;

  const uint64_t key = keys[own];
  uint32_t place = first;
  for (uint32_t i = 0; i < count; ++i) place += keys[i] < key || (keys[i] == key && i < own) ? 1 : 0;
  to.keys[place] = key;
  if (row_weights != nullptr) to.weights[place] = row_weights[first + own];
}

/// How many keys of a group of runs come before the one at `own`. The searches of all the runs advance together, so
/// that their loads overlap.
__device__ uint32_t place_in_group(const uint64_t* keys, uint32_t size, uint32_t run, uint32_t own) {
  const uint64_t key = keys[own];
  uint32_t before[kWays] = {};
  for (uint32_t step = run; step > 0; step /= 2) {
#pragma unroll
    for (uint32_t way = 0; way < kWays; ++way) {
      const uint32_t at = way * run + before[way] + step - 1;
      const bool inside = before[way] < run && at < size;
      const uint64_t other = keys[inside ? at : own];
      if (inside && (other < key || (other == key && at < own))) before[way] += step;
    }
  }
  uint32_t place = 0;
#pragma unroll
  for (const uint32_t count : before) place += count;
  return place;
}

__global__ void __launch_bounds__(kTile)
    merge_runs(const RankingTile* tiles, uint32_t run, Entries from, Entries to, Cost* cost) {
  const RankingTile tile = tiles[blockIdx.x];
  const uint32_t own = tile.first + threadIdx.x;
  if (tile.progress->finished || own >= tile.list_size) return;
  note_cost(cost, 2 * to.bytes_each() * lesser(kTile, tile.list_size - tile.first));
  const uint32_t within = own % (run * kWays);
  const uint32_t group = tile.list_begin + own - within;
  const uint32_t size = lesser(run * kWays, tile.list_size - (own - within));
  const uint32_t place = group + place_in_group(from.keys + group, size, run, within);
  to.keys[place] = from.keys[group + within];
  if (from.weights != nullptr) to.weights[place] = from.weights[group + within];
}

}  // namespace

Rankings::Rankings(Context& context, std::span<const RankingRequest> requests) : begins_{0} {
  const bool weighted = std::any_of(requests.begin(), requests.end(),
                                    [](const RankingRequest& request) { return !request.weights.empty(); });
  std::vector<RankingTile> tiles;
  std::vector<uint32_t> rows;
  std::vector<int64_t> weights;
  uint32_t longest = 0;
  for (const RankingRequest& request : requests) {
    if (rows.size() + request.rows.size() > kMostEntries) {
      throw InputError("a GPU ranks at most {} rows at once for auc and average_precision", kMostEntries);
    }
    const auto size = static_cast<uint32_t>(request.rows.size());
    for (uint32_t first = 0; first < size; first += kTile)
      tiles.push_back({request.progress, request.scores, begins_.back(), size, first});
    rows.insert(rows.end(), request.rows.begin(), request.rows.end());
    for (uint32_t i = 0; weighted && i < size; ++i)
      weights.push_back(request.weights.empty() ? 1 : request.weights[request.rows[i]]);
    begins_.push_back(begins_.back() + size);
    longest = std::max(longest, size);
  }
  for (uint32_t run = kTile; run < longest; run *= kWays) runs_.push_back(run);
  tiles_ = to_device(context, tiles);
  rows_ = to_device(context, rows);
  keys_ = Buffer<uint64_t>(context, 2 * rows.size());
  row_weights_ = to_device(context, weights);
  weights_ = zeroed<int64_t>(context, 2 * weights.size());
  cumulative_ = zeroed<int64_t>(context, weighted ? weights.size() + 1 : 0);
}

Ranked Rankings::ranked(size_t request) const {
  const uint32_t begin = begins_[request];
  return {keys_.data() + begin, cumulative_.size() != 0 ? cumulative_.data() + begin : nullptr,
          begins_[request + 1] - begin};
}

void Rankings::enqueue(Context& context, Cost* cost) const {
  const Grid grid{static_cast<unsigned>(tiles_.size()), kTile};
  Entries sorted{keys_.data(), weights_.data()};
  Entries spare{keys_.data() + rows_.size(), weights_.data() + row_weights_.size()};
  if (runs_.size() % 2 != 0) std::swap(sorted, spare);  // So that the last pass writes the first halves.
  launch(context, sort_tiles, grid, tiles_.data(), rows_.data(), row_weights_.data(), sorted, cost);
  for (const uint32_t run : runs_) {
    launch(context, merge_runs, grid, tiles_.data(), run, sorted, spare, cost);
    std::swap(sorted, spare);
  }
  if (cumulative_.size() != 0) {
    inclusive_sum(context, reinterpret_cast<const uint64_t*>(weights_.data()),
                  reinterpret_cast<uint64_t*>(cumulative_.data() + 1), row_weights_.size());
  }
}

}  // namespace foldboost::gpu
