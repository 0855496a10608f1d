#include "cpu/predict_plan.hpp"

#include <algorithm>
#include <bit>

#include "base/parallel.hpp"
#include "model/categories.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kLeastSetBytes = 32;

/// Nodes with one key share a plane.
size_t key_of(const Node& node) {
  return 2 * static_cast<size_t>(node.input) + (node.words == 0 && node.missing == MissingRule::kZeroAndNan ? 1 : 0);
}

void append_left_ranks(const Tree& tree, const Node& node, size_t top_rank, std::vector<uint8_t>& bytes) {
  const size_t first = bytes.size();
  bytes.resize(first + std::max(top_rank / 8 + 1, kLeastSetBytes));
  for (const uint32_t index : left_categories(tree, node)) {
    if (index < top_rank) bytes[first + (index + 1) / 8] |= 1U << (index + 1) % 8;
  }
}

}  // namespace

SweepPlan::SweepPlan(const Forest& forest, std::span<const Tree> trees) : plane_of_key_(2 * forest.inputs.size()) {
  std::vector<std::vector<double>> thresholds(plane_of_key_.size());
  for (const Tree& tree : trees) {
    top_cell_ = std::max(top_cell_, tree.nodes.size());
    for (const Node& node : tree.nodes) thresholds[key_of(node)].push_back(node.threshold);
  }
  parallel_for(thresholds.size(), [&](size_t key) {
    std::ranges::sort(thresholds[key]);
    thresholds[key].erase(std::unique(thresholds[key].begin(), thresholds[key].end()), thresholds[key].end());
  });
  for (size_t key = 0; key < thresholds.size(); ++key) {
    if (!thresholds[key].empty()) add_plane(key, forest.inputs[key / 2], std::move(thresholds[key]));
  }
  trees_.resize(fits<uint16_t>() ? trees.size() : 0);
  parallel_for(trees_.size(), [&](size_t t) { trees_[t] = tests_of(trees[t]); });
}

void SweepPlan::add_plane(size_t key, const Input& input, std::vector<double> thresholds) {
  const bool categorical = input.kind != InputKind::kNumber;
  const size_t categories = input.words ? input.words->size() : input.categories.size();
  const size_t top_rank = categorical ? categories : thresholds.size() + 1;
  top_cell_ = std::max(top_cell_, top_rank);
  thresholds.resize(std::bit_ceil(thresholds.size() + 1) - 1, kInfinity);
  plane_of_key_[key] = static_cast<uint32_t>(planes_.size());
  planes_.push_back({key / 2, key % 2 == 1, categorical, top_rank, std::move(thresholds)});
}

TreeTests SweepPlan::tests_of(const Tree& tree) const {
  TreeTests result{std::vector<Test>(tree.nodes.size())};
  const auto place_of = [&](int32_t child) {
    return child < 0 ? static_cast<uint16_t>(~child) : result.tests[child].place;
  };
  for (size_t i = tree.nodes.size(); i-- > 0;) {
    const Node& node = tree.nodes[i];
    const uint32_t plane = plane_of_key_[key_of(node)];
    const std::vector<double>& thresholds = planes_[plane].thresholds;
    const uint32_t below = count_below(thresholds.data(), static_cast<uint32_t>(thresholds.size()), node.threshold);
    result.tests[i] = {.plane = plane,
                       .first_byte = static_cast<uint32_t>(result.left_ranks.size()),
                       .place = place_of(node.left),
                       .right_place = place_of(node.right),
                       .last_left = static_cast<uint16_t>(below + 1),
                       .missing_right = !goes_left(node, tree.category_words.data(), kMissing),
                       .categorical = node.words != 0};
    if (node.words != 0) append_left_ranks(tree, node, planes_[plane].top_rank, result.left_ranks);
  }
  return result;
}

}  // namespace foldboost::cpu
