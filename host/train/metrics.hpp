// Metrics on the host, in the order of summing that core/metric.hpp lays down.
#pragma once

#include "train/trainer.hpp"

namespace foldboost {

struct ScoreView {
  const double* scores;
  size_t row_stride;
  size_t output_stride;
  bool raw;  // Or already through the link.

  double at(size_t row, size_t output = 0) const { return scores[row * row_stride + output * output_stride]; }
};

double compute_metric(Metric metric, const LossSettings& loss, const SetPlan& set, const ScoreView& view);

}  // namespace foldboost
