#include "features/evaluator.hpp"

#include <algorithm>

#include "features/columns.hpp"
#include "features/language/text.hpp"

namespace foldboost::features {

Evaluator::Evaluator(const Graph& graph, Compute& compute, const Table& table, Mode mode)
    : graph_(&graph), compute_(&compute), table_(&table), mode_(mode), values_(graph.nodes.size()) {}

void Evaluator::set_fold(const Fold& fold) {
  std::vector<int32_t> cells(table_->rows(), missing_cell<int32_t>());
  for (size_t i = 0; i < fold.train.size(); ++i) cells.at(fold.train[i]) = fold.inner.empty() ? 0 : fold.inner[i];
  const Column folds = compute_->upload(make_column("", std::move(cells)));
  trains_on_all_ = fold.train.size() == table_->rows();
  training_ = row(Op::kEqual, {folds, folds});
  const int32_t last = fold.inner.empty() ? -1 : std::ranges::max(fold.inner);
  for (int32_t inner = 0; inner <= last; ++inner) {
    inner_members_.push_back(row(Op::kEqual, {folds, number(inner)}));
    inner_seen_.push_back(row(fold.inner_in_time_order ? Op::kLess : Op::kUnequal, {folds, number(inner)}));
  }
}

void Evaluator::set_tables(const Tables& tables) { tables_.insert(tables.begin(), tables.end()); }

void Evaluator::run(std::span<const NodeId> targets) {
  std::vector<uint32_t> uses(values_.size());
  for (const NodeId id : targets) ++uses[id];
  NodeIds steps;
  for (auto id = static_cast<NodeId>(values_.size()); id-- > 0;) {
    if (values_[id]) {
      ++uses[id];
    } else if (uses[id] > 0) {
      steps.push_back(id);
      for (const NodeId argument : graph_->needs(id, mode_)) ++uses[argument];
    }
  }
  std::ranges::reverse(steps);
  for (const NodeId id : steps) {
    values_[id] = evaluate(id);
    for (const NodeId argument : graph_->needs(id, mode_)) {
      if (--uses[argument] == 0) values_[argument].reset();
    }
  }
}

std::vector<Column> Evaluator::outputs() const {
  std::vector<Column> result = columns(graph_->output_nodes);
  for (size_t i = 0; i < result.size(); ++i) {
    Column& column = result[i];
    if (column.view.stride == 0) column = compute_->gather(column, number(0));
    column.name = graph_->outputs[i].name;
  }
  return result;
}

Tables Evaluator::tables(std::span<const NodeId> aggregates) const {
  const auto stored = [&](const Column& cells, const Column& indices) {
    return without_unused_words(compute_->download(compute_->gather(cells, indices)));
  };
  Tables result;
  std::map<NodeId, Occupied> kept;
  for (const NodeId id : aggregates) {
    const NodeId seen = graph_->nodes[id].arguments.front();
    if (!kept.contains(seen)) {
      kept[seen] = occupied(*compute_, (*this)[seen].groups);
      for (const Column& part : (*this)[seen].table) result[seen].push_back(stored(part, kept[seen].rows));
    }
    result[id] = {stored((*this)[id].table.front(), kept[seen].groups)};
  }
  return result;
}

std::vector<Column> Evaluator::columns(std::span<const NodeId> ids) const {
  std::vector<Column> result;
  for (const NodeId id : ids) result.push_back((*this)[id].column);
  return result;
}

Column Evaluator::row(Op op, std::initializer_list<Column> operands) const { return compute_->map_rows(op, operands); }

Column Evaluator::number(long double value) const {
  constexpr long double kWholeLimit = 0x1p63L;
  if (value == std::floor(value) && std::abs(value) < kWholeLimit) {
    if (std::abs(value) <= INT8_MAX) return compute_->repeat(static_cast<int8_t>(value), table_->rows());
    return compute_->repeat(static_cast<int64_t>(value), table_->rows());
  }
  return compute_->repeat(static_cast<double>(value), table_->rows());
}

Column Evaluator::row_result(const Node& node) const {
  std::vector<Column> operands = columns(node.arguments);
  const auto dictionary = share_dictionary(*compute_, operands);
  Column result = compute_->map_rows(node.op, operands);
  if (node.type == Type::kText) result.dictionary = dictionary;
  return result;
}

Value Evaluator::seen(const Node& node) const {
  const Groups& all = (*this)[node.arguments.front()].groups;
  Value value{.table = columns(std::span(node.arguments).subspan(1))};
  const bool is_pairs = value.table.empty();  // Only tallies read those, and need no schedule.
  const auto ready = [&](const Groups& groups) { return is_pairs ? groups : compute_->scheduled(groups); };
  value.groups = ready(node.scope == Scope::kAll || trains_on_all_ ? all : compute_->subset(all, training_));
  if (node.scope != Scope::kInnerFolds) return value;
  for (const Column& mask : inner_seen_) value.inner.push_back(ready(compute_->subset(value.groups, mask)));
  return value;
}

Value Evaluator::aggregate(const Node& node) const {
  const Value& seen = (*this)[node.arguments[0]];
  const Column& values = (*this)[node.arguments[1]].column;
  const Value& pairs = is_tally(node.statistic) ? (*this)[node.arguments[2]] : seen;
  const auto per_group = [&](const Groups& groups, const Groups& pair_groups) {
    return is_tally(node.statistic) ? compute_->tally(node.statistic, groups, pair_groups, values)
                                    : compute_->aggregate(node.statistic, groups, values);
  };
  const Column ids = compute_->as_column(seen.groups.ids);
  Value value{.table = {per_group(seen.groups, pairs.groups)}};
  value.column = compute_->gather(value.table.front(), ids);
  for (size_t fold = 0; fold < seen.inner.size(); ++fold) {
    const Column nested = compute_->gather(per_group(seen.inner[fold], pairs.inner[fold]), ids);
    value.column = row(Op::kIf, {inner_members_[fold], nested, value.column});
  }
  if (node.type == Type::kText) value.column.dictionary = value.table.front().dictionary = values.dictionary;
  return value;
}

Column Evaluator::past(const Node& node) const {
  const Groups& timeline = (*this)[node.arguments[0]].groups;
  const Windows& windows = (*this)[node.arguments[1]].windows;
  const Column& values = (*this)[node.arguments[2]].column;
  const Groups& finer = (*this)[node.arguments[3]].groups;
  Column result = is_tally(node.statistic)
                      ? compute_->past_tally(node.statistic, timeline, finer, windows, values)
                      : compute_->past(node.statistic, finer, windows, node.arguments[3] != node.arguments[0], values);
  if (node.type == Type::kText) result.dictionary = values.dictionary;
  return result;
}

Column Evaluator::period_rows(const Node& node) const {
  const Groups& timeline = (*this)[node.arguments[0]].groups;
  const Column rows = occupied(*compute_, timeline).rows;
  std::vector<Column> wanted = columns(std::span(node.arguments).subspan(3));
  std::vector<Column> keys;
  keys.reserve(wanted.size());
  for (const Column& part : wanted) keys.push_back(compute_->gather(part, rows));
  wanted.back() = (*this)[node.arguments[2]].column;
  return compute_->latest_in(timeline, compute_->find(keys, wanted), (*this)[node.arguments[1]].column,
                             static_cast<double>(node.numbers.front()));
}

/// For a kSeen node, each row's place in the stored table; for a kAggregate node, the value there.
Column Evaluator::look_up(NodeId id) const {
  const Node& node = graph_->nodes[id];
  std::vector<Column> stored;
  for (const Column& column : tables_.at(id)) stored.push_back(compute_->upload(column));
  std::vector<Column> given = columns(graph_->needs(id, mode_));
  if (node.step == Step::kAggregate)
    return compute_->gather(stored.front(), given.front(), zero_if_empty(node.statistic));
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i].is_text()) given[i] = translate(*compute_, given[i], stored[i].dictionary);
  }
  return compute_->find(stored, given);
}

