// A task is a job's data, checked and cut into folds, with nothing in it that depends on a tree parameter or a seed.
// Cross-validation trains one set of parameters on it; a sweep prepares its folds once and trains many:
//
//   Task task = cross_validation_task(context, tables, options);
//   auto folds = prepare_folds(context, task, 0, task.folds.size(), params.bins);
//   Batch batch(context.backend(), ...make_fits(fold, task_params(task, trial), seeds) for each trial and fold...);
//   ...score_fold(fold, params, results)...
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "jobs/context.hpp"
#include "jobs/model.hpp"
#include "jobs/splits.hpp"
#include "jobs/uid.hpp"
#include "train/batch.hpp"

namespace foldboost {

/// Test rows that a fold trains on, with the labels that its teacher gave them.
struct PseudoLabels {
  Rows rows;
  std::vector<double> labels;
};

/// Rows are numbered through the training, validation, extra and test tables, in that order.
struct Task {
  Model model;         // All but its parameters, features and folds.
  ParamList inferred;  // As in Target.
  Targets targets;     // Of the labelled rows.
  size_t outputs = 1;  // Predictions for each row.

  // The model's inputs are the raw columns, and then the features.
  std::vector<Column> raw_inputs;
  std::vector<size_t> feature_inputs;  // Places among the program's outputs.
  std::vector<bool> categorical;
  std::optional<features::Engine> engine;
  bool needs_inner_folds = false;
  Names identity;  // For Engine::fitted.

  Splitter splitter;
  std::vector<Fold> folds;
  std::vector<int> fold_numbers;
  RowOptions row_options;
  std::vector<PseudoLabels> pseudo;  // For each fold, or empty.

  Table scored;  // The id, if any, and the target as given, for the rows from first_scored on that may be scored.
  size_t first_scored = 0;
  Rows test_rows;
  std::optional<Column> test_ids;

  ResultOptions results;
  std::optional<Ranks> uids;
  Table details;  // As in Run::oof_details, without what depends on the folds.
  Table sample;   // As in Run, likewise.
};

Task cross_validation_task(Context& context, JobTables tables, const JobOptions& options);

/// One fold, which trains on the training and extra tables and is scored on the validation table, if any.
Task training_task(Context& context, JobTables tables, const JobOptions& options);

/// The user's parameters after those that follow from the target.
Params task_params(const Task& task, const ParamList& given);

/// An InputError unless the rows have weight in at least two classes, or for regression, any weight.
void check_side(const Task& task, const Rows& rows, const std::string& side);

/// The model's inputs over all rows, with the features fitted on the given ones.
features::FoldFeatures fold_inputs(Task& task, const Rows& train);

/// A fold's features and bins. Any number of fits with the same BinSettings may share it.
struct PreparedFold {
  std::shared_ptr<const BinnedData> data;
  std::vector<Targets> targets;  // Of its training rows and, if it has any, its scored rows.
  std::shared_ptr<const features::FoldState> state;
  RowSet test;
  std::optional<KnownUids> averaging;  // Of its scored rows, if their predictions are to be averaged by uid.
};

/// `binned_from`, if given, gets what was binned, for binning again with other settings.
std::vector<PreparedFold> prepare_folds(Context& context, Task& task, size_t begin, size_t end, const BinSettings& bins,
                                        std::vector<BinRequest>* binned_from = nullptr);

/// The seed of the n-th fit of a fold, from 0.
int64_t nth_seed(const Params& params, size_t n);

/// One fit for each seed.
std::vector<Fit> make_fits(const PreparedFold& fold, const Params& params, int seeds);

struct FoldScore {
  std::vector<double> predictions;  // [row][output], averaged over the seeds.
  double score = kMissing;          // Their first metric.
  double unaveraged = kMissing;     // The same before any averaging by uid.
};

/// From the results of make_fits(), for a fold with scored rows.
FoldScore score_fold(const PreparedFold& fold, const Params& params, std::span<const FitResult> results);

/// For a task with uids.
KnownUids known_uids(const Task& task, const Rows& known, const Rows& predicted);

/// Some of the rows of a [row][width] matrix, or nothing of an empty one.
std::vector<double> take_rows(std::span<const double> matrix, size_t width, std::span<const uint32_t> rows);

/// The targets of some of the rows.
Targets take(const Targets& targets, std::span<const uint32_t> rows);

}  // namespace foldboost
