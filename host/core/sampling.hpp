// Which rows and columns a tree sees. `round` counts from 0 and includes the rounds of a model being continued.
#pragma once

#include "core/loss.hpp"
#include "core/random.hpp"

namespace foldboost {

/// The highest draw that is kept, so that about `fraction` of all draws are.
FB_HD uint32_t draw_limit(double fraction) { return static_cast<uint32_t>(lesser(fraction, 1.0) * 4294967295.0); }

/// One round's rule for its bag, which all classes share. Each row is drawn by itself.
struct Bag {
  uint64_t key = 0;
  uint32_t positive_limit = ~0U;
  uint32_t negative_limit = ~0U;

  // Gradient-based one-side sampling: the rows whose goss_size() is at least the top_rows-th largest are all kept.
  // The others are drawn, and their gradients are multiplied by `amplify`, drawn or not, before the Spread is taken.
  uint32_t top_rows = 0;  // 0 in a round that does not use it.
  float amplify = 1;

  FB_HD bool takes_all() const { return positive_limit == ~0U && negative_limit == ~0U; }
  FB_HD bool draws(uint32_t row, bool positive) const {
    return draw(key, row) <= (positive ? positive_limit : negative_limit);
  }
};

FB_HD Bag choose_bag(const SamplingSettings& sampling, double learning_rate, int round, uint32_t rows) {
  const uint64_t seed = derive(sampling.seed, sampling.bagging_seed);
  if (sampling.goss) {
    if (round < static_cast<int64_t>(lesser(1 / learning_rate, 4e9))) return {};
    const double share = sampling.other_rate / (1 - sampling.top_rate);
    return {stream_key(seed, Stream::kBag, round), draw_limit(share), draw_limit(share),
            greater(static_cast<uint32_t>(rows * sampling.top_rate), 1U), static_cast<float>(1 / share)};
  }
  if (sampling.bagging_freq == 0) return {};
  const bool by_class = sampling.pos_bagging_fraction < 1 || sampling.neg_bagging_fraction < 1;
  return {stream_key(seed, Stream::kBag, round / sampling.bagging_freq),
          draw_limit(by_class ? sampling.pos_bagging_fraction : sampling.bagging_fraction),
          draw_limit(by_class ? sampling.neg_bagging_fraction : sampling.bagging_fraction)};
}

/// A row's size for one-side sampling is the sum of this over its outputs, in order, from 0.
FB_HD float goss_size(Gradient weighted_gradient) { return magnitude(weighted_gradient.g * weighted_gradient.h); }

FB_HD uint32_t sampled_count(double fraction, uint32_t count) {
  return lesser(greater(static_cast<uint32_t>(fraction * count + 0.5), 1U), count);  // NOLINT(*-incorrect-roundings)
}

/// A tree takes the sampled_count(feature_fraction) usable columns whose draw(key, column) is lowest.
FB_HD uint64_t tree_columns_key(const SamplingSettings& sampling, int round, int output) {
  return derive(stream_key(derive(sampling.seed, sampling.feature_fraction_seed), Stream::kTreeColumns, round), output);
}

/// Of the tree's columns that the interaction constraints allow it, a node searches the lowest draws again: as many as
/// sampled_count(feature_fraction_bynode, the tree's columns), or all if there are fewer.
FB_HD uint64_t node_columns_key(uint64_t tree_columns_key, uint64_t path) {
  return stream_key(tree_columns_key, Stream::kNodeColumns, path);
}

/// Interaction constraints, as bit sets over the groups. The root is in every group, and a child is in those of its
/// parent's that hold the column split on. A node may split on a column with which it shares a group.
FB_HD bool share_a_group(const uint32_t* node_groups, const uint32_t* column_groups, uint32_t words) {
  uint32_t shared = 0;
  for (uint32_t i = 0; i < words; ++i) shared |= node_groups[i] & column_groups[i];
  return shared != 0;
}

/// What extra_trees draws its thresholds from.
FB_HD uint64_t thresholds_key(const SamplingSettings& sampling, int round, int output) {
  return derive(stream_key(derive(sampling.seed, sampling.extra_seed), Stream::kThreshold, round), output);
}

}  // namespace foldboost
