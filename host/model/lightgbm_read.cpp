#include <algorithm>
#include <bit>
#include <charconv>
#include <map>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "model/categories.hpp"
#include "model/forest_bytes.hpp"
#include "model/lightgbm.hpp"

namespace foldboost {
namespace {

constexpr size_t kMostCategoryWords = size_t{1} << 26;  // LightGBM's categories are below 2^31.

/// Removes the text up to the separator, and the separator, from `rest`, and returns that text.
std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view piece = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), piece.size() + 1));
  return piece;
}

void refuse_number(std::string_view key) { require_intact(false, fmt::format("{} has a bad number", key)); }

template <class T>
T number(std::string_view word, std::string_view key) {
  T value{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  if (error != std::errc() || end != word.end()) refuse_number(key);
  return value;
}

/// The key=value lines of the header or of one tree.
struct Section {
  std::map<std::string_view, std::string_view> lines;

  std::string_view text(std::string_view key) const {
    const auto found = lines.find(key);
    if (found == lines.end()) require_intact(false, fmt::format("it has no {}", key));
    return found->second;
  }

  std::string_view text_or(std::string_view key, std::string_view fallback) const {
    return lines.contains(key) ? text(key) : fallback;
  }

  template <class T>
  std::vector<T> numbers(std::string_view key, size_t count) const {
    std::vector<T> values;
    const std::string_view line = count == 0 ? "" : text(key);
    values.reserve(std::min(count, line.size()));
    for (const char* at = line.begin(); at != line.end();) {
      const auto [end, error] = std::from_chars(at, line.end(), values.emplace_back());
      if (error != std::errc() || (end != line.end() && *end != ' ')) refuse_number(key);
      at = end == line.end() ? end : end + 1;
    }
    if (values.size() != count) require_intact(false, fmt::format("{} has the wrong number of values", key));
    return values;
  }

  template <class T>
  std::vector<T> numbers_or_zeros(std::string_view key, size_t count) const {
    return text_or(key, "").empty() ? std::vector<T>(count) : numbers<T>(key, count);
  }

  uint32_t count(std::string_view key) const { return number<uint32_t>(text(key), key); }
};

/// The header, then the trees.
std::vector<Section> sections_of(std::string_view text) {
  std::vector<Section> sections;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (sections.empty() && line != "tree") break;
    if (line == "end of trees") return sections;
    if (sections.empty() || line.starts_with("Tree=")) sections.emplace_back();
    const std::string_view key = take_until(line, '=');
    sections.back().lines[key] = line;
  }
  if (sections.empty()) throw InputError("this is not a LightGBM text model: its first line is not 'tree'");
  throw InputError("the model is damaged: it ends before its last tree does");
}

[[noreturn]] void refuse(std::string_view feature) {
  constexpr size_t kLongestShown = 40;
  throw InputError("the model uses LightGBM's '{}', which foldboost does not support",
                   feature.substr(0, kLongestShown));
}

LossSettings loss_of(const Section& header) {
  if (header.lines.contains("average_output")) refuse("boosting=rf");
  std::string_view words = header.text_or("objective", "custom");
  const std::string_view name = take_until(words, ' ');
  const auto* known = std::ranges::find(kLightGbmObjectives, name, &LightGbmObjective::name);
  if (known == kLightGbmObjectives.end()) refuse(name);
  LossSettings loss{.objective = known->objective};
  loss.num_class = number<int>(header.text_or("num_tree_per_iteration", header.text("num_class")), "num_class");
  while (!words.empty()) {
    std::string_view value = take_until(words, ' ');
    const std::string_view key = take_until(value, ':');
    if (key == "sqrt") refuse("reg_sqrt");
    if (key == "sigmoid") loss.sigmoid = number<double>(value, key);
  }
  return loss;
}

std::vector<Input> inputs_of(const Section& header) {
  std::vector<Input> inputs;
  for (std::string_view names = header.text("feature_names"); !names.empty();) {
    inputs.push_back({.name = std::string(take_until(names, ' '))});
  }
  require_intact(inputs.size() == size_t{header.count("max_feature_idx")} + 1, "it has the wrong number of names");
  return inputs;
}

std::vector<NodeStats> stats_of(const Section& section, const std::string& prefix, size_t count) {
  const auto weights = section.numbers_or_zeros<double>(prefix + "_weight", count);
  const auto counts = section.numbers_or_zeros<int64_t>(prefix + "_count", count);
  std::vector<NodeStats> stats(count);
  for (size_t i = 0; i < count; ++i) stats[i] = {weights[i], counts[i]};
  return stats;
}

