#include "cpu/matrix.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "base/parallel.hpp"
#include "cpu/masks.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kRowsPerTask = 4096;
constexpr size_t kRowsAtOnce = 256;  // Their part of a panel stays in the first-level cache.

/// The bundle's value for `count` rows from `first`.
void bundle_rows(const Matrix& matrix, const Bundle& bundle, size_t first, size_t count, uint8_t* __restrict values) {
  std::fill_n(values, count, 0);
  for (const uint32_t c : bundle.columns) {
    const StoredColumn& stored = matrix.stored[c];
    const auto radix = static_cast<uint8_t>(stored.bins - stored.first_bin);
    const auto lowest = static_cast<uint8_t>(stored.first_bin);
    const uint8_t* bins = stored.bytes + first;
    for (size_t i = 0; i < count; ++i) values[i] = static_cast<uint8_t>(values[i] * radix + bins[i] - lowest);
  }
}

void bundle_rows(const Matrix& matrix, const Bundle& bundle, size_t first, size_t count, uint16_t* values) {
  std::copy_n(matrix.stored[bundle.columns[0]].shorts + first, count, values);
}

template <class Cell>
void fill_panel(const Matrix& matrix, Panel& panel) {
  // A little padding is worth it where it keeps every row inside one cache line.
  const size_t bundles = panel.bundles.size();
  const size_t width = 3 * std::bit_ceil(bundles) <= 4 * bundles ? std::bit_ceil(bundles) : bundles;
  panel.width = width * sizeof(Cell);
  panel.cells = Buffer<uint8_t>(matrix.training_rows() * panel.width + kWindowBytes);
  parallel_ranges(matrix.training_rows(), kRowsPerTask, [&, width](size_t begin, size_t end) {
    std::array<Cell, kRowsAtOnce> values;
    for (size_t first = begin; first < end; first += kRowsAtOnce) {
      const size_t count = std::min(kRowsAtOnce, end - first);
      for (size_t j = 0; j < bundles; ++j) {
        bundle_rows(matrix, panel.bundles[j], first, count, values.data());
        Cell* to = reinterpret_cast<Cell*>(panel.cells.data()) + first * width + j;
#pragma GCC unroll 4
        for (size_t i = 0, step = width; i < count; ++i) to[i * step] = values[i];
      }
    }
  });
}

void count_entries(const Matrix& matrix, SparseBlock& block, size_t begin, size_t end) {
  std::array<uint16_t, kRowsPerTask> counts{};
  for (const uint32_t c : block.columns) {
    const uint8_t* bins = matrix.stored[c].bytes + begin;
    const auto common = static_cast<uint8_t>(matrix.stored[c].common_bin);
    for (size_t i = 0; i < end - begin; ++i) counts[i] += bins[i] != common ? 1 : 0;
  }
  for (size_t i = 0; i < end - begin; ++i)
    block.starts[begin + i + 1] = ceil_div<size_t>(counts[i], kSparseStep) * kSparseStep;
}

template <class Tag>
void write_entries(Tag isa, const Matrix& matrix, SparseBlock& block, size_t begin, size_t end) {
  std::array<uint16_t*, kRowsAtOnce> next;
  for (size_t row = begin; row < end; ++row) next[row - begin] = &block.entries[block.starts[row]];
  for (const uint32_t c : block.columns) {
    const StoredColumn& stored = matrix.stored[c];
    for (size_t first = begin; first < end; first += kWordRows) {
      const uint8_t* bins = stored.bytes + first;
      uint64_t uncommon = ~bins_between(isa, bins, stored.common_bin, stored.common_bin) & first_rows(end - first);
      for (; uncommon != 0; uncommon &= uncommon - 1) {
        const int i = std::countr_zero(uncommon);
        *next[first - begin + i]++ = static_cast<uint16_t>(stored.offset + bins[i]);
      }
    }
  }
  for (size_t row = begin; row < end; ++row) std::iota(next[row - begin], &block.entries[block.starts[row + 1]], 0);
}

void fill_sparse(const Matrix& matrix, SparseBlock& block) {
  const size_t rows = matrix.training_rows();
  block.starts = Buffer<size_t>(rows + 1);
  block.starts[0] = 0;
  parallel_ranges(rows, kRowsPerTask, [&](size_t begin, size_t end) {
    with_simd([&](auto) { count_entries(matrix, block, begin, end); });
  });
  std::partial_sum(block.starts.data(), block.starts.data() + rows + 1, block.starts.data());
  block.entries = Buffer<uint16_t>(block.starts[rows] + 1);
  parallel_ranges(rows, kRowsPerTask, [&](size_t begin, size_t end) {
    for (size_t first = begin; first < end; first += kRowsAtOnce) {
      with_simd([&](auto isa) { write_entries(isa, matrix, block, first, std::min(first + kRowsAtOnce, end)); });
    }
  });
}

}  // namespace

void store_by_row(Matrix& matrix) {
  for (Panel& panel : matrix.panels)
    (panel.cell_bytes == 1 ? fill_panel<uint8_t> : fill_panel<uint16_t>)(matrix, panel);
  for (SparseBlock& block : matrix.sparse) fill_sparse(matrix, block);
}

}  // namespace foldboost::cpu
