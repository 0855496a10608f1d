// Leaf-wise growth, in a form that does not depend on the order of the work.
//
// A tree grows as an array of branches. A branch is *searched* for its best split, and *expanded* when its rows are
// parted between two children. The finished tree holds the num_leaves - 1 splits that a best-first heap would pop
// first. A back end may expand many branches at once, a *wave*, and drop those that turn out not to be among them.
#pragma once

#include "core/split.hpp"

namespace foldboost {

/// What is fixed for one tree.
struct TreeContext {
  TreeSettings settings;
  Scale scale;
  uint64_t thresholds_key = 0;
  bool monotone = false;  // Whether any column is.
};

struct Split {
  double gain = 0;  // Positive if the branch has a split.
  Sums left;
  int32_t column = 0;
  uint32_t order = 0;           // See core/split.hpp.
  uint32_t first_category = 0;  // Where the bins that go left begin, in a list that the back end keeps for the tree.
  bool missing_left = false;

  FB_HD bool exists() const { return gain > 0; }
  FB_HD bool is_categorical() const { return kind_of(order) >= SplitKind::kOneCategory; }
  FB_HD bool is_category_run() const { return kind_of(order) > SplitKind::kOneCategory; }
  FB_HD uint32_t categories() const { return is_category_run() ? bin_in(order) : is_categorical() ? 1 : 0; }

