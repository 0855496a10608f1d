// Many rows are *swept* through small trees: a block's values are replaced by their ranks among the forest's
// thresholds, one byte each where that is enough, and each node in turn then tests the whole block in a few vector
// instructions. That does more comparisons than walking, but 32 at a time.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "cpu/predict_rows.hpp"
#include "model/inputs.hpp"

namespace foldboost::cpu {

inline constexpr size_t kSweptRows = 256;  // In a block, which costs the same however few of them are there.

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

  void route(const InputReader& reader, std::span<const uint32_t> rows, const FoundLeaves& found) const;

 private:
  template <class Cell>
  void sweep(const InputReader& reader, std::span<const uint32_t> rows, const FoundLeaves& found) const;

  void add_plane(size_t key, const Input& input, std::vector<double> thresholds);
  TreeTests tests_of(const Tree& tree) const;

  std::vector<uint32_t> plane_of_key_;
  std::vector<Plane> planes_;
  std::vector<TreeTests> trees_;
  size_t top_cell_ = 0;
};

}  // namespace foldboost::cpu
