#include <algorithm>
#include <stdexcept>

#include "base/error.hpp"
#include "features/columns.hpp"
#include "features/state.hpp"

namespace foldboost::features {
namespace {

/// The outputs, and with `stored` aggregates, what Evaluator::tables() reads.
NodeIds targets_of(const Graph& graph, std::span<const NodeId> stored) {
  NodeIds targets = graph.output_nodes;
  for (const NodeId id : stored) targets.insert(targets.end(), {id, graph.nodes[id].arguments.front()});
  return targets;
}

}  // namespace

NodeIds shared_by_folds(const Graph& graph, NodeIds targets, Mode mode) {
  std::vector<bool> needed(graph.nodes.size());
  for (const NodeId id : std::exchange(targets, {})) needed[id] = true;
  for (auto id = static_cast<NodeId>(needed.size()); id-- > 0;) {
    if (!needed[id]) continue;
    if (!graph.nodes[id].per_fold) {
      targets.push_back(id);
    } else if (mode == Mode::kFit || !graph.nodes[id].looks_back()) {  // Applying runs those over the history.
      for (const NodeId argument : graph.needs(id, mode)) needed[argument] = true;
    }
  }
  return targets;
}

Needs needs_of(const Graph& graph) {
  Needs needs;
  for (const NodeId id : graph.closure(graph.output_nodes, Mode::kApply)) {
    const Node& node = graph.nodes[id];
    if (node.step == Step::kAggregate) (node.per_fold ? needs.fold_aggregates : needs.shared_aggregates).push_back(id);
    if (node.looks_back()) needs.looking_back.push_back(id);
    needs.past_labels |= node.step == Step::kTrainingOnly;
  }
  needs.history = graph.columns_among(graph.closure(needs.looking_back, Mode::kApply));
  return needs;
}

struct Engine::Work {
  Program program;
  Table table;
  std::shared_ptr<Compute> compute;
  const Graph& graph = program.graph();
  Needs needs = needs_of(graph);
  NodeIds shared_nodes = shared_by_folds(graph, targets_of(graph, needs.shared_aggregates), Mode::kFit);
  Evaluator shared{graph, *compute, table, Mode::kFit};
};

Engine::Engine(Program program, Table table, std::shared_ptr<Compute> compute)
    : work_(new Work{std::move(program), std::move(table), std::move(compute)}) {}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

Column Engine::column(std::string_view name) {
  const Graph& graph = work_->graph;
  const auto found = graph.definitions.find(name);
  if (found == graph.definitions.end()) {
    throw InputError("there is no feature '{}'{}", name, suggestion(name, work_->program.names()));
  }
  if (graph.nodes[found->second].per_fold) {
    throw InputError(
        "folds cannot be made from '{}', which is itself fitted in each fold; give its aggregates scope=all", name);
  }
  NodeIds targets = work_->shared_nodes;
  targets.push_back(found->second);
  work_->shared.run(targets);
  Column column = work_->shared[found->second].column;
  if (column.view.stride == 0) column = work_->compute->gather(column, work_->compute->repeat(0, column.rows));
  column.name = name;
  return work_->compute->download(column);
}

FoldFeatures Engine::fit(const Fold& fold, bool keep_state) {
  const Needs& needs = work_->needs;
  const bool nested =
      fold.inner.size() == fold.train.size() && std::ranges::all_of(fold.inner, [](int32_t f) { return f >= 0; });
  if (!nested && (!fold.inner.empty() || work_->program.needs_inner_folds())) {
    throw std::invalid_argument("each training row needs an inner fold");
  }
  if (!fold.known_from.empty() && !std::ranges::equal(fold.inner, fold.known_from, std::less())) {
    throw std::invalid_argument("only later inner folds may see a training row");
  }
  work_->shared.run(work_->shared_nodes);
  Evaluator evaluator = work_->shared;
  evaluator.set_fold(fold);
  evaluator.run(targets_of(work_->graph, keep_state ? needs.fold_aggregates : NodeIds{}));
  if (!keep_state) return {evaluator.outputs()};
  FoldState state{evaluator.tables(needs.fold_aggregates), needs.past_labels ? fold.train : Rows{}};
  std::ranges::sort(state.train);
  return {evaluator.outputs(), std::make_shared<const FoldState>(std::move(state))};
}

Fitted Engine::fitted(std::span<const std::shared_ptr<const FoldState>> folds, std::span<const std::string> identity) {
  const Table& table = work_->table;
  const Needs& needs = work_->needs;
  History history;
  if (!needs.history.empty()) {
    for (const Field& field : needs.history)
      history.table.columns.push_back(without_unused_words(table.at(field.name)));
    std::vector<std::string> names(identity.begin(), identity.end());
    for (const Field& field : needs.history) {
      // With no identity, or no time to go with it, only the columns themselves tell rows apart.
      const Roles& roles = work_->graph.roles;
      const bool tells = field.name == roles.time || identity.empty() || roles.time.empty();
      if (tells && field.name != roles.target) names.push_back(field.name);
    }
    for (const std::string& name : names) history.identity.push_back({name, table.at(name).is_text()});
    history.marks = marks_of(table, history.identity);
  }
  work_->shared.run(work_->shared_nodes);
  return Fitted(std::make_shared<const Fitted::State>(Fitted::State{work_->program,
                                                                    work_->shared.tables(needs.shared_aggregates),
                                                                    std::move(history),
                                                                    {folds.begin(), folds.end()}}));
}

}  // namespace foldboost::features