Value Evaluator::evaluate(NodeId id) const {
  const Node& node = graph_->nodes[id];
  const auto argument = [&](size_t i) -> const Value& { return (*this)[node.arguments[i]]; };
  const auto constant = [&](size_t i) { return static_cast<double>(node.numbers[i]); };
  switch (node.step) {
    case Step::kColumn:
      return {compute_->upload(of_kind(*table_, {node.words.front(), node.type == Type::kText}))};
    case Step::kNumber:
      return {number(node.numbers.front())};
    case Step::kWord: {
      Column column = number(0);
      column.dictionary = std::make_shared<const Dictionary>(node.words);
      return {column};
    }
    case Step::kNothing:
      return {compute_->repeat(missing_cell<int8_t>(), table_->rows())};
    case Step::kRow:
      return {row_result(node)};
    case Step::kAcross:
      return {compute_->across(node.statistic, columns(node.arguments))};
    case Step::kText:
      return {compute_->gather(compute_->upload(map_words(node, *argument(0).column.dictionary)), argument(0).column)};
    case Step::kKey: {
      const Groups groups = compute_->group(columns(node.arguments));
      return {compute_->as_column(groups.ids), groups};
    }
    case Step::kKeyText:
      return {spell_key(*compute_, argument(0).groups, columns(std::span(node.arguments).subspan(1)))};
    case Step::kSeen:
      return mode_ == Mode::kFit ? seen(node) : Value{look_up(id)};
    case Step::kAggregate:
      return mode_ == Mode::kFit ? aggregate(node) : Value{look_up(id)};
    case Step::kTrainingOnly: {
      Column column =
          row(Op::kIf, {training_, argument(0).column, compute_->repeat(missing_cell<int8_t>(), table_->rows())});
      column.dictionary = argument(0).column.dictionary;
      return {column};
    }
    case Step::kTimeline:
      return {.groups = compute_->timeline(argument(0).groups, argument(1).column)};
    case Step::kWindows:
      return {.windows = compute_->windows(argument(0).groups, argument(1).column, {constant(0), constant(1)})};
    case Step::kBlocks:
      return {.groups = compute_->blocks(argument(0).groups, argument(1).column, constant(0))};
    case Step::kPast:
      return {past(node)};
    case Step::kRowsBack:
      return {compute_->rows_back(argument(0).groups, argument(1).windows, static_cast<uint32_t>(constant(0)))};
    case Step::kPeriodRows:
      return {period_rows(node)};
    default:
      return {compute_->gather(argument(0).column, argument(1).column)};
  }
}

}  // namespace foldboost::features
