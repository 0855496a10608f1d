#include "train/plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/vectors.hpp"
#include "train/ranking.hpp"

namespace foldboost {
namespace {

constexpr double kLargestLabel = 1e18;  // Gradients are float, and a label times a weight must fit one.
constexpr double kLargestWeight = 1e18;
constexpr double kLeastShare = 1e-15;
constexpr int kWidestNarrowWeights = 6;  // Binary orders from the typical weight to the largest.

void check_targets(const Targets& targets, const LossSettings& loss, std::string_view name) {
  const size_t rows = targets.labels.size();
  if (rows == 0) throw InputError("{} has no rows", name);
  if (!targets.weights.empty() && targets.weights.size() != rows) {
    throw InputError("{} has {} labels and {} weights", name, rows, targets.weights.size());
  }
  if (!targets.init_scores.empty() && targets.init_scores.size() != rows * loss.num_class) {
    throw InputError("{} needs {} initial scores, not {}", name, rows * loss.num_class, targets.init_scores.size());
  }
  const auto has_bad_weight = [&](size_t row) {
    return !targets.weights.empty() && !(targets.weights[row] >= 0 && targets.weights[row] <= kLargestWeight);
  };
  const auto is_bad = [&](size_t row) {
    return label_fault(loss, targets.labels[row]) != nullptr || has_bad_weight(row);
  };
  if (const std::optional<size_t> bad = find_first(rows, is_bad)) {
    const size_t row = *bad;
    const double label = targets.labels[row];
    if (is_missing(label)) throw InputError("the label in row {} of {} is missing", row + 1, name);
    if (const char* wanted = label_fault(loss, label)) {
      throw InputError("the label in row {} of {} is {}, and objective={} needs it to be {}", row + 1, name, label,
                       objective_name(loss.objective), wanted);
    }
    throw InputError("the weight in row {} of {} is {}; it must be from 0 to 1e18", row + 1, name,
                     targets.weights[row]);
  }
  if (!std::ranges::all_of(targets.init_scores, [](double score) { return std::abs(score) <= kLargestLabel; })) {
    throw InputError("an initial score of {} is missing or beyond 1e18", name);
  }
}

/// Scales by a power of two, so that equal weights stay equal and whole ones keep their ratios.
std::vector<int64_t> fixed_weights(std::span<const double> weights) {
  int exponent = 0;
  std::frexp(std::accumulate(weights.begin(), weights.end(), 0.0), &exponent);
  const double factor = power_of_two(std::min(52 - exponent, 1000));  // Every sum of them is then exact in a double.
  std::vector<int64_t> fixed(weights.size());
  std::ranges::transform(weights, fixed.begin(), [&](double weight) { return std::llround(weight * factor); });
  return fixed;
}

double weight_at(std::span<const double> weights, size_t row) { return weights.empty() ? 1 : weights[row]; }

/// Sums of ones are exact in any order.
SetTotals unweighted_totals(std::span<const double> labels) {
  std::atomic<uint32_t> count = 0;
  parallel_ranges(labels.size(), kLightRowsPerTask, [&](size_t begin, size_t end) {
    count += std::ranges::count_if(labels.subspan(begin, end - begin), [](double label) { return label > 0; });
  });
  SetTotals totals{.weight = static_cast<double>(labels.size())};
  totals.positive_weight = totals.positive_fixed = totals.positives = count;
  totals.negative_weight = totals.negative_fixed = totals.negatives = labels.size() - count;
  return totals;
}

SetTotals count_totals(const SetPlan& set) {
  if (set.weights.empty()) return unweighted_totals(set.labels);
  SetTotals totals;
  for (size_t row = 0; row < set.labels.size(); ++row) {
    const int positive = set.labels[row] > 0 ? 1 : 0;  // A factor, since a branch on it could not be predicted.
    const double weight = set.weights[row];
    const int64_t fixed = set.fixed_weights[row];
    totals.weight += weight;
    totals.positive_weight += positive * weight;
    totals.negative_weight += (1 - positive) * weight;
    totals.positive_fixed += positive * fixed;
    totals.negative_fixed += (1 - positive) * fixed;
    totals.positives += positive;
  }
  totals.negatives = set.labels.size() - totals.positives;
  return totals;
}

/// Multiplies the training weights by class_weight. As in LightGBM's estimators, these count as the rows' own.
void apply_class_weights(const Params& params, Targets& targets) {
  const auto class_of = [&](size_t row) {
    return static_cast<size_t>(params.loss.num_class > 1 ? targets.labels[row] : targets.labels[row] > 0 ? 1 : 0);
  };
  const size_t rows = targets.labels.size();
  std::vector<double> factors = params.class_weights;
  if (params.balance_classes) {
    factors.resize(std::max(params.loss.num_class, 2));
    for (size_t row = 0; row < rows; ++row) ++factors[class_of(row)];
    const double even_share = static_cast<double>(rows) / static_cast<double>(factors.size());
    for (double& factor : factors) factor = even_share / std::max(factor, 1.0);
  }
  targets.weights.resize(rows, 1);
  for (size_t row = 0; row < rows; ++row) targets.weights[row] *= factors[class_of(row)];
}

/// scale_pos_weight and is_unbalance change gradients alone: not the metrics, nor the base score.
std::vector<float> row_weights(const Params& params, const SetPlan& set) {
  double positive = params.scale_pos_weight;
  double negative = 1;
  if (params.is_unbalance && set.totals.positives > 0 && set.totals.negatives > 0) {
    const double ratio = static_cast<double>(set.totals.negatives) / set.totals.positives;
    positive = std::max(ratio, 1.0);
    negative = std::max(1 / ratio, 1.0);
  }
  if (set.weights.empty() && positive == 1 && negative == 1) return {};
  std::vector<float> weights(set.labels.size());
  for (size_t row = 0; row < weights.size(); ++row) {
    const double weight = weight_at(set.weights, row) * (set.labels[row] > 0 ? positive : negative);
    weights[row] = static_cast<float>(std::min(weight, kLargestWeight));
  }
  return weights;
}

Precision choose_precision(Objective objective, std::span<const float> weights) {
  if (!is_classification(objective) && !uses_leaf_quantiles(objective)) return Precision::kBySpread;
  Spread spread;
  for (const float weight : weights) spread.add(weight);
  return spread.is_wide(kWidestNarrowWeights) ? Precision::kTwoDigits : Precision::kOneDigit;
}

/// The constant that minimises the loss.
std::vector<double> base_scores(const LossSettings& loss, const SetPlan& set) {
  const size_t rows = set.labels.size();
  if (loss.objective == Objective::kMulticlass) {
    std::vector<double> shares(loss.num_class);
    for (size_t row = 0; row < rows; ++row) shares[static_cast<size_t>(set.labels[row])] += weight_at(set.weights, row);
    for (double& share : shares) share = portable_log(std::max(share / set.totals.weight, kLeastShare));
    return shares;
  }
  if (uses_leaf_quantiles(loss.objective)) {
    Ranking ranking(rows, set.fixed_weights);
    for (size_t row = 0; row < rows; ++row) ranking.set(row, sort_key(set.labels[row]), row);
    return {ranking.sort().quantile(leaf_quantile(loss))};
  }
  const auto label_sum = [&] {
    double sum = 0;
    for (size_t row = 0; row < rows; ++row) sum += set.labels[row] * weight_at(set.weights, row);
    return sum;
  };
  const double mean =
      (loss.objective == Objective::kBinary ? set.totals.positive_weight : label_sum()) / set.totals.weight;
  if (is_classification(loss.objective)) {
    const double share = std::clamp(mean, kLeastShare, 1 - kLeastShare);
    return {portable_log(share / (1 - share)) / loss.sigmoid};
  }
  const bool logarithmic = loss.objective == Objective::kPoisson || loss.objective == Objective::kTweedie;
  return {logarithmic ? portable_log(std::max(mean, kLeastShare)) : mean};
}

void plan_columns(FitPlan& plan) {
  const auto& columns = plan.data->columns;
  const std::vector<int>& monotone = plan.params.monotone_constraints;
  if (!monotone.empty() && monotone.size() != columns.size()) {
    throw InputError("monotone_constraints has {} values, and the model has {} inputs", monotone.size(),
                     columns.size());
  }
  plan.monotone.assign(monotone.begin(), monotone.end());
  plan.monotone.resize(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    if (plan.monotone[i] != 0 && columns[i].categorical) {
      throw InputError("'{}' is categorical, so it cannot have a monotone constraint", columns[i].name);
    }
    plan.any_monotone = plan.any_monotone || plan.monotone[i] != 0;
    if (columns[i].usable()) plan.usable_columns.push_back(static_cast<int32_t>(i));
  }

  const auto& groups = plan.params.interaction_constraints;
  plan.group_words = ceil_div<size_t>(groups.size(), 32);
  plan.column_groups.resize(columns.size() * plan.group_words);
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const size_t column : groups[group]) {
      if (column >= columns.size()) {
        throw InputError("interaction_constraints names input {}, and the inputs are 0 to {}", column,
                         columns.size() - 1);
      }
      plan.column_groups[column * plan.group_words + group / 32] |= 1U << group % 32;
    }
  }
}

}  // namespace

