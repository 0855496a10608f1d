// Trains a task's folds, as many at a time as the back end advises, and gathers what they give into a run.
#include <algorithm>
#include <cmath>

#include "base/vectors.hpp"
#include "jobs/average.hpp"
#include "jobs/explain.hpp"
#include "jobs/jobs.hpp"
#include "jobs/outputs.hpp"
#include "jobs/task.hpp"

namespace foldboost {
namespace {

/// The metrics of each fit on its scored rows, round by round.
class Curves {
 public:
  explicit Curves(std::vector<Metric> metrics) : metrics_(std::move(metrics)), values_(metrics_.size()) {}

  void add(int fold, int64_t seed, const FitResult& result) {
    const size_t count = metrics_.size();
    for (size_t m = 0; m < count; ++m) {
      values_[m].insert(values_[m].end(), result.curves[count + m].begin(), result.curves[count + m].end());
    }
    for (int32_t round = 1; rounds_.size() < values_.front().size(); ++round) rounds_.push_back(round);
    folds_.resize(rounds_.size(), fold);
    seeds_.resize(rounds_.size(), seed);
  }

  Table table() const {
    Table table{{make_column("fold", folds_), make_column("seed", seeds_), make_column("round", rounds_)}};
    for (size_t m = 0; m < metrics_.size(); ++m) add_column(table, make_column(metric_name(metrics_[m]), values_[m]));
    return table;
  }

 private:
  std::vector<Metric> metrics_;
  std::vector<int32_t> folds_;
  std::vector<int64_t> seeds_;
  std::vector<int32_t> rounds_;
  std::vector<std::vector<double>> values_;
};

class Runner {
 public:
  Runner(Context& context, Task task, const JobOptions& options)
      : context_(context),
        task_(std::move(task)),
        params_(task_params(task_, options.params)),
        seeds_(options.seeds),
        curves_(params_.metrics),
        run_{.model = task_.model, .metric = metric_name(params_.metrics.front())} {
    run_.time = options.data.time;
  }

  Run run() && {
    const size_t step = folds_at_once();
    size_t scored = 0;
    for (const Fold& fold : task_.folds) scored += fold.valid.size();
    predictions_.reserve(scored * task_.outputs);
    for (size_t begin = 0; begin < task_.folds.size(); begin += step) {
      train_group(begin, std::min(begin + step, task_.folds.size()));
    }
    run_.model.params = describe_params(params_);
    if (!run_.fold_scores.empty()) pool_scores();
    if (!task_.test_rows.empty()) run_.test = submission(run_.model, task_.test_ids, test_predictions());
    run_.importance = importance_table(run_.model);
    run_.sample = sample_table();
    add_findings(run_, task_.results);
    context_.lap("predict");
    run_.device = context_.backend().description();
    run_.seconds = context_.seconds();
    return std::move(run_);
  }

 private:
  size_t folds_at_once() const {
    const FitShape shape{task_.targets.labels.size(), task_.categorical.size(), params_.loss.num_class,
                         params_.tree.num_leaves};
    return std::max<size_t>(1, context_.backend().fits_at_once(shape) / seeds_);
  }

  void train_group(size_t begin, size_t end) {
    const std::vector<PreparedFold> folds = prepare_folds(context_, task_, begin, end, params_.bins);
    for (const PreparedFold& fold : folds) states_.push_back(fold.state);
    std::vector<Fit> fits(folds.size() * seeds_);
    parallel_for(folds.size(),
                 [&](size_t i) { std::ranges::move(make_fits(folds[i], params_, seeds_), &fits[i * seeds_]); });
    if (end == task_.folds.size()) release_columns();

    std::vector<FitResult> results = train_batch(std::move(fits), begin, end);
    context_.lap("train");
    const auto results_of = [&](size_t i) { return std::span(results).subspan(i * seeds_, seeds_); };
    std::vector<FoldScore> scores(folds.size());
    parallel_for(folds.size(), [&](size_t i) {
      if (!task_.folds[begin + i].valid.empty()) scores[i] = score_fold(folds[i], params_, results_of(i));
    });
    for (size_t i = 0; i < folds.size(); ++i) {
      context_.progress({.stage = "predict"});
      finish_fold(begin + i, folds[i], results_of(i), scores[i]);
    }
    context_.lap("predict");
  }

  /// The last folds are binned, so the raw columns can go before their training takes its own memory.
  void release_columns() {
    if (task_.engine) run_.model.features = task_.engine->fitted(states_, task_.identity);
    task_.engine.reset();
    task_.raw_inputs.clear();
    context_.lap("features");
  }

  std::vector<FitResult> train_batch(std::vector<Fit> fits, size_t begin, size_t end) {
    std::vector<FitResult> results(fits.size());
    Batch batch(context_.backend(), std::move(fits));
    const auto report = [&] { context_.progress(progress(batch.status(), begin, end)); };
    report();
    batch.run(report);
    report();
    for (size_t i = 0; i < results.size(); ++i) results[i] = batch.take_result(i);
    return results;
  }

