// What the two ways of finding leaves share: predict_walk.hpp and predict_sweep.hpp.
#pragma once

#include <functional>

#include "model/inputs.hpp"

namespace foldboost::cpu {

/// The leaves that some consecutive rows reach in some consecutive trees.
struct Leaves {
  size_t first_tree;
  size_t trees;
  size_t first_row;
  size_t rows;
  const int32_t* numbers;  // [tree][row]
};

/// Is called from several threads, and for any one row with its trees in order.
using FoundLeaves = std::function<void(const Leaves&)>;

/// Nodes with one key see the same values, a *plane*. An input has two: as it is, and with zero as missing.
inline size_t plane_key(const Node& node) {
  return 2 * static_cast<size_t>(node.input) + (node.words == 0 && node.missing == MissingRule::kZeroAndNan ? 1 : 0);
}

}  // namespace foldboost::cpu
