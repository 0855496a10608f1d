#pragma once

#include <vector>

#include "model/rounds.hpp"
#include "train/backend.hpp"

namespace foldboost::cpu {

/// Raw scores, [row][output], as Backend::predict specifies. The columns are on the host.
std::vector<double> predict(const Forest& forest, const RowSet& set, Rounds rounds = {});

/// The leaf that each row reaches, [row][tree].
std::vector<int32_t> predict_leaves(const Forest& forest, const RowSet& set, Rounds rounds = {});

}  // namespace foldboost::cpu
