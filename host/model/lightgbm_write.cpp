#include <fmt/compile.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/parallel.hpp"
#include "model/categories.hpp"
#include "model/lightgbm.hpp"

namespace foldboost {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json, int indent) { return json.dump(indent, ' ', false, Json::error_handler_t::replace); }

bool is_forbidden(char letter) {
  return static_cast<unsigned char>(letter) <= ' ' || std::string_view(R"(",:[]{})").contains(letter);
}

/// Names that LightGBM allows stay as they are. The others get underscores, and a number if that makes them clash.
std::vector<std::string> allowed_names(std::span<const Input> inputs) {
  std::vector<std::string> names(inputs.size());
  std::ranges::transform(inputs, names.begin(), &Input::name);
  std::set<std::string> taken;
  for (std::string& name : names) {
    if (!name.empty() && std::ranges::none_of(name, is_forbidden)) continue;
    if (taken.insert("").second) taken.insert(names.begin(), names.end());
    std::ranges::replace_if(name, is_forbidden, '_');
    const std::string stem = name;
    for (int number = 2; !taken.insert(name).second; ++number) name = fmt::format("{}_{}", stem, number);
  }
  return names;
}

/// What the exported model calls each of an input's categories.
struct Codes {
  std::vector<uint32_t> of_index;
  Json list;  // Null unless the input is coded.
};

Codes codes_of(const Input& input, uint32_t code_limit) {
  if (input.kind == InputKind::kText) return {all_rows(input.words->size()), Json(*input.words)};
  const auto is_code = [&](double value) { return value >= 0 && value < code_limit && value == std::floor(value); };
  if (std::ranges::all_of(input.categories, is_code)) return {{input.categories.begin(), input.categories.end()}, {}};
  return {all_rows(input.categories.size()), Json(input.categories)};
}

template <class Items, class Field = std::identity>
void put_line(std::string& text, std::string_view key, const Items& items, Field field = {}) {
  fmt::memory_buffer line;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) line.push_back(' ');
    fmt::format_to(fmt::appender(line), FMT_COMPILE("{}"), std::invoke(field, items[i]));
  }
  text.append(key).append("=").append(line.data(), line.size()).append("\n");
}

int decision_type(const Node& node) {
  if (node.words != 0) return kCategoricalBit | static_cast<int>(MissingRule::kNan) << kMissingRuleShift;
  return (node.default_left ? kDefaultLeftBit : 0) | static_cast<int>(node.missing) << kMissingRuleShift;
}

std::string tree_text(Tree tree, double bias, std::span<const Codes> codes) {
  renumber_categories(tree, [&](int32_t input, uint32_t index) {
    return index < codes[input].of_index.size() ? codes[input].of_index[index] : kMissing;
  });
  std::vector<uint32_t> boundaries{0};
  for (Node& node : tree.nodes) {
    if (node.words == 0) continue;
    node.threshold = static_cast<double>(boundaries.size() - 1);
    boundaries.push_back(node.first_word + node.words);
  }
  const auto biased = [bias](double value) { return value + bias; };

  std::string text = fmt::format("num_leaves={}\nnum_cat={}\n", tree.leaf_values.size(), boundaries.size() - 1);
  put_line(text, "split_feature", tree.nodes, &Node::input);
  put_line(text, "split_gain", tree.node_gains);
  put_line(text, "threshold", tree.nodes, &Node::threshold);
  put_line(text, "decision_type", tree.nodes, decision_type);
  put_line(text, "left_child", tree.nodes, &Node::left);
  put_line(text, "right_child", tree.nodes, &Node::right);
  put_line(text, "leaf_value", tree.leaf_values, biased);
  put_line(text, "leaf_weight", tree.leaf_stats, &NodeStats::weight);
  put_line(text, "leaf_count", tree.leaf_stats, &NodeStats::count);
  put_line(text, "internal_value", tree.node_values, biased);
  put_line(text, "internal_weight", tree.node_stats, &NodeStats::weight);
  put_line(text, "internal_count", tree.node_stats, &NodeStats::count);
  if (boundaries.size() > 1) {
    put_line(text, "cat_boundaries", boundaries);
    put_line(text, "cat_threshold", tree.category_words);
  }
  return std::move(text) + "is_linear=0\nshrinkage=1\n\n\n";
}