/// A categorical node's threshold is the number of its set, and each set belongs to one node.
void attach_sets(const Section& section, std::span<const uint8_t> types, Tree& tree) {
  const size_t sets = section.count("num_cat");
  const auto bounds = section.numbers<uint32_t>("cat_boundaries", sets == 0 ? 0 : sets + 1);
  tree.category_words = section.numbers<uint32_t>("cat_threshold", sets == 0 ? 0 : bounds.back());
  require_intact(std::ranges::is_sorted(bounds), "cat_boundaries is out of order");
  std::vector<bool> is_used(sets);
  for (size_t i = 0; i < types.size(); ++i) {
    if ((types[i] & kCategoricalBit) == 0) continue;
    Node& node = tree.nodes[i];
    require_intact(node.threshold >= 0 && node.threshold < static_cast<double>(sets), "a split has no categories");
    const auto set = static_cast<size_t>(std::exchange(node.threshold, 0));
    node.first_word = bounds[set];
    node.words = bounds[set + 1] - bounds[set];
    require_intact(!is_used[set] && node.words > 0 && node.words <= kMostCategoryWords, "a split has bad categories");
    is_used[set] = true;
  }
}

Tree tree_of(const Section& section) {
  if (section.text_or("is_linear", "0") != "0") refuse("linear_tree");
  Tree tree;
  tree.leaf_values = section.numbers<double>("leaf_value", section.count("num_leaves"));
  require_intact(!tree.leaf_values.empty(), "a tree has no leaves");
  const size_t nodes = tree.leaf_values.size() - 1;
  const auto inputs = section.numbers<int32_t>("split_feature", nodes);
  const auto thresholds = section.numbers<double>("threshold", nodes);
  const auto lefts = section.numbers<int32_t>("left_child", nodes);
  const auto rights = section.numbers<int32_t>("right_child", nodes);
  const auto types = section.numbers_or_zeros<uint8_t>("decision_type", nodes);
  tree.nodes.reserve(nodes);
  for (size_t i = 0; i < nodes; ++i) {
    const auto missing = static_cast<MissingRule>(types[i] >> kMissingRuleShift);
    require_intact(missing <= MissingRule::kNan, "a decision_type is unknown");
    tree.nodes.push_back({.threshold = thresholds[i],
                          .input = inputs[i],
                          .left = lefts[i],
                          .right = rights[i],
                          .default_left = (types[i] & kDefaultLeftBit) != 0,
                          .missing = missing});
  }
  attach_sets(section, types, tree);
  tree.node_gains = section.numbers_or_zeros<double>("split_gain", nodes);
  tree.node_values = section.numbers_or_zeros<double>("internal_value", nodes);
  tree.node_stats = stats_of(section, "internal", nodes);
  tree.leaf_stats = stats_of(section, "leaf", nodes + 1);
  return tree;
}

/// Part of a set, and the number of members in the parts before it.
struct Word {
  uint32_t bits;
  uint32_t earlier;
};

/// The file's sets hold LightGBM's codes. Ours hold indices into the list of the codes that any split names.
void index_categories(Forest& forest) {
  std::map<int32_t, std::vector<uint32_t>> words_of_input;
  for (const Tree& tree : forest.trees) {
    for (const Node& node : tree.nodes) {
      if (node.words == 0) continue;
      std::vector<uint32_t>& words = words_of_input[node.input];
      words.resize(std::max<size_t>(words.size(), node.words));
      for (uint32_t i = 0; i < node.words; ++i) words[i] |= tree.category_words[node.first_word + i];
    }
  }
  std::vector<std::vector<Word>> ranked(forest.inputs.size());
  for (const auto& [input, words] : words_of_input) {
    const std::vector<uint32_t> used = set_bits(words);
    require_intact(static_cast<size_t>(input) < forest.inputs.size(), "a node reads an input that is not there");
    forest.inputs[input].kind = InputKind::kNumberCategory;
    forest.inputs[input].categories.assign(used.begin(), used.end());
    uint32_t earlier = 0;
    for (const uint32_t bits : words)
      ranked[input].push_back({bits, std::exchange(earlier, earlier + std::popcount(bits))});
  }
  parallel_for(forest.trees.size(), [&](size_t t) {
    renumber_categories(forest.trees[t], [&](int32_t input, uint32_t code) {
      const Word word = ranked[input][code / 32];
      return word.earlier + std::popcount(word.bits & ((1U << code % 32) - 1));
    });
  });
}

}  // namespace

Forest from_lightgbm(std::string_view text) {
  const std::vector<Section> sections = sections_of(text);
  Forest forest{.loss = loss_of(sections.front()), .inputs = inputs_of(sections.front())};
  forest.trees.resize(sections.size() - 1);
  require_intact(static_cast<size_t>(forest.loss.num_class) <= forest.trees.size(), "it lacks a tree for each class");
  forest.base_scores.resize(forest.loss.num_class);
  parallel_for(forest.trees.size(), [&](size_t t) { forest.trees[t] = tree_of(sections[t + 1]); });
  index_categories(forest);
  check_forest(forest);
  return forest;
}

}  // namespace foldboost
