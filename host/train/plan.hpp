// From a fit as the caller gives it to a checked plan.
#pragma once

#include <string_view>

#include "train/batch.hpp"
#include "train/trainer.hpp"

namespace foldboost {

/// What the objective asks of a label, if this one does not suit it.
const char* label_fault(const LossSettings& loss, double label);

/// `name` is what messages call the rows. `metrics` are those that the set is scored by; with none it is not scored.
SetPlan plan_set(Targets targets, const LossSettings& loss, std::span<const Metric> metrics, std::string_view name);

FitPlan plan_fit(Fit fit);

}  // namespace foldboost
