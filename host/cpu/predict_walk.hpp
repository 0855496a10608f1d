// Rows *walk* their trees from the root. A few hundred pairs of a row and a tree take one step each in turn, with no
// branch, so nothing is mispredicted and one pair's loads overlap the others'.
#pragma once

#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "cpu/predict_rows.hpp"
#include "model/inputs.hpp"

namespace foldboost::cpu {

class WalkPlan {
 public:
  WalkPlan(const Forest& forest, std::span<const Tree> trees);

  void route(const InputReader& reader, std::span<const uint32_t> rows, const FoundLeaves& found) const;

  size_t planes() const { return planes_.size(); }

 private:
  struct Plane {
    uint32_t input;
    bool zero_is_missing;
    bool categorical;
  };

  /// A node that tests a value's *key*. A number's rises with it, and is 0 if it is missing. A category's is its index.
  struct Fork {
    uint64_t left_keys;  // So many keys, from first_left on, go left. None at a categorical node.
    uint32_t first_left;
    uint32_t plane;
    int32_t children[2];  // Right, then left: a fork, or ~leaf.
    uint32_t first_word;  // As in Node.
    uint32_t words;
  };

  static void read_keys(const Plane& plane, const InputReader& reader, std::span<const uint32_t> rows, uint64_t* keys);

  template <bool kCategories>
  void walk(std::span<const int32_t> roots, const uint64_t* keys, size_t rows, int32_t* leaves) const;

  std::vector<Plane> planes_;
  std::vector<int32_t> roots_;
  Buffer<Fork> forks_;  // Read at random, so huge pages matter.
  std::vector<uint32_t> category_words_;
};

}  // namespace foldboost::cpu
