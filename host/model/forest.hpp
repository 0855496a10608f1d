// A forest is what one fit learns: trees over named inputs. It knows nothing of files, folds or built features.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/routing.hpp"
#include "core/settings.hpp"
#include "data/column.hpp"

namespace foldboost {

/// What training saw at a node or a leaf, for importance, SHAP values and export.
struct NodeStats {
  double weight = 0;  // The sum of hessians.
  int64_t count = 0;  // Rows in the bag.

  bool operator==(const NodeStats&) const = default;
};

/// Numbered as in LightGBM: node i is the i-th split made, whose left child keeps the leaf's number and whose right
/// child is leaf i + 1.
struct Tree {
  std::vector<Node> nodes;
  std::vector<uint32_t> category_words;
  std::vector<double> leaf_values;  // The learning rate is included.
  std::vector<NodeStats> leaf_stats;
  std::vector<double> node_gains;
  std::vector<double> node_values;
  std::vector<NodeStats> node_stats;
};

enum class InputKind : uint8_t { kNumber, kNumberCategory, kText };

/// A column that the trees read. Categorical nodes refer to a category by its index here.
struct Input {
  std::string name;
  InputKind kind = InputKind::kNumber;
  std::vector<double> categories;           // Of a kNumberCategory input, rising.
  std::shared_ptr<const Dictionary> words;  // Of a kText input.
};

/// A row's raw score for output k is base_scores[k] plus, in order, the leaves of trees k, k + outputs(), and so on.
struct Forest {
  LossSettings loss;
  std::vector<double> base_scores;
  std::vector<Input> inputs;
  std::vector<Tree> trees;

  size_t outputs() const { return base_scores.size(); }
  size_t rounds() const { return trees.size() / outputs(); }
};

/// Turns raw scores, [row][output], into probabilities or means, in place.
void apply_link(const LossSettings& loss, std::span<double> scores);

}  // namespace foldboost
