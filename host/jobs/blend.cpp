#include "jobs/blend.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "base/error.hpp"
#include "data/cells.hpp"
#include "data/folds.hpp"
#include "jobs/outputs.hpp"
#include "jobs/scored.hpp"
#include "jobs/task.hpp"
#include "train/metrics.hpp"
#include "train/plan.hpp"

namespace foldboost {
namespace {

using Weights = std::vector<double>;
using Parts = std::vector<std::vector<double>>;  // Each run's predictions of the same rows, [run][row][output].

constexpr size_t kMostRuns = 100;
constexpr int kHalvings = 6;  // The last steps move a 64th of the weight.
constexpr size_t kEveryFold = ~size_t{0};

/// Those that say how predictions are scored. The rest describe one run's trees.
constexpr auto kScoringParams = std::to_array<std::string_view>(
    {"objective", "num_class", "metric", "alpha", "tweedie_variance_power", "multi_error_top_k", "eval_at"});

std::vector<double> mix(const Parts& parts, const Weights& weights) {
  std::vector<double> mixed(parts.front().size());
  for (size_t run = 0; run < parts.size(); ++run) {
    for (size_t i = 0; i < mixed.size(); ++i) mixed[i] += weights[run] * parts[run][i];
  }
  return mixed;
}

/// Each value's rank, from 1 and with ties averaged, over the number of values. Missing values stay so.
std::vector<double> ranked(std::vector<double> values) {
  const Ranks ranks = dense_ranks(make_column("", values));
  std::vector<double> up_to(ranks.count + size_t{1});
  for (size_t i = 0; i < values.size(); ++i) up_to[ranks.of_row[i] + 1] += is_missing(values[i]) ? 0 : 1;
  std::partial_sum(up_to.begin(), up_to.end(), up_to.begin());
  for (size_t i = 0; i < values.size(); ++i) {
    if (!is_missing(values[i]))
      values[i] = (up_to[ranks.of_row[i]] + 1 + up_to[ranks.of_row[i] + 1]) / 2 / up_to.back();
  }
  return values;
}

/// Scores weights on each fold, and searches for the best.
class Judge {
 public:
  Judge(const ScoredRows& scored, const Parts& parts)
      : loss_(scored.loss), metric_(scored.metric), runs_(parts.size()) {
    for (const Rows& rows : scored.folds) {
      sets_.push_back(plan_set(take(scored.targets, rows), loss_, {&metric_, 1}, "a fold of the first run"));
      Parts& own = parts_.emplace_back();
      for (const std::vector<double>& part : parts) own.push_back(take_rows(part, scored.outputs(), rows));
    }
  }

  const std::vector<double>& fold_scores(const Weights& weights) {
    if (const auto known = scores_.find(weights); known != scores_.end()) return known->second;
    std::vector<double> scores(sets_.size());
    parallel_for(scores.size(), [&](size_t k) {
      const std::vector<double> mixed = mix(parts_[k], weights);
      scores[k] =
          compute_metric(metric_, loss_, sets_[k], {mixed.data(), static_cast<size_t>(loss_.num_class), 1, false});
    });
    return scores_[weights] = std::move(scores);
  }

  Weights only(size_t run) const {
    Weights weights(runs_);
    weights[run] = 1;
    return weights;
  }

  /// AUC has no gradient, so this is a pattern search: from the best of the equal blend and the single runs, it moves
  /// weight to or from one run for as long as that helps, in ever smaller steps.
  Weights fit(size_t left_out) {
    Weights best(runs_, 1 / static_cast<double>(runs_));
    const auto improve = [&](const Weights& weights) {
      if (!(merit(weights, left_out) > merit(best, left_out))) return false;
      best = weights;
      return true;
    };
    for (size_t run = 0; run < runs_; ++run) improve(only(run));
    for (int halvings = 1; halvings <= kHalvings; ++halvings) {
      const double step = std::ldexp(1.0, -halvings);
      for (size_t pass = 0, moved = 1; moved > 0 && pass < runs_; ++pass) {
        moved = 0;
        for (size_t run = 0; run < runs_; ++run) {
          moved += improve(shifted(best, run, step)) || improve(shifted(best, run, -step)) ? 1 : 0;
        }
      }
    }
    return best;
  }