const char* label_fault(const LossSettings& loss, double label) {
  if (!(std::abs(label) <= kLargestLabel)) return "a number between -1e18 and 1e18";
  if (loss.num_class > 1) {
    return label >= 0 && label < loss.num_class && label == std::floor(label) ? nullptr
                                                                              : "a class from 0 to num_class - 1";
  }
  if (loss.objective == Objective::kCrossEntropy && (label < 0 || label > 1)) return "from 0 to 1";
  if ((loss.objective == Objective::kPoisson || loss.objective == Objective::kTweedie) && label < 0) return "0 or more";
  return nullptr;
}

SetPlan plan_set(Targets targets, const LossSettings& loss, std::span<const Metric> metrics, std::string_view name) {
  check_targets(targets, loss, name);
  SetPlan set{std::move(targets.labels), std::move(targets.weights), {}, std::move(targets.init_scores)};
  if (loss.objective == Objective::kBinary) {
    parallel_ranges(set.labels.size(), kLightRowsPerTask, [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) set.labels[row] = set.labels[row] > 0 ? 1 : 0;
    });
  }
  set.fixed_weights = fixed_weights(set.weights);
  set.totals = count_totals(set);
  set.scored = !metrics.empty();
  if (set.totals.positive_fixed + set.totals.negative_fixed == 0) throw InputError("every weight of {} is zero", name);
  for (const Metric metric : metrics) {
    if (is_ranking(metric) && (set.totals.positive_fixed == 0 || set.totals.negative_fixed == 0)) {
      throw InputError("{} holds only one class, so it has no {}", name, metric_name(metric));
    }
  }
  if (std::ranges::any_of(metrics, is_ranking)) set.by_class = ClassRows(set.labels);
  return set;
}

