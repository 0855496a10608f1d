// What fitting leaves for later rows. All of it is on the host.
#pragma once

#include "features/evaluator.hpp"

namespace foldboost::features {

struct FoldState {
  Tables tables;
  Rows train;  // Rows of the history whose labels the fold may see. Empty unless the program looks back at labels.
};

/// The rows that windows and lags of later rows can see.
struct History {
  Table table;                  // The columns that they read.
  std::vector<Field> identity;  // The columns that tell rows apart,
  std::vector<uint64_t> marks;  // and a hash of those for each row.
};

struct Fitted::State {
  Program program;
  Tables shared;  // Of the aggregates that do not depend on the fold.
  History history;
  std::vector<std::shared_ptr<const FoldState>> folds;
};

/// Which nodes of a graph need what stored.
struct Needs {
  NodeIds shared_aggregates;
  NodeIds fold_aggregates;
  NodeIds looking_back;
  std::vector<Field> history;
  bool past_labels = false;
};

Needs needs_of(const Graph& graph);

/// What each fold starts from: the nodes that do not depend on the fold, and are targets or are read by one that does.
NodeIds shared_by_folds(const Graph& graph, NodeIds targets, Mode mode);

/// A hash of each row's values in some columns. It does not depend on how they are stored.
std::vector<uint64_t> marks_of(const Table& table, std::span<const Field> fields);

}  // namespace foldboost::features
