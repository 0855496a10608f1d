#include "features/language/builder.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace foldboost::features {

NodeId Builder::add(Node node) {
  for (const NodeId argument : node.arguments) {
    node.labels = std::max(node.labels, (*this)[argument].labels);
    node.per_fold |= (*this)[argument].per_fold;
  }
  if (node.step == Step::kColumn && node.words.front() == graph_.roles.target) node.labels = Labels::kOwn;
  if (node.labels == Labels::kOwn && node.step == Step::kAggregate) node.labels = Labels::kOtherFolds;
  if (node.step == Step::kTrainingOnly) node.labels = Labels::kEarlierRows;  // Only what looks back reads it.
  node.per_fold |= node.step == Step::kTrainingOnly || node.scope != Scope::kAll;

  const auto [place, is_new] = known_.try_emplace(node, static_cast<NodeId>(graph_.nodes.size()));
  if (is_new) graph_.nodes.push_back(std::move(node));
  if (graph_.nodes.size() > kMostNodes) throw InputError("the feature program has more than {} steps", kMostNodes);
  return place->second;
}

NodeId Builder::number(long double value) {
  return std::isnan(value) ? add({.step = Step::kNothing}) : add({.step = Step::kNumber, .numbers = {value}});
}

NodeId Builder::row(Op op, NodeIds operands, Type type) {
  constexpr long double kExactInDouble = 0x1p53L;
  const auto is_plain_number = [&](NodeId id) {
    return (*this)[id].step == Step::kNumber && std::abs((*this)[id].numbers.front()) < kExactInDouble;
  };
  if (!std::ranges::all_of(operands, is_plain_number)) {
    return add({.step = Step::kRow, .type = type, .arguments = std::move(operands), .op = op});
  }
  std::array<double, 3> values{};
  std::ranges::transform(operands, values.begin(),
                         [&](NodeId id) { return static_cast<double>((*this)[id].numbers.front()); });
  return number(row_result(op, values[0], values[1], values[2]));
}

NodeId Builder::truth(NodeId value) {
  const Node& node = (*this)[value];
  return node.step == Step::kRow && is_test(node.op) ? value : row(Op::kUnequal, {value, number(0)});
}

NodeId Builder::key(const NodeIds& values) {
  NodeIds parts;
  for (const NodeId value : values) {
    for (const NodeId part : (*this)[value].type == Type::kKey ? (*this)[value].arguments : NodeIds{value}) {
      if (!std::ranges::contains(parts, part)) parts.push_back(part);
    }
  }
  if (parts.empty()) parts.push_back(number(0));
  return add({.step = Step::kKey, .type = Type::kKey, .arguments = std::move(parts)});
}

NodeId Builder::cells(NodeId value) {
  if ((*this)[value].type != Type::kKey) return value;
  return add({.step = Step::kKeyText, .type = Type::kText, .arguments = with_parts(value)});
}

NodeId Builder::seconds(NodeId value) {
  if ((*this)[value].type != Type::kText) return value;
  return add({.step = Step::kText, .arguments = {value}, .text_op = TextOp::kDate});
}

NodeIds Builder::with_parts(NodeId key) const {
  NodeIds ids = (*this)[key].arguments;
  ids.insert(ids.begin(), key);
  return ids;
}

std::optional<NodeId> Builder::column(std::string_view name) {
  const auto field = std::ranges::find(graph_.schema, name, &Field::name);
  if (field == graph_.schema.end()) return std::nullopt;
  return add({.step = Step::kColumn, .type = field->is_text ? Type::kText : Type::kNumber, .words = {field->name}});
}

std::optional<NodeId> Builder::time() {
  const auto raw = graph_.roles.time.empty() ? std::nullopt : column(graph_.roles.time);
  return raw ? std::optional(seconds(*raw)) : std::nullopt;
}

}  // namespace foldboost::features
