#include "train/assemble.hpp"

#include <algorithm>
#include <queue>

namespace foldboost {
namespace {

Input make_input(const BinnedData::ColumnCuts& column) {
  if (!column.categorical) return {column.name};
  if (!column.dictionary) return {column.name, InputKind::kNumberCategory, column.cuts};
  auto words = std::make_shared<Dictionary>();
  for (const double index : column.cuts) words->push_back((*column.dictionary)[static_cast<size_t>(index)]);
  return {column.name, InputKind::kText, {}, std::move(words)};
}

/// A node without its children. A category's index in the model is its bin less one.
Node make_node(const FitPlan& plan, const GrownTree& grown, const Split& split, std::vector<uint32_t>& words) {
  Node node{.input = split.column, .default_left = split.missing_left};
  if (!split.is_categorical()) {
    node.threshold = plan.data->columns[split.column].cuts[bin_in(split.order) - 1];
    return node;
  }
  const auto bins = std::span(grown.category_bins).subspan(split.first_category, split.categories());
  node.first_word = words.size();
  node.words = ceil_div<uint32_t>(std::ranges::max(bins), 32);
  words.resize(words.size() + node.words);
  for (const uint32_t bin : bins) words[node.first_word + (bin - 1) / 32] |= 1U << (bin - 1) % 32;
  return node;
}

}  // namespace

Forest empty_forest(const FitPlan& plan) {
  Forest forest{plan.params.loss, plan.base_scores};
  for (const auto& column : plan.data->columns) forest.inputs.push_back(make_input(column));
  return forest;
}

Tree assemble_tree(const FitPlan& plan, const GrownTree& grown) {
  /// A branch that is a leaf for now, and the child link that points to it.
  struct Open {
    const Branch* branch;
    int32_t leaf;
    int32_t parent_node;
    bool right;
  };
  const auto later = [](const Open& a, const Open& b) { return is_better(*b.branch, *a.branch); };
  std::priority_queue<Open, std::vector<Open>, decltype(later)> heap(later);
  const auto stats = [&](const Branch& branch) {
    return NodeStats{static_cast<double>(branch.sums.h) * grown.scale.h_unit(), branch.rows};
  };

  Tree tree{.leaf_values = {0}, .leaf_stats = {{}}};
  const auto place = [&](const Open& open) {
    tree.leaf_values[open.leaf] = leaf_output(plan.params.tree, *open.branch);
    tree.leaf_stats[open.leaf] = stats(*open.branch);
    if (open.branch->left >= 0) heap.push(open);
  };
  for (place({grown.branches.data(), 0, -1, false}); !heap.empty();) {
    const Open open = heap.top();
    heap.pop();
    const Branch& branch = *open.branch;
    const auto index = static_cast<int32_t>(tree.nodes.size());
    if (open.parent_node >= 0)
      (open.right ? tree.nodes[open.parent_node].right : tree.nodes[open.parent_node].left) = index;
    Node& node = tree.nodes.emplace_back(make_node(plan, grown, branch.split, tree.category_words));
    node.left = ~open.leaf;
    node.right = ~(index + 1);
    tree.node_gains.push_back(branch.split.gain);
    tree.node_values.push_back(branch.value * plan.params.tree.learning_rate);
    tree.node_stats.push_back(stats(branch));
    tree.leaf_values.emplace_back();
    tree.leaf_stats.emplace_back();
    place({&grown.branches[branch.left], open.leaf, index, false});
    place({&grown.branches[branch.left + 1], index + 1, index, true});
  }
  return tree;
}

}  // namespace foldboost
