#include "cpu/accumulate.hpp"

#include <algorithm>
#include <utility>

namespace foldboost::cpu {
namespace {

constexpr size_t kRowsAhead = 32;

/// Kept out of line, so that the offsets stay in registers.
template <size_t kColumns, bool kPrefetch>
[[gnu::noinline]] void add_tile(const HistogramLayout::Tile& tile, const uint32_t* rows, const Packed* values,
                                size_t count, Packed* __restrict scratch) {
  std::array<size_t, kColumns> offsets;
  std::copy_n(tile.offsets.begin(), kColumns, offsets.begin());
  const uint8_t* cells = tile.panel->cells.data();
  const size_t width = tile.panel->width;
  for (size_t i = 0; i < count; ++i) {
    if constexpr (kPrefetch) __builtin_prefetch(cells + rows[i + kRowsAhead] * width + width - 1);
    if constexpr (kPrefetch) __builtin_prefetch(cells + rows[i + kRowsAhead] * width);
    const uint8_t* row = cells + rows[i] * width;
    const Packed value = values[i];
#pragma GCC unroll 8
    for (size_t j = 0; j < kColumns; ++j) scratch[j * kTileStride + row[offsets[j]]] += value;
  }
}

template <bool kPrefetch>
constexpr auto kTileKernels = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array{&add_tile<kIndex + 1, kPrefetch>...};
}(std::make_index_sequence<HistogramLayout::kTileColumns>());

[[gnu::noinline]] void add_sparse(const SparseBlock& block, const uint32_t* rows, const Packed* values, size_t count,
                                  Packed* __restrict scratch) {
  const size_t* starts = block.starts.data();
  const uint16_t* entries = block.entries.data();
  for (size_t i = 0; i < count; ++i) {
    __builtin_prefetch(starts + rows[i + kRowsAhead / 2]);
    const uint16_t* soon = entries + starts[rows[i + kRowsAhead / 4]];
    for (size_t line = 0; line < 3; ++line) __builtin_prefetch(soon + 32 * line);
    const Packed value = values[i];
    const uint16_t* end = entries + starts[rows[i] + 1];
    for (const uint16_t* entry = entries + starts[rows[i]]; entry != end; entry += kSparseStep) {
#pragma GCC unroll 8
      for (size_t j = 0; j < kSparseStep; ++j) scratch[entry[j]] += value;
    }
  }
}

}  // namespace

Packed accumulate(const HistogramLayout& layout, RowBlock& block, const Digit* digits, Packed* scratch) {
  const uint32_t* rows = block.rows.data();
  const size_t count = block.count;
  std::fill_n(&block.rows[count], kRowsAhead, 0);
  std::array<Packed, RowBlock::kRows + kWordRows> values;
  Packed total = 0;
  for (size_t i = 0; i < count; ++i) total += values[i] = pack(digits[rows[i]]);

  for (const auto& tile : layout.tiles) {
    const auto& kernels = tile.first_of_panel ? kTileKernels<true> : kTileKernels<false>;
    kernels[tile.columns - 1](tile, rows, values.data(), count, scratch + tile.scratch);
  }
  for (const auto& sparse : layout.sparse)
    add_sparse(*sparse.block, rows, values.data(), count, scratch + sparse.scratch);
  for (const auto& entry : layout.own) {
    const uint16_t* bins = layout.matrix.stored[entry.column].shorts;
    Packed* slots = scratch + entry.scratch;
    for (size_t i = 0; i < count; ++i) slots[bins[rows[i]]] += values[i];
  }
  return total;
}

}  // namespace foldboost::cpu
