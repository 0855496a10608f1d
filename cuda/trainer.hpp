#pragma once

#include <memory>
#include <span>

#include "cuda/context.hpp"
#include "train/trainer.hpp"

namespace foldboost::gpu {

/// Each plan's data is a DeviceBins of this context's GPU. Throws OutOfDeviceMemory if the batch does not fit.
std::unique_ptr<Trainer> make_trainer(Context& context, std::span<const FitPlan> plans);

/// About how much device memory a fit takes, its bins and its metrics included.
size_t fit_bytes(const FitShape& shape);

}  // namespace foldboost::gpu
