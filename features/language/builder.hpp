// Adds nodes to a graph.
#pragma once

#include <map>
#include <optional>

#include "features/language/graph.hpp"

namespace foldboost::features {

inline constexpr size_t kMostNodes = 200'000;

class Builder {
 public:
  explicit Builder(Graph& graph) : graph_(graph) {}

  /// Valid until the next node is added.
  const Node& operator[](NodeId id) const { return graph_.nodes[id]; }

  /// The equal node, if there is one already.
  NodeId add(Node node);

  /// `value` may be NaN.
  NodeId number(long double value);

  /// Folds constants, so that 7 * 86400 is one.
  NodeId row(Op op, NodeIds operands, Type type = Type::kNumber);

  /// 1, 0 or missing.
  NodeId truth(NodeId value);

  /// A key of the values, where a key stands for its parts. With none, all rows are one group.
  NodeId key(const NodeIds& values);

  /// The node itself, or for a key, text that spells its parts.
  NodeId cells(NodeId value);

  /// Seconds since 1970 for text; numbers as they are.
  NodeId seconds(NodeId value);

  /// Whether new rows' values depend on any of their columns.
  bool varies(NodeId id) const { return !graph_.columns_among(graph_.closure({&id, 1}, Mode::kApply)).empty(); }

  /// A key and then its parts.
  NodeIds with_parts(NodeId key) const;

  /// Nothing if there is no such raw column.
  std::optional<NodeId> column(std::string_view name);

  /// Nothing if there is no time column.
  std::optional<NodeId> time();

 private:
  Graph& graph_;
  std::map<Node, NodeId> known_;
};

}  // namespace foldboost::features
