// Gradients, hessians and links, by LightGBM's formulas. Scores and labels are double; the work for a row is float.
#pragma once

#include <type_traits>

#include "core/math.hpp"
#include "core/settings.hpp"

namespace foldboost {

struct Gradient {
  float g = 0;
  float h = 0;
};

FB_HD bool is_classification(Objective objective) {
  return objective == Objective::kBinary || objective == Objective::kMulticlass ||
         objective == Objective::kCrossEntropy;
}

/// These losses have no curvature, so a leaf's value is a quantile of its rows' residuals.
FB_HD bool uses_leaf_quantiles(Objective objective) {
  return objective == Objective::kL1 || objective == Objective::kQuantile;
}

FB_HD double leaf_quantile(const LossSettings& loss) { return loss.objective == Objective::kL1 ? 0.5 : loss.alpha; }

/// The logistic loss in steps: portable_exp() of the first is the odds that the second takes.
FB_HD float log_odds_against(const LossSettings& loss, double score) {
  return clamped(-static_cast<float>(loss.sigmoid) * static_cast<float>(score), -80.0F, 80.0F);
}

FB_HD Gradient logistic_gradient(const LossSettings& loss, float odds_against, double label) {
  const auto k = static_cast<float>(loss.sigmoid);
  const auto y = static_cast<float>(label);
  const float p = 1 / (1 + odds_against);
  const float q = odds_against * p;  // 1 - p, without the cancellation.
  return {k * (p * (1 - y) - q * y), k * k * p * q};
}

/// The unweighted gradient of a loss with one output. `objective` is loss.objective, apart so that it can be a
/// constant.
FB_HD Gradient row_gradient(Objective objective, const LossSettings& loss, double score, double label) {
  const auto residual = static_cast<float>(score - label);
  const auto f = static_cast<float>(score);
  const auto y = static_cast<float>(label);
  const auto alpha = static_cast<float>(loss.alpha);
  switch (objective) {
    case Objective::kBinary:
    case Objective::kCrossEntropy:
      return logistic_gradient(loss, portable_exp(log_odds_against(loss, score)), label);
    case Objective::kL1:
      return {(residual > 0 ? 1.0F : 0.0F) - (residual < 0 ? 1.0F : 0.0F), 1};
    case Objective::kHuber:
      return {clamped(residual, -alpha, alpha), 1};
    case Objective::kQuantile:
      return {residual >= 0 ? 1 - alpha : -alpha, 1};
    case Objective::kPoisson: {
      const float mean = portable_exp(f);
      return {mean - y, mean * portable_exp(static_cast<float>(loss.poisson_max_delta_step))};
    }
    case Objective::kTweedie: {
      const auto power = static_cast<float>(loss.tweedie_variance_power);
      const float pull = y * portable_exp((1 - power) * f);
      const float push = portable_exp((2 - power) * f);
      return {push - pull, (2 - power) * push - (1 - power) * pull};
    }
    default:
      return {residual, 1};
  }
}

/// Softmax for a row: `top` is its highest score, and `total` the sum of its terms in class order.
FB_HD float softmax_exponent(double score, double top) { return greater(static_cast<float>(score - top), -70.0F); }
FB_HD float softmax_term(double score, double top) { return portable_exp(softmax_exponent(score, top)); }

FB_HD Gradient softmax_gradient(float term, float total, bool is_label, int classes) {
  const float p = term / total;
  return {is_label ? p - 1 : p, static_cast<float>(classes) / static_cast<float>(classes - 1) * p * (1 - p)};
}

FB_HD Gradient weighted(Gradient gradient, float weight) { return {gradient.g * weight, gradient.h * weight}; }

/// The prediction for a raw score, for a loss with one output.
FB_HD double link(const LossSettings& loss, double score) {
  switch (loss.objective) {
    case Objective::kBinary:
    case Objective::kCrossEntropy:
      return logistic(loss.sigmoid * score);
    case Objective::kPoisson:
    case Objective::kTweedie:
      return portable_exp(score);
    default:
      return score;
  }
}

/// Turns one row's raw scores into its predictions.
FB_HD void link_row(const LossSettings& loss, double* scores) {
  if (loss.objective != Objective::kMulticlass) {
    scores[0] = link(loss, scores[0]);
    return;
  }
  double top = scores[0];
  double total = 0;
  for (int k = 1; k < loss.num_class; ++k) top = greater(top, scores[k]);
  for (int k = 0; k < loss.num_class; ++k) total += scores[k] = portable_exp(scores[k] - top);
  for (int k = 0; k < loss.num_class; ++k) scores[k] /= total;
}

}  // namespace foldboost
