// The jobs that the executable and the Python module share. Bad input is an InputError, thrown before any training.
#pragma once

#include <optional>
#include <vector>

#include "jobs/context.hpp"
#include "jobs/model.hpp"
#include "jobs/options.hpp"
#include "jobs/run.hpp"

namespace foldboost {

Run cross_validate(Context& context, JobTables tables, const JobOptions& options);

/// One model on all rows: a run of one fold, which is scored on the validation table if there is one.
Run train(Context& context, JobTables tables, const JobOptions& options);

struct PredictOptions {
  std::optional<int> fold;  // Without it, the folds are averaged.
  bool contributions = false;
  std::vector<Names> on;     // Without it, the keys of training.
  std::optional<int> top_k;  // Gives that many of the likeliest classes, in place of the probabilities.
};

/// The id if the rows have it, and then the prediction under the target's name. With several classes that column has
/// the likeliest, and a prediction_CLASS for each follows. Contributions are instead a column for each input and one
/// called expected_value, which sum to the raw score; with several classes, CLASS:input.
Table predict(Context& context, const Model& model, Source rows, const PredictOptions& options = {});

/// The joined table and then its features, on the host. Aggregates of the target are out of fold.
Table build_features(Context& context, Source rows, const DataOptions& data, const FoldOptions& folds = {});

}  // namespace foldboost
