#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "model/forest.hpp"

namespace foldboost {

/// Some consecutive rounds of a forest, by default all. The base scores count as part of round 0.
struct Rounds {
  size_t first = 0;
  size_t count = ~size_t{0};

  std::span<const Tree> trees(const Forest& forest) const {
    const size_t begin = std::min(first, forest.rounds());
    const size_t size = std::min(count, forest.rounds() - begin);
    return std::span(forest.trees).subspan(begin * forest.outputs(), size * forest.outputs());
  }

  double base_score(const Forest& forest, size_t output) const { return first == 0 ? forest.base_scores[output] : 0; }
};

}  // namespace foldboost
