#pragma once

#include <span>
#include <vector>

#include "jobs/run.hpp"

namespace foldboost {

struct BlendOptions {
  std::vector<double> weights;  // One for each run, on any scale. With none, they are fitted.
  bool by_rank = false;
};

/// The weighted mean of the runs' predictions, as a run with no model. The runs may differ in their folds, but not in
/// their rows. It is scored on the first run's folds, by that run's metric.
Run blend(Context& context, std::span<const Run* const> runs, const BlendOptions& options);

}  // namespace foldboost
