// The sorted scores that AUC and average precision need, for every fit of a batch, each round.
#pragma once

#include <span>
#include <vector>

#include "core/metric.hpp"
#include "cuda/profile.hpp"

namespace foldboost::gpu {

/// Some rows whose scores are to be sorted.
struct RankingRequest {
  const Progress* progress = nullptr;  // On the device. A finished fit is skipped.
  const double* scores = nullptr;      // On the device.
  std::vector<uint32_t> rows;
  std::span<const int64_t> weights;  // Of every row of the set; or empty.
};

/// A block's share of one request.
struct RankingTile {
  const Progress* progress;
  const double* scores;
  uint32_t list_begin;  // Where the request's entries lie among all.
  uint32_t list_size;
  uint32_t first;  // Within the list.
};

class Rankings {
 public:
  Rankings() = default;
  Rankings(Context& context, std::span<const RankingRequest> requests);

  /// Where enqueue() leaves a request's result, on the device.
  Ranked ranked(size_t request) const;

  /// `cost` is null unless profiling.
  void enqueue(Context& context, Cost* cost) const;

 private:
  std::vector<uint32_t> begins_;  // Of each request, and then the end.
  std::vector<uint32_t> runs_;    // The length of the sorted runs before each pass of merging.
  Buffer<RankingTile> tiles_;
  Buffer<uint32_t> rows_;
  Buffer<uint64_t> keys_;  // Two halves, which the passes read and write in turn.

  // These are empty if no request has weights.
  Buffer<int64_t> row_weights_;
  Buffer<int64_t> weights_;  // Two halves, as the keys.
  Buffer<int64_t> cumulative_;
};

}  // namespace foldboost::gpu
