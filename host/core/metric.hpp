// Every metric is a sum of one term for each row, times the row's weight, and a last step.
//
// The sum is taken in a fixed order, since early stopping depends on its last bit. Terms are cut into chunks of
// kSumChunk, the last one padded with zeros. In a chunk, lane j starts from 0 and adds terms j, j + 32, and so on. Then
// lane j adds lane j + 16, then j + 8, and so on down to lane 0: a warp's shuffle. While more than one chunk remains,
// the chunks' sums are added in the same way.
#pragma once

#include "core/loss.hpp"
#include "core/ranked.hpp"

namespace foldboost {

inline constexpr uint32_t kSumLanes = 32;
inline constexpr uint32_t kSumChunk = 1024;

FB_HD bool is_ranking(Metric metric) { return metric == Metric::kAuc || metric == Metric::kAveragePrecision; }
FB_HD bool is_multiclass(Metric metric) {
  return metric == Metric::kMultiLogLoss || metric == Metric::kMultiError || metric == Metric::kMapAtK;
}
FB_HD bool is_maximised(Metric metric) { return is_ranking(metric) || metric == Metric::kMapAtK; }

FB_HD double surprise(double probability) { return -portable_log(greater(probability, 1e-15)); }

/// The term of a metric with one output, from the prediction after the link.
FB_HD double row_term(Metric metric, const LossSettings& loss, double prediction, double label) {
  constexpr double kLeastMean = 1e-10;
  const double error = prediction - label;
  switch (metric) {
    case Metric::kBinaryLogLoss:
      return surprise(label > 0 ? prediction : 1 - prediction);
    case Metric::kCrossEntropy:
      return label * surprise(prediction) + (1 - label) * surprise(1 - prediction);
    case Metric::kBinaryError:
      return (prediction > 0.5) == (label > 0) ? 0 : 1;
    case Metric::kL1:
      return magnitude(error);
    case Metric::kHuber:
      return magnitude(error) <= loss.alpha ? 0.5 * error * error : loss.alpha * (magnitude(error) - 0.5 * loss.alpha);
    case Metric::kQuantile:
      return error > 0 ? (1 - loss.alpha) * error : -loss.alpha * error;
    case Metric::kPoisson:
      return greater(prediction, kLeastMean) - label * portable_log(greater(prediction, kLeastMean));
    case Metric::kTweedie: {
      const double power = loss.tweedie_variance_power;
      const double log_mean = portable_log(greater(prediction, kLeastMean));
      return portable_exp((2 - power) * log_mean) / (2 - power) -
             label * portable_exp((1 - power) * log_mean) / (1 - power);
    }
    default:
      return error * error;
  }
}

/// The odds of one class against the label, from their raw scores. Added in class order, they are 1 / probability.
FB_HD double odds_over_label(double score, double own) { return portable_exp(lesser(score - own, 100.0)); }

/// The term of a multiclass metric. score_of(k) is a raw score if `raw`, and else a probability.
template <class ScoreOf>
FB_HD double class_term(Metric metric, const LossSettings& loss, bool raw, int label, const ScoreOf& score_of) {
  const double own = score_of(label);
  if (metric == Metric::kMultiLogLoss) {
    if (!raw) return surprise(own);
    double total = 0;
    for (int k = 0; k < loss.num_class; ++k) total += odds_over_label(score_of(k), own);
    return surprise(1 / total);
  }
  int place = 0;  // From 1; a tie counts against the label, as in LightGBM.
  for (int k = 0; k < loss.num_class; ++k) place += score_of(k) >= own ? 1 : 0;
  if (metric == Metric::kMultiError) return place > loss.multi_error_top_k ? 1 : 0;
  return place <= loss.eval_at ? 1.0 / place : 0;
}

/// The totals of one scored set. A label above 0 is positive.
struct SetTotals {
  double weight = 0;
  double positive_weight = 0;
  double negative_weight = 0;
  int64_t positive_fixed = 0;  // The same two in fixed weights, or in rows where there are no weights.
  int64_t negative_fixed = 0;
  uint32_t positives = 0;
  uint32_t negatives = 0;

  /// AUC sorts only the rarer class, by the sort_key() of its raw scores. The term of a row of the other class is its
  /// Ranked::midrank() among those, and the rarer class's own terms are 0.
  FB_HD bool sorts_positives() const { return positives <= negatives; }
};

/// Average precision sorts both classes. This is a positive row's term; a negative's is 0.
FB_HD double precision_term(const Ranked& positives, const Ranked& negatives, uint64_t key) {
  const int64_t hits = positives.weight_from(key);
  return static_cast<double>(hits) / static_cast<double>(greater<int64_t>(hits + negatives.weight_from(key), 1));
}

FB_HD double finish_metric(Metric metric, const SetTotals& totals, double sum) {
  switch (metric) {
    case Metric::kAuc:
      return totals.sorts_positives() ? 1 - sum / (totals.negative_weight * static_cast<double>(totals.positive_fixed))
                                      : sum / (totals.positive_weight * static_cast<double>(totals.negative_fixed));
    case Metric::kAveragePrecision:
      return sum / totals.positive_weight;
    case Metric::kRmse:
      return __builtin_sqrt(sum / totals.weight);
    default:
      return sum / totals.weight;
  }
}

/// How far a fit has come, and whether it should stop.
struct Progress {
  int32_t rounds = 0;
  int32_t best_round = 0;
  double best = 0;
  bool finished = false;

  /// Whether the next round could be the last.
  FB_HD bool may_finish(const StopSettings& stop) const {
    const bool stopping = stop.early_stopping_round > 0;
    return rounds + 1 >= stop.num_iterations || (stopping && rounds + 1 - best_round >= stop.early_stopping_round);
  }

  /// Counts a round. `watched` is the first metric on set 1; it is not read unless early_stopping_round is positive.
  /// Returns whether this round is the best so far, so that set 1's scores are worth keeping.
  FB_HD bool observe(const StopSettings& stop, bool maximised, double watched) {
    const bool stopping = stop.early_stopping_round > 0;
    const double lead = maximised ? watched - best : best - watched;
    const bool improved = !stopping || rounds == 0 || lead > stop.early_stopping_min_delta;
    finished = improved ? rounds + 1 >= stop.num_iterations : may_finish(stop);
    ++rounds;
    if (improved) {
      best_round = rounds;
      best = watched;
    }
    return improved;
  }
};

}  // namespace foldboost
