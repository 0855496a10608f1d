// Sorted values with weights, for AUC, average precision and the quantiles of leaves. The weights are integers
// (SetPlan::fixed_weights), so the order among equal values does not matter.
#pragma once

#include "core/portable.hpp"

namespace foldboost {

struct Ranked {
  const uint64_t* keys;       // Rising sort_key() values.
  const int64_t* cumulative;  // count + 1 running weights, from any start; or null if every weight is 1.
  uint32_t count;

  FB_HD int64_t weight_of_first(uint32_t n) const { return cumulative != nullptr ? cumulative[n] - cumulative[0] : n; }
  FB_HD int64_t total() const { return weight_of_first(count); }
  FB_HD int64_t weight_from(uint64_t key) const { return total() - weight_of_first(count_below(keys, count, key)); }

  /// The weight below `key` plus half the weight equal to it. `below` is count_below(keys, count, key).
  FB_HD double midrank(uint64_t key, uint32_t below) const {
    const auto equal_at = [&](uint32_t i) {
      return static_cast<uint32_t>(keys[lesser(i, count - 1)] == key) & (i < count ? 1U : 0U);
    };
    uint32_t through = below + equal_at(below);
    if (equal_at(through) != 0) through += count_below<true>(keys + through, count - through, key);
    return halfway(below, through);
  }

  FB_HD double halfway(uint32_t below, uint32_t through) const {
    return 0.5 * static_cast<double>(weight_of_first(below) + weight_of_first(through));
  }

  /// The positions whose values' mean is the `alpha` quantile: the first at which the weight reaches that share, and
  /// the first at which it passes it. There is at least one value.
  struct Pair {
    uint32_t low;
    uint32_t high;
  };
  FB_HD Pair quantile_positions(double alpha) const {
    const double share = alpha * static_cast<double>(total());
    const auto down = static_cast<int64_t>(share);
    const int64_t up = static_cast<double>(down) < share ? down + 1 : down;
    if (cumulative == nullptr) {
      return {static_cast<uint32_t>(greater<int64_t>(up, 1) - 1), lesser(static_cast<uint32_t>(down), count - 1)};
    }
    return {count_below(cumulative + 1, count - 1, cumulative[0] + up),
            count_below<true>(cumulative + 1, count - 1, cumulative[0] + down)};
  }

  FB_HD double quantile(double alpha) const {
    const Pair at = quantile_positions(alpha);
    return from_sort_key(keys[at.low]) / 2 + from_sort_key(keys[at.high]) / 2;
  }
};

/// Where uses_leaf_quantiles(), a leaf's value is the leaf_quantile() of these over its rows in the bag.
FB_HD uint64_t residual_key(double score, double label) { return sort_key(label - score); }

}  // namespace foldboost
