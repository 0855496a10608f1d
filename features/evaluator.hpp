// Runs a graph's nodes over one table.
#pragma once

#include <optional>

#include "features/compute/compute.hpp"
#include "features/language/graph.hpp"

namespace foldboost::features {

/// What a node gives; most fill in only the column.
struct Value {
  Column column;  // For a key, its groups' numbers.
  Groups groups;
  Windows windows;
  std::vector<Groups> inner;  // For kSeen of pairs: what the rows of each inner fold see.
  std::vector<Column> table;  // For kSeen its key's parts, and for kAggregate its table of groups.
};

/// What applying looks up, on the host: for a kSeen node the parts of its groups' keys, in order, and for a kAggregate
/// node its value in each of those groups.
using Tables = std::map<NodeId, std::vector<Column>>;

/// Copies share the values that are known by then.
class Evaluator {
 public:
  Evaluator(const Graph& graph, Compute& compute, const Table& table, Mode mode);

  void set_fold(const Fold& fold);
  void set_tables(const Tables& tables);
  void set(NodeId id, Column column) { values_[id] = Value{std::move(column)}; }

  /// Computes and keeps the targets. Whatever else they need is dropped after its last use.
  void run(std::span<const NodeId> targets);

  const Value& operator[](NodeId id) const { return values_[id].value(); }

  /// The program's outputs, named, once they have run.
  std::vector<Column> outputs() const;

  /// The tables of some kAggregate nodes that have run along with their kSeen nodes.
  Tables tables(std::span<const NodeId> aggregates) const;

 private:
  using Task = NodeIds;  // A step, or statistics of one family that have the same arguments.

  std::vector<Task> tasks_for(std::span<const NodeId> steps) const;
  bool has_family(NodeId id) const;
  std::vector<Statistic> statistics_of(const Task& task) const;
  void perform(const Task& task);
  Value evaluate(NodeId id) const;
  std::vector<Column> columns(std::span<const NodeId> ids) const;
  Column row(Op op, std::initializer_list<Column> operands) const;
  Column number(long double value) const;
  Column only_where(const Column& mask, const Column& values) const;
  Column row_result(const Node& node) const;
  Value seen(const Node& node) const;
  Column group_table(const Task& task, std::optional<size_t> inner) const;
  void aggregate(const Task& task);
  void past(const Task& task);
  Column period_rows(const Node& node) const;
  Column look_up(NodeId id) const;

  const Graph* graph_;
  Compute* compute_;
  const Table* table_;
  Mode mode_;
  std::vector<std::optional<Value>> values_;
  Tables tables_;

  bool trains_on_all_ = false;
  Column training_;    // 1 in training rows.
  Column inner_fold_;  // Counted from 1, and 0 outside the training rows.

  /// For each inner fold, 1 in the training rows that it sees, and 0 in the other training rows.
  std::vector<Column> inner_seen_;
};

}  // namespace foldboost::features
