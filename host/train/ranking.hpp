#pragma once

#include <span>
#include <vector>

#include "core/ranked.hpp"

namespace foldboost {

/// Collects keys and sorts them, on the host, into a Ranked.
class Ranking {
 public:
  /// `weights` holds the fixed weight of every row that may be set, or is empty.
  Ranking(size_t count, std::span<const int64_t> weights)
      : weights_(weights), entries_(weights.empty() ? 0 : count), keys_(weights.empty() ? count : 0) {}

  /// Threads may set different places at once.
  void set(size_t place, uint64_t key, size_t row) {
    if (weights_.empty()) {
      keys_[place] = key;
    } else {
      entries_[place] = {key, weights_[row]};
    }
  }

  /// Call once. Equal keys become one, with their weights added. The result lives as long as this object.
  /// A few highest keys of no weight follow its last, so that RankFinder needs no test for the end.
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

/// Places many scores among ranked ones. A table over equal steps of score leaves only a key or two to compare.
class RankFinder {
 public:
  static constexpr size_t kMostScores = 1024;

  /// `ranked` is from Ranking::sort(), and not empty. `lookups`, the number of scores to come, limits the table.
  RankFinder(const Ranked& ranked, size_t lookups);

  /// Replaces each of at most kMostScores scores by its Ranked::midrank().
  void to_midranks(std::span<double> scores) const;

 private:
  int32_t step_of(double score) const {
    return static_cast<int32_t>((greater(lesser(score, high_), low_) - low_) * steps_per_unit_);
  }

  Ranked ranked_;
  double low_ = 0;
  double high_ = 0;
  double steps_per_unit_ = 0;
  std::vector<uint32_t> first_key_;  // For each step and one more, the keys in lower ones.
};

}  // namespace foldboost
