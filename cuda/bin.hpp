#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cuda/context.hpp"
#include "train/backend.hpp"

namespace foldboost::gpu {

/// A DeviceBins for each request. Waits for the stream.
std::vector<std::shared_ptr<const BinnedData>> bin(Context& context, std::span<const BinRequest> requests);

}  // namespace foldboost::gpu
