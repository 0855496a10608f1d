// The inner loops of a histogram: adding a block of rows into scratch.
#pragma once

#include "cpu/histogram.hpp"

namespace foldboost::cpu {

/// The stride of a strip whose bundles have at most that many values. The extra cache line keeps their common bins in
/// different sets.
constexpr size_t stride_for(size_t values) { return std::max<size_t>(values, kByteBins) + 8; }

/// Adds the block's rows to every column of the layout, and returns their total. Meanwhile it fetches the `next` rows.
/// A Slot is a Packed or a PackedPair.
template <class Slot>
Slot accumulate(const HistogramLayout& layout, const RowBlock& block, const RowBlock& next, const Digit* digits,
                Slot* scratch);

/// Moves the sums of each bundle of several columns to those columns' own slots. `total` is the rows'.
void part_joints(const HistogramLayout& layout, Packed total, Packed* scratch);

}  // namespace foldboost::cpu
