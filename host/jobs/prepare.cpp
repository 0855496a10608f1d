// The half of task.hpp that goes from a task's folds to fits, and from their results to scores.
#include "base/vectors.hpp"
#include "jobs/average.hpp"
#include "jobs/outputs.hpp"
#include "jobs/resample.hpp"
#include "jobs/task.hpp"

namespace foldboost {
namespace {

/// What a fold's trees are grown on: its training rows, resampled, and then any test rows with pseudo-labels. Its
/// features are fitted on the training rows as they were, so they count no row twice and read no pseudo-label.
std::pair<Rows, Targets> training_set(const Task& task, size_t fold) {
  Rows rows = resample(task.folds[fold].train, task.targets.labels, task.model.classes.size(), task.row_options,
                       static_cast<uint64_t>(task.splitter.options.fold_seed));
  Targets targets = take(task.targets, rows);
  if (!task.pseudo.empty()) {
    const PseudoLabels& pseudo = task.pseudo[fold];
    rows.append_range(pseudo.rows);
    targets.labels.append_range(pseudo.labels);
    if (!targets.weights.empty()) targets.weights.resize(rows.size(), variation_of(targets.weights).mean);
  }
  return {std::move(rows), std::move(targets)};
}

}  // namespace

std::vector<double> take_rows(std::span<const double> matrix, size_t width, std::span<const uint32_t> rows) {
  if (matrix.empty()) return {};
  std::vector<double> taken = filled_vector<double>(rows.size() * width);
  parallel_ranges(rows.size(), kLightRowsPerTask, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      for (size_t k = 0; k < width; ++k) taken[i * width + k] = matrix[rows[i] * width + k];
    }
  });
  return taken;
}

Targets take(const Targets& targets, std::span<const uint32_t> rows) {
  return {take_rows(targets.labels, 1, rows), take_rows(targets.weights, 1, rows)};
}

KnownUids known_uids(const Task& task, const Rows& known, const Rows& predicted) {
  return {task.uids.value(), known, task.targets.labels, task.outputs, predicted};
}

features::FoldFeatures fold_inputs(Task& task, const Rows& train) {
  features::FoldFeatures inputs{task.raw_inputs};
  if (!task.engine) return inputs;
  const features::FoldFeatures built =
      task.engine->fit(task.needs_inner_folds ? with_inner_folds(task.splitter, train) : features::Fold{train});
  for (const size_t output : task.feature_inputs) inputs.columns.push_back(built.columns[output]);
  inputs.state = built.state;
  return inputs;
}

std::vector<PreparedFold> prepare_folds(Context& context, Task& task, size_t begin, size_t end, const BinSettings& bins,
                                        std::vector<BinRequest>* binned_from) {
  std::vector<PreparedFold> prepared(end - begin);
  std::vector<BinRequest> requests(end - begin);
  std::vector<features::FoldFeatures> inputs;
  for (size_t k = begin; k < end; ++k) {
    context.progress({.stage = "features"});
    inputs.push_back(fold_inputs(task, task.folds[k].train));
  }
  parallel_for(prepared.size(), [&](size_t i) {
    const Fold& fold = task.folds[begin + i];
    const auto& [columns, state] = inputs[i];
    auto [rows, targets] = training_set(task, begin + i);
    requests[i] = {{}, task.categorical, bins};
    requests[i].sets.push_back({columns, std::move(rows)});
    prepared[i].state = state;
    prepared[i].targets.push_back(std::move(targets));
    if (!fold.valid.empty()) {
      requests[i].sets.push_back({columns, copy_of(fold.valid)});
      prepared[i].targets.push_back(take(task.targets, fold.valid));
      if (task.results.average_by_uid) prepared[i].averaging = known_uids(task, fold.train, fold.valid);
    }
    if (!task.test_rows.empty()) prepared[i].test = {columns, task.test_rows};
  });
  context.lap("features");

  context.progress({.stage = "bin"});
  const auto binned = context.backend().bin(requests);
  for (size_t i = 0; i < prepared.size(); ++i) prepared[i].data = binned[i];
  if (binned_from != nullptr) *binned_from = std::move(requests);
  context.lap("bin");
  return prepared;
}

int64_t nth_seed(const Params& params, size_t n) {
  return static_cast<int64_t>(static_cast<uint64_t>(params.sampling.seed) + n);
}

std::vector<Fit> make_fits(const PreparedFold& fold, const Params& params, int seeds) {
  std::vector<Fit> fits(seeds, {fold.data, {}, params});
  parallel_for(fits.size(), [&](size_t i) {
    for (const Targets& set : fold.targets) fits[i].targets.push_back({copy_of(set.labels), copy_of(set.weights)});
    fits[i].params.sampling.seed = nth_seed(params, i);
  });
  return fits;
}

FoldScore score_fold(const PreparedFold& fold, const Params& params, std::span<const FitResult> results) {
  Average average;
  for (const FitResult& result : results) {
    std::vector<double> predictions = copy_of(result.valid_scores);
    apply_link(params.loss, predictions);
    average.add(std::move(predictions));
  }
  FoldScore scored{average.take()};
  const auto score = [&] { return evaluate(params.metrics.front(), params.loss, scored.predictions, fold.targets[1]); };
  scored.score = scored.unaveraged = score();
  if (fold.averaging) {
    fold.averaging->average(scored.predictions);
    scored.score = score();
  }
  return scored;
}

}  // namespace foldboost