FitPlan plan_fit(Fit fit) {
  FitPlan plan{std::move(fit.data), std::move(fit.params)};
  Params& params = plan.params;
  for (size_t i = 0; i < plan.data->set_rows.size(); ++i) {
    const std::string name = i == 0 ? "the training set" : fmt::format("validation set {}", i);
    Targets& targets = fit.targets.at(i);
    if (targets.labels.size() != plan.data->set_rows[i]) {
      throw InputError("{} has {} rows and {} labels", name, plan.data->set_rows[i], targets.labels.size());
    }
    if (i == 0 && (params.balance_classes || !params.class_weights.empty())) {
      check_targets(targets, params.loss, name);
      apply_class_weights(params, targets);
    }
    const auto metrics = std::span(params.metrics).first(i > 0 || fit.score_training ? params.metrics.size() : 0);
    plan.sets.push_back(plan_set(std::move(targets), params.loss, metrics, name));
  }
  if (params.stop.early_stopping_round > 0 && (plan.sets.size() < 2 || !plan.sets[1].scored)) {
    throw InputError("early_stopping_round needs a validation set and a metric");
  }

  const SetPlan& training = plan.sets[0];
  const bool averaged =
      params.boost_from_average && training.init_scores.empty() && params.loss.objective != Objective::kCustom;
  plan.base_scores = averaged ? base_scores(params.loss, training) : std::vector<double>(params.loss.num_class);
  for (SetPlan& set : plan.sets) {
    for (size_t i = 0; i < set.init_scores.size(); ++i)
      set.init_scores[i] += plan.base_scores[i % plan.base_scores.size()];
  }
  plan.row_weights = row_weights(params, training);
  plan.precision = choose_precision(params.loss.objective, plan.row_weights);
  plan.first_round = fit.first_round;
  plan_columns(plan);
  return plan;
}

}  // namespace foldboost
