// A forest in the form that predict.cpp sweeps: thresholds and categories become small integer ranks.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "model/forest.hpp"

namespace foldboost::cpu {

/// One input as some nodes see it. A value's rank is 0 if it is missing, and otherwise 1 plus the number of thresholds
/// below it, or 1 plus its category's index.
struct Plane {
  size_t input = 0;
  bool zero_is_missing = false;
  bool categorical = false;
  size_t top_rank = 0;
  std::vector<double> thresholds;  // Padded with infinities to one less than a power of two.
};

/// A node. A row's *place* in a tree is the leaf that it would reach by going left from there on, so only the rows
/// that go right need a new one.
struct Test {
  uint32_t plane;
  uint32_t first_byte;  // Categorical: where its set begins in left_ranks.
  uint16_t place;
  uint16_t right_place;
  uint16_t last_left;  // Numeric: the highest rank that goes left.
  bool missing_right;
  bool categorical;
};

struct TreeTests {
  std::vector<Test> tests;          // Parents come before their children.
  std::vector<uint8_t> left_ranks;  // Sets of ranks, each with a bit for every rank of its plane, and at least 256.
};

class SweepPlan {
 public:
  SweepPlan(const Forest& forest, std::span<const Tree> trees);

  /// Whether every rank and every leaf's number fits. Unless they fit 16 bits, the plan has no trees.
  template <class Cell>
  bool fits() const {
    return top_cell_ <= std::numeric_limits<Cell>::max();
  }

  std::span<const Plane> planes() const { return planes_; }
  const TreeTests& tree(size_t index) const { return trees_[index]; }

 private:
  void add_plane(size_t key, const Input& input, std::vector<double> thresholds);
  TreeTests tests_of(const Tree& tree) const;

  std::vector<uint32_t> plane_of_key_;
  std::vector<Plane> planes_;
  std::vector<TreeTests> trees_;
  size_t top_cell_ = 0;
};

}  // namespace foldboost::cpu
