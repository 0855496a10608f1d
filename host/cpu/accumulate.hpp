// The inner loops of a histogram: adding a block of rows into scratch.
#pragma once

#include "cpu/histogram.hpp"

namespace foldboost::cpu {

/// The stride of a strip whose bundles have at most that many values. The extra cache line keeps their common bins in
/// different sets.
constexpr size_t stride_for(size_t values) { return std::max<size_t>(values, kByteBins) + 8; }

/// A gradient in the high half and a hessian in the low one, which borrows from it when negative.
using Packed = uint64_t;

inline Packed pack(Digit digit) {
  return (static_cast<Packed>(static_cast<int32_t>(digit) >> 16) << 32) +
         static_cast<Packed>(static_cast<int16_t>(digit));
}
inline int32_t hessian_in(Packed packed) { return static_cast<int32_t>(packed); }
inline int32_t gradient_in(Packed packed) { return static_cast<int32_t>((packed + (Packed{1} << 31)) >> 32); }

/// Adds the block's rows to every column of the layout, and returns their total. Meanwhile it fetches the `next` rows.
Packed accumulate(const HistogramLayout& layout, const RowBlock& block, const RowBlock& next, const Digit* digits,
                  Packed* scratch);

/// Moves the sums of each bundle of several columns to those columns' own slots.
void part_joints(const HistogramLayout& layout, Packed* scratch);

}  // namespace foldboost::cpu
