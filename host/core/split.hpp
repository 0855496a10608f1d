// The search for a node's best split, from its histogram. Bin 0 is the missing values (core/bins.hpp).
//
// A *candidate* is one way to split on one column. Its *score* is the sum of its two leaves' scores, and 0 if it breaks
// a rule. Among equal scores the lower column wins, and then the lower *order*, which also says what the candidate is.
#pragma once

#include "core/gain.hpp"
#include "core/random.hpp"
#include "core/rounding.hpp"

namespace foldboost {

/// What the search needs to know of one node; core/growth.hpp makes it.
struct Search {
  LeafRule<float> rule;
  Sums total;
  int64_t least_hessian;   // Of a child: covers both min_sum_hessian_in_leaf and min_data_in_leaf.
  int64_t least_category;  // The hessians of cat_smooth rows, and of min_data_per_group rows.
  int64_t least_group;
  float cat_smooth;
  float cat_l2;
  uint64_t thresholds_key;
  bool extra_trees;
  bool constrained;  // Whether fit_leaf needs its kConstrained form, or a column may be monotone.
};

struct Candidate {
  float score = 0;
  int32_t column = 0;
  uint32_t order = 0;
  Sums left;

  FB_HD bool beats(const Candidate& other) const {
    if (score != other.score) return score > other.score;
    return column != other.column ? column < other.column : order < other.order;
  }
};

/// The score of sending sums (g, h) left. Sum may be int32_t if the node's sums fit it; least_hessian then does too.
/// `monotone` is the column's constraint: 1 if the left value may not be the greater, -1 if not the lesser.
template <bool kConstrained, class Sum>
FB_HD float split_score(const Search& search, const LeafRule<float>& rule, Sum g, Sum h, float monotone) {
  const Sum right_g = static_cast<Sum>(search.total.g) - g;
  const Sum right_h = static_cast<Sum>(search.total.h) - h;
  const Leaf<float> left = fit_leaf<kConstrained>(rule, static_cast<float>(g), static_cast<float>(h));
  const Leaf<float> right = fit_leaf<kConstrained>(rule, static_cast<float>(right_g), static_cast<float>(right_h));
  float score = greater(left.score + right.score, 0.0F);
  if constexpr (kConstrained) score = monotone * (left.value - right.value) > 0 ? 0 : score;
  return lesser(h, right_h) >= static_cast<Sum>(search.least_hessian) ? score : 0;
}

/// False only where split_score() is below `score`. It takes no division: without L1, a cap or bounds, each leaf would
/// score g * g / (h + l2), and no rule raises that. An overflow gives true.
template <class Sum>
FB_HD bool may_reach(const Search& search, Sum g, Sum h, float score) {
  constexpr float kRounding = 1 - 1.0F / (1 << 18);
  const Sum right_h = static_cast<Sum>(search.total.h) - h;
  const auto left = static_cast<float>(g);
  const auto right = static_cast<float>(static_cast<Sum>(search.total.g) - g);
  const float left_curvature = static_cast<float>(h) + search.rule.l2;
  const float right_curvature = static_cast<float>(right_h) + search.rule.l2;
  const bool short_of_it = left * left * right_curvature + right * right * left_curvature <
                           left_curvature * right_curvature * (score * kRounding);
  return !short_of_it & (lesser(h, right_h) >= static_cast<Sum>(search.least_hessian));
}

// An order holds its kind in the high half. The low half is a bin, or for the sorted kinds a number of categories.
enum class SplitKind : uint8_t { kMissingLeft, kMissingRight, kOneCategory, kLowCategories, kHighCategories };

/// Among equal thresholds, LightGBM takes the highest when missing values go left, and else the lowest.
FB_HD uint32_t order_of(SplitKind kind, uint32_t bin) {
  return static_cast<uint32_t>(kind) << 16 | (kind == SplitKind::kMissingLeft ? 0xFFFF - bin : bin);
}
FB_HD SplitKind kind_of(uint32_t order) { return static_cast<SplitKind>(order >> 16); }
FB_HD uint32_t bin_in(uint32_t order) { return order_of(kind_of(order), order & 0xFFFF) & 0xFFFF; }

/// Numbers first to last, both included.
struct Choices {
  uint32_t first;
  uint32_t last;
};

/// 1 to `count`, or with extra_trees one of 1 to `drawable`.
FB_HD Choices choices(const Search& search, int32_t column, uint32_t count, uint32_t drawable) {
  if (!search.extra_trees) return {1, count};
  const uint32_t drawn = 1 + draw_below(draw(search.thresholds_key, column), drawable);
  return {drawn, lesser(drawn, count)};
}

/// The thresholds t of a numeric column. Each is a kMissingLeft candidate, whose left side is bins 0 to t, and unless
/// the node's sums in bin 0 are zero, a kMissingRight one, whose left side is bins 1 to t.
FB_HD Choices numeric_thresholds(const Search& search, int32_t column, uint32_t bins) {
  return choices(search, column, bins - 1, greater(bins, 3U) - 2);
}

/// Where no row of the node was missing, a missing value follows the heavier side.
FB_HD bool missing_goes_left(const Search& search, const Candidate& numeric, const Sums& missing) {
  if (missing.is_zero()) return 2 * numeric.left.h >= search.total.h;
  return kind_of(numeric.order) == SplitKind::kMissingLeft;
}

/// The best single category against the rest, for a column of at most max_cat_to_onehot bins. sums_of(bin) is Sums.
template <class SumsOf>
FB_HD Candidate best_one_category(const Search& search, int32_t column, uint32_t bins, const SumsOf& sums_of) {
  Candidate best{0, column};
  const Choices range = choices(search, column, bins - 1, bins - 1);
  for (uint32_t bin = range.first; bin <= range.last; ++bin) {
    const Sums left = sums_of(bin);
    const float score = split_score<true>(search, search.rule, left.g, left.h, 0);
    if (score > best.score) best = {score, column, order_of(SplitKind::kOneCategory, bin), left};
  }
  return best;
}

/// Larger columns sort the bins from 1 that pass this test by category_key(), whose low 16 bits are the bin.
FB_HD bool is_sortable(const Search& search, const Sums& category) { return category.h >= search.least_category; }

FB_HD uint64_t category_key(const Search& search, const Sums& category, uint32_t bin) {
  const float ratio = static_cast<float>(category.g) / (static_cast<float>(category.h) + search.cat_smooth);
  const auto bits = bits_as<uint32_t>(ratio + 0.0F);
  return uint64_t{bits ^ (-(bits >> 31) | 1U << 31)} << 16 | bin;
}

/// How many of the sorted categories a split may take from one end.
FB_HD uint32_t most_categories(uint32_t sortable, int max_cat_threshold) {
  return lesser((sortable + 1) / 2, static_cast<uint32_t>(max_cat_threshold));
}

/// The best run of at most `most` categories from one end of the sorted ones; sums_at(i) is the i-th from that end.
template <class SumsAt>
FB_HD Candidate best_category_run(const Search& search, int32_t column, SplitKind end, uint32_t most,
                                  const SumsAt& sums_at) {
  LeafRule<float> rule = search.rule;
  rule.l2 += search.cat_l2;
  const Choices range = choices(search, column, most, most);
  Candidate best{0, column};
  Sums left;
  int64_t last_tried = 0;
  for (uint32_t count = 1; count <= range.last; ++count) {
    left = left + sums_at(count - 1);
    if (search.total.h - left.h < search.least_group) break;
    if (left.h < search.least_hessian || left.h - last_tried < search.least_group) continue;
    last_tried = left.h;
    const float score = split_score<true>(search, rule, left.g, left.h, 0);
    if (count >= range.first && score > best.score) best = {score, column, order_of(end, count), left};
  }
  return best;
}

}  // namespace foldboost