 private:
  /// With one run's share changed by `step`, and the others scaled to fill the rest.
  static Weights shifted(Weights weights, size_t run, double step) {
    const double share = std::clamp(weights[run] + step, 0.0, 1.0);
    if (share == weights[run]) return weights;
    weights[run] = 0;
    const double others = std::accumulate(weights.begin(), weights.end(), 0.0);
    const auto count = static_cast<double>(weights.size() - 1);
    for (double& weight : weights) weight = (1 - share) * (others > 0 ? weight / others : 1 / count);
    weights[run] = share;
    return weights;
  }

  double merit(const Weights& weights, size_t left_out) {
    const std::vector<double>& scores = fold_scores(weights);
    double sum = 0;
    for (size_t k = 0; k < scores.size(); ++k) sum += k == left_out ? 0 : scores[k];
    return higher_is_better(metric_) ? sum : -sum;
  }

  LossSettings loss_;
  Metric metric_;
  size_t runs_;
  std::vector<SetPlan> sets_;
  std::vector<Parts> parts_;                       // For each fold.
  std::map<Weights, std::vector<double>> scores_;  // The searches that leave out a fold mostly take the same path.
};

void check_same_ids(const Run& first, const Run& other, const Table& ours, const Table& theirs,
                    std::string_view fault) {
  const Column* id = id_column(ours, first.model);
  const Column* other_id = id_column(theirs, other.model);
  if (id != nullptr && other_id != nullptr) require_same_cells(*id, *other_id, fault);
  if (ours.rows() != theirs.rows()) {
    throw InputError("{}: there are {} rows against {}", fault, ours.rows(), theirs.rows());
  }
}

std::string name_of(std::span<const Run* const> runs, size_t i) {
  return runs[i]->name == kUnsavedRun ? fmt::format("run {}", i + 1) : runs[i]->name;
}

/// `both` names the two.
void check_alike(const Run& first, const Run& other, const std::string& both) {
  if (first.model.classes != other.model.classes ||
      scoring_params(first).loss.num_class != scoring_params(other).loss.num_class) {
    throw InputError("{} predict different classes", both);
  }
  if (first.oof.has_value() != other.oof.has_value()) throw InputError("only one of {} has scored rows", both);
  if (first.test.has_value() != other.test.has_value()) throw InputError("only one of {} has test rows", both);
  if (first.test && other.test) {
    check_same_ids(first, other, *first.test, *other.test, both + " are on different test rows");
  }
  if (!first.oof || !other.oof) return;
  const std::string fault = both + " are on different rows";
  check_same_ids(first, other, *first.oof, *other.oof, fault);
  const ScoredRows ours(first);
  const ScoredRows theirs(other);
  require_same_cells(ours.target, theirs.target, fault);
  if (ours.rows != theirs.rows) throw InputError("{}: their folds do not score the same ones", fault);
}

Weights shares_of(Weights weights, size_t runs) {
  if (weights.size() != runs) throw InputError("there are {} weights for {} runs", weights.size(), runs);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isfinite(total) || total == 0 || std::ranges::min(weights) < 0) {
    throw InputError("weights must be 0 or more, and not all 0");
  }
  for (double& weight : weights) weight /= total;
  return weights;
}

/// The first run without its trees and its scores.
Run empty_blend(const Run& first, bool by_rank) {
  Run run{.model = {first.model.target, first.model.classes, first.model.id}, .oof_details = first.oof_details};
  run.time = first.time;
  for (const FoldModel& fold : first.model.folds) run.model.folds.push_back({fold.number});
  std::ranges::copy_if(first.model.params, std::back_inserter(run.model.params),
                       [](const auto& param) { return std::ranges::contains(kScoringParams, param.first); });
  const Params params = scoring_params(run);
  if (by_rank && (run.model.classes.empty() || params.loss.num_class > 1)) {
    throw InputError("--rank is for a binary target");
  }
  if (by_rank && !is_ranking(params.metrics.front())) run.model.params.emplace_back("metric", "\"auc\"");
  run.metric = metric_name(scoring_params(run).metrics.front());
  run.findings.by_rank = by_rank;
  return run;
}

Parts predictions_of(std::span<const Run* const> runs, std::optional<Table> Run::* table, size_t outputs,
                     bool by_rank) {
  Parts parts(runs.size());
  parallel_for(runs.size(), [&](size_t i) {
    parts[i] = last_columns((runs[i]->*table).value(), outputs);
    if (by_rank) parts[i] = ranked(std::move(parts[i]));
  });
  return parts;
}

Table with_predictions(Table table, std::vector<double> matrix, size_t outputs) {
  Names names = table.names();
  names.erase(names.begin(), names.end() - static_cast<ptrdiff_t>(outputs));
  table.columns.resize(table.columns.size() - outputs);
  add_matrix(table, std::move(matrix), names);
  return table;
}

/// Gives the blend its scored rows and its scores, and returns the weights, which are fitted if there are none.
Weights blend_scored_rows(Run& run, const Table& layout, const Parts& parts, Weights weights) {
  run.oof = layout;
  ScoredRows scored(run);
  Judge judge(scored, parts);
  if (weights.empty()) {
    weights = judge.fit(kEveryFold);
    std::vector<double> held_out;
    for (size_t k = 0; scored.folds.size() > 1 && k < scored.folds.size(); ++k) {
      held_out.push_back(judge.fold_scores(judge.fit(k))[k]);
    }
    if (!held_out.empty()) run.findings.held_out = variation_of(held_out).mean;
  }
  for (size_t i = 0; i < parts.size(); ++i) {
    run.findings.blended[i].score = variation_of(judge.fold_scores(judge.only(i))).mean;
  }
  run.fold_scores = judge.fold_scores(weights);
  const Variation variation = variation_of(run.fold_scores);
  run.mean = variation.mean;
  run.deviation = variation.deviation;
  scored.predictions = mix(parts, weights);
  run.oof_score = scored.score(scored.rows);
  run.oof = with_predictions(layout, std::move(scored.predictions), scored.outputs());
  return weights;
}

}  // namespace

