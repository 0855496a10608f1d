#pragma once

#include "train/trainer.hpp"

namespace foldboost::cpu {

/// Threads go to fits first, then to a round's trees, and then to the loops inside a tree.
std::unique_ptr<Trainer> make_trainer(std::span<const FitPlan> plans);

}  // namespace foldboost::cpu
