#include "model/forest_bytes.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace foldboost {
namespace {

constexpr size_t kCountBytes = sizeof(uint64_t);
constexpr size_t kLeastNodeBytes = 64;

void write_loss(ByteWriter& writer, const LossSettings& loss) {
  writer.put(loss.objective);
  for (const int value : {loss.num_class, loss.multi_error_top_k, loss.eval_at}) writer.put<int32_t>(value);
  for (const double value : {loss.sigmoid, loss.alpha, loss.poisson_max_delta_step, loss.tweedie_variance_power}) {
    writer.put(value);
  }
}

LossSettings read_loss(ByteReader& reader) {
  LossSettings loss;
  loss.objective = reader.get_enum(Objective::kCustom);
  for (int* value : {&loss.num_class, &loss.multi_error_top_k, &loss.eval_at}) *value = reader.get<int32_t>();
  for (double* value : {&loss.sigmoid, &loss.alpha, &loss.poisson_max_delta_step, &loss.tweedie_variance_power}) {
    *value = reader.get<double>();
  }
  return loss;
}

void write_input(ByteWriter& writer, const Input& input) {
  writer.put_text(input.name);
  writer.put(input.kind);
  if (input.kind == InputKind::kNumberCategory) writer.put_array(input.categories);
  if (input.kind == InputKind::kText) writer.put_texts(*input.words);
}

Input read_input(ByteReader& reader) {
  Input input;
  input.name = reader.get_text();
  input.kind = reader.get_enum(InputKind::kText);
  if (input.kind == InputKind::kNumberCategory) input.categories = reader.get_array<double>();
  if (input.kind == InputKind::kText) input.words = std::make_shared<const Dictionary>(reader.get_texts());
  return input;
}

void write_node(ByteWriter& writer, const Node& node) {
  for (const int32_t value : {node.input, node.left, node.right}) writer.put(value);
  writer.put(node.words);
  node.words != 0 ? writer.put(node.first_word) : writer.put(node.threshold);
  writer.put(node.default_left);
  writer.put(node.missing);
}

Node read_node(ByteReader& reader) {
  Node node;
  for (int32_t* value : {&node.input, &node.left, &node.right}) *value = reader.get<int32_t>();
  node.words = reader.get<uint32_t>();
  if (node.words != 0) {
    node.first_word = reader.get<uint32_t>();
  } else {
    node.threshold = reader.get<double>();
  }
  node.default_left = reader.get_bool();
  node.missing = reader.get_enum(MissingRule::kNan);
  return node;
}

void write_stats(ByteWriter& writer, const NodeStats& stats) {
  writer.put(stats.weight);
  writer.put(stats.count);
}

NodeStats read_stats(ByteReader& reader) { return {reader.get<double>(), reader.get<int64_t>()}; }

void write_tree(ByteWriter& writer, const Tree& tree) {
  writer.put_count(tree.nodes.size());
  for (size_t i = 0; i < tree.nodes.size(); ++i) {
    write_node(writer, tree.nodes[i]);
    writer.put(tree.node_gains[i]);
    writer.put(tree.node_values[i]);
    write_stats(writer, tree.node_stats[i]);
  }
  for (size_t i = 0; i <= tree.nodes.size(); ++i) {
    writer.put(tree.leaf_values[i]);
    write_stats(writer, tree.leaf_stats[i]);
  }
  writer.put_array(tree.category_words);
}

Tree read_tree(ByteReader& reader) {
  Tree tree;
  const size_t nodes = reader.get_count(kLeastNodeBytes);
  for (size_t i = 0; i < nodes; ++i) {
    tree.nodes.push_back(read_node(reader));
    tree.node_gains.push_back(reader.get<double>());
    tree.node_values.push_back(reader.get<double>());
    tree.node_stats.push_back(read_stats(reader));
  }
  for (size_t i = 0; i <= nodes; ++i) {
    tree.leaf_values.push_back(reader.get<double>());
    tree.leaf_stats.push_back(read_stats(reader));
  }
  tree.category_words = reader.get_array<uint32_t>();
  return tree;
}

template <class Values>
bool rises(const Values& values) {
  return std::ranges::adjacent_find(values, std::not_fn(std::less<>())) == values.end();
}

bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

/// With two children for each node, none of them shared, every leaf and every node but the root has one parent.
void check_shape(const Tree& tree) {
  const auto nodes = static_cast<int64_t>(tree.nodes.size());
  std::vector<bool> has_parent(2 * nodes + 1);
  for (int64_t i = 0; i < nodes; ++i) {
    for (const int64_t child : {tree.nodes[i].left, tree.nodes[i].right}) {
      require_intact(child < 0 ? ~child <= nodes : child > i && child < nodes, "a node's child is out of range");
      require_intact(!has_parent[nodes + 1 + child], "a node has two parents");
      has_parent[nodes + 1 + child] = true;
    }
  }
}

void check_tree(const Tree& tree, std::span<const Input> inputs) {
  check_shape(tree);
  require_intact(all_finite(tree.leaf_values), "a leaf's value is not finite");
  const auto is_negative = [](const NodeStats& stats) { return stats.count < 0; };
  require_intact(
      std::ranges::none_of(tree.leaf_stats, is_negative) && std::ranges::none_of(tree.node_stats, is_negative),
      "a count is negative");
  uint64_t words = 0;
  for (const Node& node : tree.nodes) {
    require_intact(static_cast<size_t>(node.input) < inputs.size(), "a node reads an input that is not there");
    require_intact((node.words == 0) == (inputs[node.input].kind == InputKind::kNumber),
                   "a split does not suit its input");
    require_intact(!is_missing(node.threshold), "a threshold is not a number");
    words += node.words;
    require_intact(std::max(words, uint64_t{node.first_word} + node.words) <= tree.category_words.size(),
                   "a split's categories are out of range");
  }
}

}  // namespace

void write_forest(ByteWriter& writer, const Forest& forest) {
  write_loss(writer, forest.loss);
  writer.put_array(forest.base_scores);
  writer.put_count(forest.inputs.size());
  for (const Input& input : forest.inputs) write_input(writer, input);
  writer.put_count(forest.trees.size());
  for (const Tree& tree : forest.trees) write_tree(writer, tree);
}

Forest read_forest(ByteReader& reader) {
  Forest forest;
  forest.loss = read_loss(reader);
  forest.base_scores = reader.get_array<double>();
  for (size_t left = reader.get_count(kCountBytes); left > 0; --left) forest.inputs.push_back(read_input(reader));
  for (size_t left = reader.get_count(kCountBytes); left > 0; --left) forest.trees.push_back(read_tree(reader));
  check_forest(forest);
  return forest;
}

void check_forest(const Forest& forest) {
  const LossSettings& loss = forest.loss;
  const bool may_have_classes = loss.objective == Objective::kMulticlass || loss.objective == Objective::kCustom;
  require_intact(loss.num_class == 1 || (loss.num_class > 1 && may_have_classes), "its classes do not suit its loss");
  require_intact(forest.outputs() == static_cast<size_t>(loss.num_class) && all_finite(forest.base_scores),
                 "its base scores do not suit its classes");
  require_intact(std::isfinite(loss.sigmoid) && loss.sigmoid > 0, "its sigmoid is not positive");
  require_intact(forest.trees.size() % forest.outputs() == 0, "its last round lacks some trees");
  for (const Input& input : forest.inputs) {
    require_intact(rises(input.categories) && (!input.words || rises(*input.words)), "categories are out of order");
  }
  for (const Tree& tree : forest.trees) check_tree(tree, forest.inputs);
}

}  // namespace foldboost