  /// For a numeric split.
  FB_HD bool sends_left(uint32_t bin) const { return bin == 0 ? missing_left : bin <= bin_in(order); }
};

struct Branch {
  Sums sums;
  uint64_t path = 0;  // A hash of the turns from the root, which keys the branch's random draws and breaks ties.
  double value = 0;   // Before the learning rate.
  double low = -kInfinity;
  double high = kInfinity;
  uint32_t rows = 0;  // In the bag.
  int32_t depth = 0;
  int32_t parent = -1;
  int32_t left = -1;  // The right child follows it. -1 until expanded.
  Split split;
};

FB_HD LeafRule<double> leaf_rule(const TreeContext& tree, const Branch& branch) {
  const TreeSettings& settings = tree.settings;
  const double row_hessian = static_cast<double>(branch.sums.h) * tree.scale.h_unit() / greater(branch.rows, 1U);
  return {settings.lambda_l1,
          settings.lambda_l2,
          settings.max_delta_step > 0 ? settings.max_delta_step : kInfinity,
          settings.path_smooth * row_hessian,
          branch.value,
          branch.low,
          branch.high};
}

FB_HD Leaf<double> exact_leaf(const TreeContext& tree, const LeafRule<double>& rule, const Sums& sums) {
  return fit_leaf<true>(rule, static_cast<double>(sums.g) * tree.scale.g_unit(),
                        static_cast<double>(sums.h) * tree.scale.h_unit());
}

FB_HD Branch make_root(const TreeContext& tree, const Sums& sums, uint32_t rows) {
  Branch root;
  root.sums = sums;
  root.rows = rows;
  LeafRule<double> rule = leaf_rule(tree, root);
  rule.smooth = 0;
  root.value = sums.h > 0 ? exact_leaf(tree, rule, sums).value : 0;
  return root;
}

/// A hessian in quanta, rounded up, and kept from 1 to just over the branch's own.
FB_HD int64_t hessian_threshold(const Branch& branch, double quanta) {
  const double bounded = lesser(greater(quanta, 1.0), greater(static_cast<double>(branch.sums.h), 0.0) + 1);
  const auto whole = static_cast<int64_t>(bounded);
  return static_cast<double>(whole) < bounded ? whole + 1 : whole;
}

/// As in LightGBM, a histogram holds no counts: rows are estimated from hessians, and rounded to the nearest.
FB_HD int64_t hessian_of_rows(const Branch& branch, double rows) {
  return hessian_threshold(branch, (rows - 0.5) * static_cast<double>(branch.sums.h) / greater(branch.rows, 1U));
}

FB_HD int64_t least_child_hessian(const TreeContext& tree, const Branch& branch) {
  return greater(hessian_of_rows(branch, tree.settings.min_data_in_leaf),
                 hessian_threshold(branch, tree.settings.min_sum_hessian_in_leaf / tree.scale.h_unit()));
}

/// Whether the branch is searched at all. One that is not has no split.
FB_HD bool is_searchable(const TreeContext& tree, const Branch& branch) {
  const TreeSettings& settings = tree.settings;
  return (settings.max_depth <= 0 || branch.depth < settings.max_depth) &&
         branch.rows / 2 >= greater(static_cast<uint32_t>(settings.min_data_in_leaf), 1U) &&
         branch.sums.h / 2 >= least_child_hessian(tree, branch);
}

FB_HD Search make_search(const TreeContext& tree, const Branch& branch) {
  const TreeSettings& settings = tree.settings;
  const LeafRule<double> rule = leaf_rule(tree, branch);
  const auto in_g = [&](double x) { return static_cast<float>(x / tree.scale.g_unit()); };
  const auto in_h = [&](double x) { return static_cast<float>(x / tree.scale.h_unit()); };
  const auto in_value = [&](double x) { return static_cast<float>(x * (tree.scale.h_unit() / tree.scale.g_unit())); };
  return {{in_g(rule.l1), in_h(rule.l2), in_value(rule.max_step), in_h(rule.smooth), in_value(rule.parent_value),
           in_value(rule.low), in_value(rule.high)},
          branch.sums,
          least_child_hessian(tree, branch),
          hessian_of_rows(branch, settings.cat_smooth),
          hessian_of_rows(branch, settings.min_data_per_group),
          in_h(settings.cat_smooth),
          in_h(settings.cat_l2),
          derive(tree.thresholds_key, branch.path),
          settings.extra_trees,
          tree.monotone || settings.path_smooth > 0};
}

FB_HD Leaf<double> child_leaf(const TreeContext& tree, const Branch& parent, const Split& split, const Sums& sums) {
  LeafRule<double> rule = leaf_rule(tree, parent);
  if (split.is_category_run()) rule.l2 += tree.settings.cat_l2;
  return exact_leaf(tree, rule, sums);
}

/// More than any split gains by chance where all rows have one gradient, and differ only in how it was rounded.
/// Rounding has a variance of at most a quarter of a quantum squared, so this is seven standard deviations.
FB_HD double noise_gain(const TreeContext& tree, const Branch& branch) {
  constexpr double kSquaredQuanta = 12;
  const double from_g = tree.scale.g_unit();
  const double from_h = tree.scale.h_unit() * branch.value;
  const double curvature = static_cast<double>(branch.sums.h) * tree.scale.h_unit() + tree.settings.lambda_l2;
  return kSquaredQuanta * (from_g * from_g + from_h * from_h) * branch.rows / curvature;
}

/// The branch's split, from the best candidate of all its columns; none if it gains too little.
/// `missing_left` is missing_goes_left() for a numeric candidate, and false for a categorical one.
FB_HD Split accept(const TreeContext& tree, const Branch& branch, const Candidate& best, bool missing_left) {
  if (!(best.score > 0)) return {};
  Split split{0, best.left, best.column, best.order, 0, missing_left};
  LeafRule<double> unbounded = leaf_rule(tree, branch);
  unbounded.low = -kInfinity;
  unbounded.high = kInfinity;
  const double before = exact_leaf(tree, unbounded, branch.sums).score;
  const Leaf<double> left = child_leaf(tree, branch, split, best.left);
  const Leaf<double> right = child_leaf(tree, branch, split, branch.sums - best.left);
  split.gain = left.score + right.score - before;
  // Where both children stop at the same cap, the gain is no more than the rounding of that sum.
  constexpr double kRoundingError = 1e-14;
  const double least = greater(kRoundingError * magnitude(before), noise_gain(tree, branch));
  return split.gain > greater(tree.settings.min_gain_to_split, least) ? split : Split{};
}

/// One child of the branch at `parent_index`, not yet searched. `monotone` is the constraint of the split's column.
FB_HD Branch make_child(const TreeContext& tree, const Branch& parent, int32_t parent_index, bool right, uint32_t rows,
                        int monotone) {
  const Sums sums[] = {parent.split.left, parent.sums - parent.split.left};
  const double left_value = child_leaf(tree, parent, parent.split, sums[0]).value;
  const double right_value = child_leaf(tree, parent, parent.split, sums[1]).value;
  const double middle = (left_value + right_value) / 2;
  const int side = right ? monotone : -monotone;  // Positive for the child that must stay the higher.
  return {right ? sums[1] : sums[0],
          derive(parent.path, right ? 1 : 0),
          right ? right_value : left_value,
          side > 0 ? middle : parent.low,
          side < 0 ? middle : parent.high,
          rows,
          parent.depth + 1,
          parent_index};
}

/// A branch's standing in the heap.
struct Priority {
  double gain;
  uint64_t path;

  FB_HD bool beats(const Priority& other) const { return gain != other.gain ? gain > other.gain : path < other.path; }
};

FB_HD Priority priority_of(const Branch& branch) { return {branch.split.gain, branch.path}; }

/// Of two branches in the heap, whether `a` is popped first.
FB_HD bool is_better(const Branch& a, const Branch& b) { return priority_of(a).beats(priority_of(b)); }

/// What a leaf adds to its rows' scores. A tree with no split adds nothing.
FB_HD double leaf_output(const TreeSettings& settings, const Branch& leaf) {
  return leaf.depth == 0 ? 0 : leaf.value * settings.learning_rate;
}

}  // namespace foldboost
