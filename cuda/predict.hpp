#pragma once

#include <vector>

#include "cuda/context.hpp"
#include "train/backend.hpp"

namespace foldboost::gpu {

/// Raw scores, [row][output], as Backend::predict specifies.
std::vector<double> predict(Context& context, const Forest& forest, const RowSet& set);

}  // namespace foldboost::gpu
