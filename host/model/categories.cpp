#include "model/categories.hpp"

#include <algorithm>
#include <bit>
#include <iterator>

#include "base/error.hpp"
#include "model/importance.hpp"

namespace foldboost {
namespace {

void move_to_inputs(Forest& forest, std::span<const Input> inputs) {
  for (Tree& tree : forest.trees) {
    renumber_categories(tree, [&](int32_t input, uint32_t index) {
      const std::vector<double>& from = forest.inputs[input].categories;
      const std::vector<double>& to = inputs[input].categories;
      return index < from.size() ? category_index(to.data(), static_cast<uint32_t>(to.size()), from[index]) : kMissing;
    });
  }
}

}  // namespace

std::vector<uint32_t> set_bits(std::span<const uint32_t> words) {
  std::vector<uint32_t> indices;
  indices.reserve(32);
  for (uint32_t word = 0; word < words.size(); ++word) {
    for (uint32_t bits = words[word]; bits != 0; bits &= bits - 1) {
      indices.push_back(32 * word + std::countr_zero(bits));
    }
  }
  return indices;
}

void renumber_categories(Tree& tree, const std::function<double(int32_t, uint32_t)>& new_index) {
  std::vector<uint32_t> words;
  for (Node& node : tree.nodes) {
    if (node.words == 0) continue;
    const size_t first = words.size();
    words.push_back(0);
    for (const uint32_t index : left_categories(tree, node)) {
      const double moved = new_index(node.input, index);
      if (is_missing(moved)) continue;
      const auto bit = static_cast<size_t>(moved);
      words.resize(std::max(words.size(), first + bit / 32 + 1));
      words[first + bit / 32] |= 1U << bit % 32;
    }
    node.first_word = static_cast<uint32_t>(first);
    node.words = static_cast<uint32_t>(words.size() - first);
  }
  tree.category_words = std::move(words);
}

Forest continued(Forest earlier, Forest later) {
  if (earlier.outputs() != later.outputs() || earlier.inputs.size() != later.inputs.size()) {
    throw InputError("the initial model has {} columns and {} outputs, but the training data has {} and {}",
                     earlier.inputs.size(), earlier.outputs(), later.inputs.size(), later.outputs());
  }
  const std::vector<int64_t> splits = importance(earlier).splits;
  std::vector<Input> inputs = later.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (splits[i] == 0) continue;
    if (earlier.inputs[i].kind != inputs[i].kind) {
      throw InputError("column '{}' is categorical in only one of the initial model and the data", inputs[i].name);
    }
    inputs[i].categories.clear();
    std::ranges::set_union(earlier.inputs[i].categories, later.inputs[i].categories,
                           std::back_inserter(inputs[i].categories));
  }
  move_to_inputs(earlier, inputs);
  move_to_inputs(later, inputs);
  earlier.loss = later.loss;
  earlier.inputs = std::move(inputs);
  for (size_t k = 0; k < earlier.outputs(); ++k) earlier.base_scores[k] += later.base_scores[k];
  std::ranges::move(later.trees, std::back_inserter(earlier.trees));
  return earlier;
}

}  // namespace foldboost
