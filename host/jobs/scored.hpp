// A finished run's tables as numbers, to score again or to compare with another run's. Their columns are found by
// place, as a user's id or target may have taken a name such as `fold`.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "jobs/run.hpp"
#include "train/batch.hpp"

namespace foldboost {

/// The parameters that the run's predictions are scored by.
Params scoring_params(const Run& run);

/// The last columns as a [row][column] matrix.
std::vector<double> last_columns(const Table& table, size_t count);

/// The id, for a table of a run's that has one; else null.
const Column* id_column(const Table& table, const Model& model);

/// An InputError, with `fault` and the first row that differs, unless the two have the same values.
void require_same_cells(const Column& ours, const Column& theirs, std::string_view fault);

/// Rows are numbered as in the run's out-of-fold table.
struct ScoredRows {
  /// An InputError if the run scored no rows.
  explicit ScoredRows(const Run& run);

  size_t outputs() const { return static_cast<size_t>(loss.num_class); }

  /// The metric over some of the scored rows.
  double score(std::span<const uint32_t> some) const;

  /// NaN where those rows give the metric no value: there are none, or they have one class.
  double score_or_missing(std::span<const uint32_t> some) const;

  LossSettings loss;
  Metric metric;
  Column target;                    // As given.
  Targets targets;                  // Of every row.
  std::vector<double> predictions;  // [row][output], of every row.
  std::vector<Rows> folds;          // In the order of the model's.
  Rows rows;                        // Those that any fold scored.
};

}  // namespace foldboost
