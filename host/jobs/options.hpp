// What a job is given. The fields are the command line's options and Python's keyword arguments; docs/cli.md has
// their meaning.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/table.hpp"
#include "train/params.hpp"

namespace foldboost {

using Names = std::vector<std::string>;

struct Run;

/// A table, and those to left-join to it.
struct Source {
  Table table;
  std::vector<Table> joins;
};

/// Jobs take these by value, so that they can free each column once they are done with it.
struct JobTables {
  Source train;
  std::optional<Source> valid;         // For train() only. With no joins of its own, it takes the training table's.
  std::optional<Source> test;          // Likewise.
  std::vector<Table> extra;            // Rows that are trained on and never scored.
  std::shared_ptr<const Run> teacher;  // An earlier run on the same folds, for RowOptions.
};

/// Names of columns are empty where there is none.
struct DataOptions {
  std::string target;
  std::string id;
  std::string time;
  std::string weight;
  std::string positive;      // The target's positive value, as text.
  std::string extra_target;  // The target's name in the extra tables, if it differs.
  std::vector<Names> on;     // Key columns: one list for all joins, or one for each. With none, the id.
  Names drop;                // Names or globs, of columns and features.
  Names categorical;
  std::string features;  // The program's text.
  std::string features_source = "features";
  std::string uid;  // The column or feature that says which rows are one customer's.
};

enum class FoldKind : uint8_t { kDefault, kStratified, kShuffle, kTime, kGroup, kColumn };

/// "stratified", "shuffle", "time", "group" or "column"; anything else is an InputError.
FoldKind parse_split(std::string_view name);

/// The split also decides the kind of the inner folds for aggregates of the target, so every job takes these.
struct FoldOptions {
  FoldKind split = FoldKind::kDefault;
  int folds = 5;
  double gap = 0;
  std::string group;
  std::string fold_column;
  int64_t fold_seed = 0;
};

/// Chooses the rows whose prediction is beyond either bound.
struct Cut {
  std::optional<double> below;
  std::optional<double> above;

  bool is_set() const { return below || above; }
  bool passes(double prediction) const { return (below && prediction < *below) || (above && prediction > *above); }
};

/// These change the rows that a fold trains on, and never those that it scores.
struct RowOptions {
  std::optional<double> undersample;  // The rows of the rarest class over those of the commonest, afterwards.
  std::optional<double> oversample;
  Cut extra;   // By the teacher's predictions: the extra rows to keep,
  Cut pseudo;  // and the test rows to label.
};

struct ResultOptions {
  bool average_by_uid = false;
  std::optional<double> threshold;
  std::optional<int> top_k;
};

struct JobOptions {
  DataOptions data;
  FoldOptions folds;
  ParamList params;
  int seeds = 1;  // Each fold averages this many fits, whose seeds count up from the `seed` parameter.
  RowOptions rows;
  ResultOptions results;
};

}  // namespace foldboost
