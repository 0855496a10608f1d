// Which way a raw value goes in a finished tree.
#pragma once

#include "core/portable.hpp"

namespace foldboost {

/// What a numeric node treats as missing. We train only kNan; the others are for models that LightGBM wrote.
enum class MissingRule : uint8_t { kNanIsZero, kZeroAndNan, kNan };

/// Under kZeroAndNan, values up to this size count as zero.
inline constexpr double kZeroBand = 1e-35F;

struct Node {
  double threshold = 0;  // Numeric: values up to this go left.
  int32_t input = 0;
  int32_t left = 0;  // A child is a later node's index, or ~leaf.
  int32_t right = 0;
  uint32_t first_word = 0;  // Categorical: the set bits of these words of the tree are the categories that go left.
  uint32_t words = 0;       // 0 in a numeric node.
  bool default_left = false;
  MissingRule missing = MissingRule::kNan;
};

/// A category's index in a model's sorted list, or missing if it is not there.
FB_HD double category_index(const double* categories, uint32_t count, double value) {
  const uint32_t index = count_below(categories, count, value);
  return index < count && categories[index] == value ? index : kMissing;
}

/// For a categorical node, `value` is a category_index(). Missing and unseen categories go right.
FB_HD bool goes_left(const Node& node, const uint32_t* category_words, double value) {
  if (node.words != 0) {
    if (!(value >= 0 && value < 32.0 * node.words)) return false;
    const auto index = static_cast<uint32_t>(value);
    return (category_words[node.first_word + index / 32] >> index % 32 & 1U) != 0;
  }
  if (is_missing(value)) return node.missing == MissingRule::kNanIsZero ? 0 <= node.threshold : node.default_left;
  if (node.missing == MissingRule::kZeroAndNan && magnitude(value) <= kZeroBand) return node.default_left;
  return value <= node.threshold;
}

/// The leaf for a row, where value_of(input) reads one of its values. A tree with no nodes is one leaf.
template <class ValueOf>
FB_HD int32_t find_leaf(const Node* nodes, size_t node_count, const uint32_t* category_words, const ValueOf& value_of) {
  int32_t at = node_count == 0 ? ~0 : 0;
  while (at >= 0) {
    const Node& node = nodes[at];
    at = goes_left(node, category_words, value_of(node.input)) ? node.left : node.right;
  }
  return ~at;
}

}  // namespace foldboost
