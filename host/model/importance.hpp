#pragma once

#include <vector>

#include "model/rounds.hpp"

namespace foldboost {

/// For each input, the total gain of the splits on it, and their number.
struct Importance {
  std::vector<double> gain;
  std::vector<int64_t> splits;
};

Importance importance(const Forest& forest, Rounds rounds = {});

}  // namespace foldboost
