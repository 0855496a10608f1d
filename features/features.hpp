// The feature language, as its callers see it. docs/features.md is the language's reference.
//
//   Program   the text, compiled against a table's columns
//   Engine    a program over one table of all rows; gives each fold's feature columns
//   Fitted    a program and what it learnt in each fold; goes into the model file and builds features for later rows
//
// Every fault in a program, a table or stored bytes is an InputError.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/table.hpp"

namespace foldboost {
class Backend;
}

namespace foldboost::features {

class Compute;
struct FoldState;
struct Graph;

/// Where columns are built. Both give the same bytes. The CPU takes its threads from the caller's ThreadScope.
std::shared_ptr<Compute> cpu_compute();

/// Defined in the target foldboost_features_cuda. It queues its work with a CUDA back end's own, and its columns stay
/// in that GPU's memory, ready for Backend::bin.
std::shared_ptr<Compute> cuda_compute(Backend& backend);

/// Names of columns; empty where there is none.
struct Roles {
  std::string target;
  std::string time;
};

struct Field {
  std::string name;
  bool is_text = false;  // A key is text too, where it is a column.
};

class Program {
 public:
  /// Reads only the names of the table's columns and whether each is text. Errors call the program `source`.
  /// An empty text is a valid program with no outputs. No feature may have the name of a column.
  Program(std::string_view text, const Table& table, const Roles& roles, std::string_view source = "features");

  /// The features that are model inputs, in the order written. Helpers are not among them.
  const std::vector<Field>& outputs() const;

  /// The raw columns that Fitted::apply needs. The target is never one of them.
  const std::vector<Field>& inputs() const;

  /// The raw columns that an Engine needs.
  std::vector<Field> reads() const;

  /// Every name that it defines, helpers included.
  std::vector<std::string> names() const;

  /// Whether Engine::fit needs Fold::inner.
  bool needs_inner_folds() const;

  const Graph& graph() const { return *graph_; }

 private:
  std::shared_ptr<const Graph> graph_;
};

/// Those of the columns that a program names or matches. Beside its roles it reads no others, whatever they hold.
std::vector<std::string> mentioned_columns(std::string_view text, std::string_view source,
                                           std::vector<std::string> columns);

struct Fold {
  Rows train;  // Distinct rows of the engine's table. No other row's label is ever used.

  /// The inner fold of each row of `train`, from 0. In an aggregate of the target a training row sees the rows of the
  /// other inner folds.
  std::vector<int32_t> inner;

  /// Or if the inner folds are in order of time, the first that sees each row of `train`. It is after the row's own.
  std::vector<int32_t> known_from;
};

struct FoldFeatures {
  std::vector<Column> columns;  // One for each output, over all rows of the table, on the compute's device.
  std::shared_ptr<const FoldState> state;
};

class Fitted {
 public:
  /// Reads what to_bytes() wrote.
  static Fitted from_bytes(std::string_view bytes);

  /// The program and its state. What the folds share is stored once. The same on every device.
  std::string to_bytes() const;

  const Program& program() const;
  size_t folds() const;

  /// Columns by which apply() knows a row of the stored history, if its table has them all. None without a history.
  const std::vector<Field>& identity() const;

  /// The outputs for new raw rows, [fold of `folds`][output], on the compute's device. The table has the program's
  /// inputs(), on the host; text may have any dictionary. Its labels are never read. Windows and lags see the stored
  /// history and these rows, and a row that is in both counts once. Safe to call from several threads.
  std::vector<std::vector<Column>> apply(const Table& table, std::span<const size_t> folds,
                                         const std::shared_ptr<Compute>& compute) const;

  struct State;
  explicit Fitted(std::shared_ptr<const State> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<const State> state_;
};

/// Use it from one thread at a time. Whatever does not depend on the fold is computed once, and those columns are
/// shared by all folds.
class Engine {
 public:
  /// The table holds training, extra and test rows together, on the host. Its target is what aggregates read: 0 and 1
  /// for two classes, the text or numbers as given otherwise, and missing in test rows.
  Engine(Program program, Table table, std::shared_ptr<Compute> compute);
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  /// One feature or helper, on the host, to make folds from. An error if it depends on the fold.
  Column column(std::string_view name);

  /// Without `keep_state`, which costs time and memory, the result has no state.
  FoldFeatures fit(const Fold& fold, bool keep_state = true);

  /// For the model file. `identity` names the columns that, with the time, tell one row from another: the id, or
  /// where there is none, the model's raw inputs.
  Fitted fitted(std::span<const std::shared_ptr<const FoldState>> folds, std::span<const std::string> identity);

 private:
  struct Work;
  std::unique_ptr<Work> work_;
};

}  // namespace foldboost::features