Run blend(Context& context, std::span<const Run* const> runs, const BlendOptions& options) {
  if (runs.size() < 2 || runs.size() > kMostRuns) {
    throw InputError("a blend takes from 2 to {} runs, not {}", kMostRuns, runs.size());
  }
  const Run& first = *runs.front();
  for (size_t i = 1; i < runs.size(); ++i) check_alike(first, *runs[i], name_of(runs, 0) + " and " + name_of(runs, i));
  Weights weights = options.weights.empty() ? Weights() : shares_of(options.weights, runs.size());
  if (!first.oof && !first.test) throw InputError("the runs have no predictions to blend");
  if (!first.oof && weights.empty()) throw InputError("the runs scored no rows to fit weights on; give --weights");

  Run run = empty_blend(first, options.by_rank);
  for (size_t i = 0; i < runs.size(); ++i) run.findings.blended.push_back({name_of(runs, i)});
  const auto outputs = static_cast<size_t>(scoring_params(run).loss.num_class);
  if (first.oof) {
    weights = blend_scored_rows(run, *first.oof, predictions_of(runs, &Run::oof, outputs, options.by_rank), weights);
  }
  for (size_t i = 0; i < runs.size(); ++i) run.findings.blended[i].weight = weights[i];
  if (first.test) {
    Table test = with_predictions(*first.test, mix(predictions_of(runs, &Run::test, outputs, options.by_rank), weights),
                                  outputs);
    if (outputs > 1)
      test.columns[test.columns.size() - outputs - 1] = top_classes(test, run.model.classes, 1).columns.back();
    run.test = std::move(test);
  }

  ResultOptions results;
  if (first.findings.top_k > 0) results.top_k = first.findings.top_k;
  if (first.findings.confusion && !options.by_rank) results.threshold = first.findings.confusion->threshold;
  add_findings(run, results);
  context.lap("blend");
  run.device = context.backend().description();
  run.seconds = context.seconds();
  return run;
}

}  // namespace foldboost
