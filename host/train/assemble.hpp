// From bins and branches to a model's thresholds and nodes.
#pragma once

#include "train/trainer.hpp"

namespace foldboost {

/// The plan's forest before its first tree.
Forest empty_forest(const FitPlan& plan);

Tree assemble_tree(const FitPlan& plan, const GrownTree& grown);

}  // namespace foldboost