/// The format has no base scores: they go into the first round's leaves, so there has to be a first round.
std::vector<std::string> tree_blocks(const Forest& forest, std::span<const Codes> codes) {
  const Tree stump{.leaf_values = {0}, .leaf_stats = {{}}};
  std::vector<std::string> blocks(std::max(forest.trees.size(), forest.outputs()));
  parallel_for(blocks.size(), [&](size_t t) {
    const double bias = t < forest.outputs() ? forest.base_scores[t] : 0;
    blocks[t] = fmt::format("Tree={}\n", t) + tree_text(forest.trees.empty() ? stump : forest.trees[t], bias, codes);
  });
  return blocks;
}

std::string_view name_of(Objective objective) {
  return std::ranges::find(kLightGbmObjectives, objective, &LightGbmObjective::objective)->name;
}

std::string objective_line(const LossSettings& loss) {
  if (loss.objective == Objective::kCustom) return "";
  if (loss.objective == Objective::kMulticlass)
    return fmt::format("objective=multiclass num_class:{}\n", loss.num_class);
  if (loss.objective == Objective::kBinary || (loss.objective == Objective::kCrossEntropy && loss.sigmoid != 1)) {
    return fmt::format("objective=binary sigmoid:{}\n", loss.sigmoid);
  }
  return fmt::format("objective={}\n", name_of(loss.objective));
}

}  // namespace

std::string to_lightgbm(const Forest& forest, uint32_t code_limit) {
  const std::vector<std::string> names = allowed_names(forest.inputs);
  std::vector<Codes> codes;
  codes.reserve(names.size());
  std::vector<std::string> infos;
  Json lists;
  for (size_t i = 0; i < names.size(); ++i) {
    const Input& input = forest.inputs[i];
    const Codes& code = codes.emplace_back(codes_of(input, code_limit));
    infos.emplace_back(input.kind == InputKind::kNumber ? "[-inf:inf]" : "-1");
    for (const uint32_t number : code.of_index) infos.back() += fmt::format(":{}", number);
    if (!code.list.is_null()) lists.push_back(code.list);
  }

  std::string text = fmt::format(
      "tree\nversion=v4\nnum_class={0}\nnum_tree_per_iteration={0}\nlabel_index=0\nmax_feature_idx={1}\n{2}",
      forest.outputs(), static_cast<int64_t>(names.size()) - 1, objective_line(forest.loss));
  put_line(text, "feature_names", names);
  put_line(text, "feature_infos", infos);
  std::vector<std::string> blocks = tree_blocks(forest, codes);
  put_line(text, "tree_sizes", blocks, [](const std::string& block) { return block.size(); });
  text += '\n';
  // The shap package reads the objective from these parameters, and assumes regression without them.
  blocks.push_back(fmt::format(
      "end of trees\n\nparameters:\n[objective: {}]\n[num_class: {}]\n\nend of parameters\n\npandas_categorical:{}\n",
      name_of(forest.loss.objective), forest.outputs(), dump(lists, -1)));
  size_t size = text.size();
  for (const std::string& block : blocks) size += block.size();
  text.reserve(size);
  for (const std::string& block : blocks) text += block;
  return text;
}

std::string lightgbm_maps(const Forest& forest, uint32_t code_limit) {
  const std::vector<std::string> names = allowed_names(forest.inputs);
  Json maps{{"inputs", Json::array()}, {"names", Json::object()}, {"categories", Json::object()}};
  for (size_t i = 0; i < names.size(); ++i) {
    const Input& input = forest.inputs[i];
    maps["inputs"].push_back(input.name);
    if (names[i] != input.name) maps["names"][input.name] = names[i];
    if (Json list = codes_of(input, code_limit).list; !list.is_null()) maps["categories"][input.name] = std::move(list);
  }
  return dump(maps, 2) + "\n";
}

}  // namespace foldboost
