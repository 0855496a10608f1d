#pragma once

#include <span>
#include <vector>

#include "core/ranked.hpp"

namespace foldboost {

/// Collects keys and sorts them, on the host, into a Ranked.
class Ranking {
 public:
  /// `weights` holds the fixed weight of every row that may be added, or is empty.
  explicit Ranking(std::span<const int64_t> weights) : weights_(weights) {}

  void reserve(size_t count) { weights_.empty() ? keys_.reserve(count) : entries_.reserve(count); }

  void add(uint64_t key, size_t row) {
    weights_.empty() ? keys_.push_back(key) : entries_.push_back({key, weights_[row]});
  }

  /// Call once. Equal keys become one, with their weights added. The result lives as long as this object.
  Ranked sort();

 private:
  struct Entry {
    uint64_t key;
    int64_t weight;
  };

  std::span<const int64_t> weights_;
  std::vector<Entry> entries_;
  std::vector<uint64_t> keys_;
  std::vector<int64_t> cumulative_;
};

}  // namespace foldboost
