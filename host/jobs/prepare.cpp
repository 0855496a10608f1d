// The half of task.hpp that goes from a task's folds to fits, and from their results to scores.
#include "jobs/average.hpp"
#include "jobs/task.hpp"

namespace foldboost {
namespace {

std::vector<double> take_values(const std::vector<double>& values, std::span<const uint32_t> rows) {
  if (values.empty()) return {};
  std::vector<double> taken(rows.size());
  std::ranges::transform(rows, taken.begin(), [&](uint32_t row) { return values[row]; });
  return taken;
}

/// The model's inputs over all rows, with the features as this fold sees them.
std::vector<Column> fold_inputs(Task& task, const Fold& fold, PreparedFold& prepared) {
  std::vector<Column> columns = task.raw_inputs;
  if (!task.engine) return columns;
  const features::FoldFeatures built = task.engine->fit(
      task.needs_inner_folds ? with_inner_folds(task.splitter, fold.train) : features::Fold{fold.train});
  for (const size_t output : task.feature_inputs) columns.push_back(built.columns[output]);
  prepared.state = built.state;
  return columns;
}

}  // namespace

Targets take(const Targets& targets, std::span<const uint32_t> rows) {
  return {take_values(targets.labels, rows), take_values(targets.weights, rows)};
}

std::vector<PreparedFold> prepare_folds(Context& context, Task& task, size_t begin, size_t end,
                                        const BinSettings& bins) {
  std::vector<PreparedFold> prepared(end - begin);
  std::vector<BinRequest> requests(end - begin);
  for (size_t i = 0; i < prepared.size(); ++i) {
    context.progress({.stage = "features"});
    const Fold& fold = task.folds[begin + i];
    const std::vector<Column> columns = fold_inputs(task, fold, prepared[i]);
    requests[i] = {.categorical = task.categorical, .settings = bins};
    for (const Rows* rows : {&fold.train, &fold.valid}) {
      if (rows->empty()) continue;
      requests[i].sets.push_back({columns, *rows});
      prepared[i].targets.push_back(take(task.targets, *rows));
    }
    if (!task.test_rows.empty()) prepared[i].test = {columns, task.test_rows};
  }
  context.lap("features");

  context.progress({.stage = "bin"});
  const auto binned = context.backend().bin(requests);
  for (size_t i = 0; i < prepared.size(); ++i) prepared[i].data = binned[i];
  context.lap("bin");
  return prepared;
}

int64_t nth_seed(const Params& params, size_t n) {
  return static_cast<int64_t>(static_cast<uint64_t>(params.sampling.seed) + n);
}

std::vector<Fit> make_fits(const PreparedFold& fold, const Params& params, int seeds) {
  std::vector<Fit> fits(seeds, {fold.data, fold.targets, params});
  for (size_t i = 0; i < fits.size(); ++i) {
    fits[i].params.sampling.seed = nth_seed(params, i);
  }
  return fits;
}

FoldScore score_fold(const PreparedFold& fold, const Params& params, std::span<const FitResult> results) {
  Average average;
  for (const FitResult& result : results) {
    std::vector<double> predictions = result.valid_scores;
    apply_link(params.loss, predictions);
    average.add(std::move(predictions));
  }
  FoldScore scored{average.take()};
  scored.score = evaluate(params.metrics.front(), params.loss, scored.predictions, fold.targets[1]);
  return scored;
}

}  // namespace foldboost
