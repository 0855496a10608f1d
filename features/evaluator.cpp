#include "features/evaluator.hpp"

#include <algorithm>

#include "features/columns.hpp"
#include "features/language/text.hpp"

namespace foldboost::features {
namespace {

/// One cell of each entry in a table.
Column member_of(Column table, size_t member, size_t members) {
  table.rows /= members;
  table.view.data = table.view.visit([member](const auto* cells) -> const void* { return cells + member; });
  table.view.stride = static_cast<int64_t>(members);
  return table;
}

}  // namespace

Evaluator::Evaluator(const Graph& graph, Compute& compute, const Table& table, Mode mode)
    : graph_(&graph), compute_(&compute), table_(&table), mode_(mode), values_(graph.nodes.size()) {}

void Evaluator::set_fold(const Fold& fold) {
  const auto counted_from_1 = [&](const std::vector<int32_t>& folds) {
    std::vector<int32_t> cells(table_->rows());
    for (size_t i = 0; i < fold.train.size(); ++i) cells.at(fold.train[i]) = folds.empty() ? 1 : folds[i] + 1;
    return compute_->upload(make_column("", std::move(cells)));
  };
  inner_fold_ = counted_from_1(fold.inner);
  trains_on_all_ = fold.train.size() == table_->rows();
  training_ = row(Op::kUnequal, {inner_fold_, number(0)});
  const bool in_time_order = !fold.known_from.empty();
  const Column folds = in_time_order ? counted_from_1(fold.known_from) : inner_fold_;
  const int32_t count = fold.inner.empty() ? 0 : std::ranges::max(fold.inner) + 1;
  for (int32_t inner = 1; inner <= count; ++inner)
    inner_seen_.push_back(row(in_time_order ? Op::kAtMost : Op::kUnequal, {folds, number(inner)}));
}

void Evaluator::set_tables(const Tables& tables) { tables_.insert(tables.begin(), tables.end()); }

void Evaluator::run(std::span<const NodeId> targets) {
  std::vector<size_t> uses(values_.size());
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
  for (const Task& task : tasks_for(steps)) {
    perform(task);
    for (const NodeId argument : graph_->needs(task.front(), mode_)) {
      uses[argument] -= task.size();
      if (uses[argument] == 0) values_[argument].reset();
    }
  }
}

bool Evaluator::has_family(NodeId id) const {
  const Step step = graph_->nodes[id].step;
  return step == Step::kPast || (step == Step::kAggregate && mode_ == Mode::kFit);
}

std::vector<Statistic> Evaluator::statistics_of(const Task& task) const {
  std::vector<Statistic> statistics;
  for (const NodeId id : task) statistics.push_back(graph_->nodes[id].statistic);
  return statistics;
}

/// A family runs in the place of its first member.
std::vector<Evaluator::Task> Evaluator::tasks_for(std::span<const NodeId> steps) const {
  std::vector<Task> tasks;
  std::map<std::pair<NodeIds, Statistic>, size_t> families;
  for (const NodeId id : steps) {
    const Node& node = graph_->nodes[id];
    size_t task = tasks.size();
    if (has_family(id)) task = families.try_emplace({node.arguments, family_of(node.statistic)}, task).first->second;
    tasks.resize(std::max(tasks.size(), task + 1));
    tasks[task].push_back(id);
  }
  return tasks;
}

void Evaluator::perform(const Task& task) {
  if (!has_family(task.front())) {
    values_[task.front()] = evaluate(task.front());
  } else if (graph_->nodes[task.front()].step == Step::kPast) {
    past(task);
  } else {
    aggregate(task);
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
  std::map<NodeId, Column> places;
  for (const NodeId id : aggregates) {
    const NodeId seen = graph_->nodes[id].arguments.front();
    if (!places.contains(seen)) {
      const Column rows = first_rows(*compute_, (*this)[seen].groups);
      places[seen] = compute_->gather(compute_->as_column((*this)[seen].groups.places), rows);
      for (const Column& part : (*this)[seen].table) result[seen].push_back(stored(part, rows));
    }
    result[id] = {stored((*this)[id].table.front(), places[seen])};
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

Column Evaluator::only_where(const Column& mask, const Column& values) const {
  Column column = row(Op::kIf, {mask, values, compute_->repeat(missing_cell<int8_t>(), table_->rows())});
  column.dictionary = values.dictionary;
  return column;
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
  value.groups = node.scope == Scope::kAll || trains_on_all_ ? all : compute_->subset(all, training_);
  if (const bool of_pairs = value.table.empty(); !of_pairs) {
    value.groups = compute_->with_convoys(value.groups);
  } else if (node.scope == Scope::kInnerFolds) {
    for (const Column& mask : inner_seen_) value.inner.push_back(compute_->subset(value.groups, mask));
  }
  return value;
}

/// From all the rows seen, or from those that an inner fold sees. It is then as if the others had no value.
Column Evaluator::group_table(const Task& task, std::optional<size_t> inner) const {
  const Node& node = graph_->nodes[task.front()];
  const Groups& groups = (*this)[node.arguments[0]].groups;
  const Column& values = (*this)[node.arguments[1]].column;
  if (node.statistic == Statistic::kMode) {
    const Value& pairs = (*this)[node.arguments[2]];
    return compute_->modes(groups, inner ? pairs.inner[*inner] : pairs.groups, values);
  }
  return compute_->aggregate(statistics_of(task), groups, inner ? only_where(inner_seen_[*inner], values) : values);
}

void Evaluator::aggregate(const Task& task) {
  const NodeIds& arguments = graph_->nodes[task.front()].arguments;
  const Groups& groups = (*this)[arguments[0]].groups;
  std::vector<Column> tables{group_table(task, std::nullopt)};  // One for each value of inner_fold_.
  if (graph_->nodes[arguments[0]].scope == Scope::kInnerFolds) {
    for (size_t inner = 0; inner < inner_seen_.size(); ++inner) tables.push_back(group_table(task, inner));
  }
  const std::vector<Column> spread = compute_->spread(tables, task.size(), inner_fold_, groups);
  for (size_t member = 0; member < task.size(); ++member) {
    Value value{.column = spread[member], .table = {member_of(tables.front(), member, task.size())}};
    if (graph_->nodes[task[member]].type == Type::kText)
      value.column.dictionary = value.table.front().dictionary = (*this)[arguments[1]].column.dictionary;
    values_[task[member]] = std::move(value);
  }
}

void Evaluator::past(const Task& task) {
  const Node& node = graph_->nodes[task.front()];
  const Groups& timeline = (*this)[node.arguments[0]].groups;
  const Windows& windows = (*this)[node.arguments[1]].windows;
  const Column& values = (*this)[node.arguments[2]].column;
  const Groups& finer = (*this)[node.arguments[3]].groups;
  const bool limited = node.arguments[3] != node.arguments[0];
  std::vector<Column> results =
      is_tally(node.statistic) ? std::vector{compute_->past_tally(node.statistic, timeline, finer, windows, values)}
                               : compute_->past(statistics_of(task), finer, windows, limited, values);
  for (size_t member = 0; member < task.size(); ++member) {
    if (graph_->nodes[task[member]].type == Type::kText) results[member].dictionary = values.dictionary;
    values_[task[member]] = Value{results[member]};
  }
}

Column Evaluator::period_rows(const Node& node) const {
  const Groups& timeline = (*this)[node.arguments[0]].groups;
  const Column rows = first_rows(*compute_, timeline);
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
      return {look_up(id)};
    case Step::kTrainingOnly:
      return {only_where(training_, argument(0).column)};
    case Step::kTimeline:
      return {.groups = compute_->timeline(argument(0).groups, argument(1).column)};
    case Step::kWindows:
      return {.windows = compute_->windows(argument(0).groups, argument(1).column, {constant(0), constant(1)})};
    case Step::kBlocks:
      return {.groups = compute_->blocks(argument(0).groups, argument(1).column, constant(0))};
    case Step::kRowsBack:
      return {compute_->rows_back(argument(0).groups, argument(1).windows, static_cast<uint32_t>(constant(0)))};
    case Step::kPeriodRows:
      return {period_rows(node)};
    default:
      return {compute_->gather(argument(0).column, argument(1).column)};
  }
}

}  // namespace foldboost::features
