#pragma once

#include <span>
#include <vector>

#include "train/backend.hpp"

namespace foldboost::cpu {

/// The sort_key() of each row's value.
void load_keys(const ColumnView& view, std::span<const uint32_t> rows, uint64_t* keys);

/// Finds one column's bins. A table over the high bits of a value leaves a binary search only a step or two to take.
class Binner {
 public:
  static constexpr size_t kMostRows = 512;

  Binner() = default;

  /// `rows` is how many will be binned, which limits what a table is worth.
  Binner(const BinnedData::ColumnCuts& column, size_t rows);

  /// Bins at most kMostRows rows, and pads them with bin 0 to a whole word.
  template <class Bin>
  void bin(const ColumnView& view, std::span<const uint32_t> rows, Bin* bins) const;

 private:
  uint32_t bucket_of(double value) const;

  bool categorical_ = false;
  uint32_t cuts_ = 0;
  std::vector<uint64_t> keys_;  // Of the cuts, and then enough missing ones for a search to run into.
  int32_t lowest_ = 0;          // The buckets divide the float order from here to highest_.
  int32_t highest_ = 0;
  int shift_ = 0;
  std::vector<uint16_t> first_cut_;  // For each bucket, the cuts in lower ones.
  size_t most_in_bucket_ = 1;
};

}  // namespace foldboost::cpu
