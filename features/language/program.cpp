#include <algorithm>

#include "features/language/compiler.hpp"

namespace foldboost::features {

std::span<const NodeId> Graph::needs(NodeId id, Mode mode) const {
  const Node& node = nodes[id];
  const std::span<const NodeId> all = node.arguments;
  if (mode == Mode::kApply && node.step == Step::kAggregate) return all.first(1);
  return mode == Mode::kApply && node.step == Step::kSeen ? all.subspan(1) : all;
}

NodeIds Graph::closure(std::span<const NodeId> targets, Mode mode) const {
  std::vector<bool> needed(nodes.size());
  for (const NodeId id : targets) needed[id] = true;
  NodeIds ids;
  for (auto id = static_cast<NodeId>(nodes.size()); id-- > 0;) {
    if (!needed[id]) continue;
    ids.push_back(id);
    for (const NodeId argument : needs(id, mode)) needed[argument] = true;
  }
  std::ranges::reverse(ids);
  return ids;
}

std::vector<Field> Graph::columns_among(std::span<const NodeId> ids) const {
  std::vector<Field> fields;
  for (const NodeId id : ids) {
    if (nodes[id].step == Step::kColumn) fields.push_back({nodes[id].words.front(), nodes[id].type == Type::kText});
  }
  return fields;
}

Program::Program(std::string_view text, const Table& table, const Roles& roles, std::string_view source) {
  auto graph = std::make_shared<Graph>(Graph{std::string(text), roles});
  for (const Column& column : table.columns) graph->schema.push_back({column.name, column.is_text()});
  compile(*graph, source);
  graph->inputs = graph->columns_among(graph->closure(graph->output_nodes, Mode::kApply));
  std::erase_if(graph->inputs, [&](const Field& field) { return field.name == roles.target; });
  graph_ = std::move(graph);
}

const std::vector<Field>& Program::outputs() const { return graph_->outputs; }
const std::vector<Field>& Program::inputs() const { return graph_->inputs; }

std::vector<Field> Program::reads() const {
  NodeIds defined;
  for (const auto& [name, id] : graph_->definitions) defined.push_back(id);
  return graph_->columns_among(graph_->closure(defined, Mode::kFit));
}

std::vector<std::string> Program::names() const {
  std::vector<std::string> names;
  for (const auto& [name, id] : graph_->definitions) names.push_back(name);
  return names;
}

bool Program::needs_inner_folds() const {
  return std::ranges::any_of(graph_->closure(graph_->output_nodes, Mode::kFit),
                             [&](NodeId id) { return graph_->nodes[id].scope == Scope::kInnerFolds; });
}

}  // namespace foldboost::features
