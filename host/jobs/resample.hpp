#pragma once

#include <span>

#include "jobs/options.hpp"

namespace foldboost {

/// The rows, in their order, with some left out or repeated so that the classes reach the options' ratios. `labels`
/// has the class of every row of the table, and only those of `rows` are read. The choice depends on nothing but those
/// labels, their order and the seed.
Rows resample(const Rows& rows, std::span<const double> labels, size_t classes, const RowOptions& options,
              uint64_t seed);

}  // namespace foldboost
