#pragma once

#include <span>
#include <vector>

#include "model/inputs.hpp"
#include "model/rounds.hpp"

namespace foldboost {

/// Exact path-dependent SHAP values of the raw scores, [row][output][input], where one more input at the end holds the
/// expected score.
std::vector<double> shap_values(const Forest& forest, const InputReader& reader, std::span<const uint32_t> rows,
                                Rounds rounds = {});

}  // namespace foldboost
