// Predictions and importance as the tables that users get.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "jobs/model.hpp"
#include "train/backend.hpp"

namespace foldboost {

/// A fold's predictions, [row][output], averaged over its seeds. With `keep`, the rows are on the host, and the fold
/// keeps its prepared trees for later calls.
std::vector<double> predict_fold(Backend& backend, const FoldModel& fold, const RowSet& rows, bool keep = false);

/// Adds a column, with `_` after its name for as long as that is taken.
void add_column(Table& table, Column column);

/// Adds each column of a [row][name] matrix. The columns share its cells.
void add_matrix(Table& table, std::vector<double> matrix, std::span<const std::string> names);

/// Adds `prediction`, or a prediction_CLASS for each class.
void add_predictions(Table& table, const Model& model, std::vector<double> predictions);

/// The table that predict() describes.
Table submission(const Model& model, const std::optional<Column>& ids, std::vector<double> predictions);

/// feature, gain, splits, gain_std and splits_std: the mean and the deviation over the folds, by falling gain.
Table importance_table(const Model& model);

struct Variation {
  double mean = 0;
  double deviation = 0;  // Divided by the count, as in LightGBM and NumPy.
};

Variation variation_of(std::span<const double> values);

}  // namespace foldboost