  JobProgress progress(std::span<const FitStatus> fits, size_t begin, size_t end) const {
    JobProgress state{"train", 0, begin, end, task_.folds.size(), 0, run_.metric};
    auto folds_done = static_cast<double>(begin);
    std::vector<double> scores;
    for (const double score : run_.fold_scores) scores.insert(scores.end(), seeds_, score);
    for (const FitStatus& fit : fits) {
      const auto rounds = static_cast<int>(fit.forest.rounds());
      state.round = std::max(state.round, rounds);
      folds_done += (fit.finished ? 1 : static_cast<double>(rounds) / params_.stop.num_iterations) / seeds_;
      const size_t watched = params_.metrics.size();
      if (fit.curves.size() <= watched || fit.curves[watched].empty()) continue;
      const std::vector<double>& curve = fit.curves[watched];
      scores.push_back(fit.finished && fit.best_round > 0 ? curve[fit.best_round - 1] : curve.back());
    }
    state.fraction = std::min(1.0, folds_done / static_cast<double>(state.folds));
    if (!scores.empty()) state.score = variation_of(scores).mean;
    return state;
  }

  void finish_fold(size_t index, const PreparedFold& prepared, std::span<FitResult> results, const FoldScore& scored) {
    const Fold& fold = task_.folds[index];
    FoldModel& model = run_.model.folds.emplace_back(FoldModel{task_.fold_numbers[index]});
    if (!fold.valid.empty()) {
      run_.fold_scores.push_back(scored.score);
      unaveraged_.push_back(scored.unaveraged);
      predictions_.append_range(scored.predictions);
      for (size_t i = 0; i < results.size(); ++i) curves_.add(model.number, nth_seed(params_, i), results[i]);
    }
    double rounds = 0;
    for (FitResult& result : results) {
      rounds += static_cast<double>(result.forest.rounds());
      model.forests.push_back(std::move(result.forest));
    }
    run_.best_iterations.push_back(static_cast<int>(std::lround(rounds / seeds_)));
    run_.train_rows.push_back(prepared.targets.front().labels.size());
    run_.valid_rows.push_back(fold.valid.size());
    if (!task_.test_rows.empty()) test_.add(predict_fold(context_.backend(), model, prepared.test));
  }

  void pool_scores() {
    Rows rows = vector_with_room<uint32_t>(predictions_.size() / task_.outputs);
    for (const Fold& fold : task_.folds) rows.append_range(fold.valid);
    run_.oof_score = evaluate(params_.metrics.front(), params_.loss, predictions_, take(task_.targets, rows));
    const Variation variation = variation_of(run_.fold_scores);
    run_.mean = variation.mean;
    run_.deviation = variation.deviation;
    run_.oof = oof_table();
    run_.curves = curves_.table();
    if (task_.results.average_by_uid) run_.findings.unaveraged = variation_of(unaveraged_).mean;
    if (task_.uids) task_.details.columns.push_back(seen_column());
    if (!task_.details.columns.empty()) run_.oof_details = task_.details;
  }

  std::vector<double> test_predictions() {
    std::vector<double> predictions = test_.take();
    if (task_.results.average_by_uid) {
      known_uids(task_, all_rows(task_.targets.labels.size()), task_.test_rows).average(predictions);
    }
    return predictions;
  }

  Column seen_column() const {
    std::vector<int8_t> seen(task_.scored.rows(), missing_cell<int8_t>());
    for (const Fold& fold : task_.folds) {
      const KnownUids known = known_uids(task_, fold.train, fold.valid);
      for (size_t i = 0; i < fold.valid.size(); ++i) seen[fold.valid[i] - task_.first_scored] = known.seen(i) ? 1 : 0;
    }
    return make_column(kSeenColumn, std::move(seen));
  }

  Table sample_table() const {
    const Rows rows = sample_rows(0, task_.scored.rows());
    Column folds = run_.oof ? take(run_.oof->columns[task_.scored.columns.size() - 1], rows)
                            : make_column("fold", std::vector<int32_t>(rows.size(), task_.fold_numbers.front()));
    Table table = task_.sample;
    add_column(table, std::move(folds));
    return table;
  }

  Table oof_table() const {
    const auto outputs = static_cast<size_t>(params_.loss.num_class);
    std::vector<int32_t> numbers = filled_vector(task_.scored.rows(), missing_cell<int32_t>());
    std::vector<double> cells = filled_vector(numbers.size() * outputs, kMissing);
    const double* next = predictions_.data();
    for (size_t k = 0; k < task_.folds.size(); ++k) {
      for (const uint32_t row : task_.folds[k].valid) {
        numbers[row - task_.first_scored] = task_.fold_numbers[k];
        std::copy_n(next, outputs, &cells[(row - task_.first_scored) * outputs]);
        next += outputs;
      }
    }
    Table table = task_.scored;
    add_column(table, make_column("fold", std::move(numbers)));
    std::iter_swap(table.columns.end() - 2, table.columns.end() - 1);  // The fold goes before the target.
    add_predictions(table, run_.model, std::move(cells));
    return table;
  }

  Context& context_;
  Task task_;
  Params params_;
  int seeds_;
  Curves curves_;
  Run run_;
  std::vector<std::shared_ptr<const features::FoldState>> states_;
  std::vector<double> predictions_;  // Of each fold's scored rows in turn.
  std::vector<double> unaveraged_;
  Average test_;
};

}  // namespace

Run cross_validate(Context& context, JobTables tables, const JobOptions& options) {
  Task task = cross_validation_task(context, std::move(tables), options);
  return Runner(context, std::move(task), options).run();
}

Run train(Context& context, JobTables tables, const JobOptions& options) {
  Task task = training_task(context, std::move(tables), options);
  return Runner(context, std::move(task), options).run();
}

}  // namespace foldboost
