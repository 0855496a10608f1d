#include "cpu/accumulate.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace foldboost::cpu {
namespace {

using Strip = HistogramLayout::Strip;
constexpr size_t kStripBytes = HistogramLayout::kStripBundles;
constexpr size_t kRowsAhead = RowBlock::kRowsAhead;

/// A *tile* is the part of a strip that one pass adds: its scratch takes half of the first-level cache.
constexpr size_t kTileBundles = 8;
constexpr size_t kRowsPerFetch = 4;

/// Rows to bring into the cache while a tile is added, so that waiting for memory and adding overlap.
struct Fetch {
  const uint32_t* next;
  const uint32_t* end;
  const uint8_t* cells;
  size_t width;
  const Digit* digits;

  void step() {
    if (next == end) return;
    const size_t row = *next++;
    __builtin_prefetch(cells + row * width, 0, 2);
    __builtin_prefetch(cells + row * width + width - 1, 0, 2);
    __builtin_prefetch(digits + row, 0, 2);
  }
};

/// `count` is a multiple of kRowsPerFetch.
template <size_t kBundles>
void add_tile(const uint8_t* strip, const Packed* values, size_t count, Packed* __restrict scratch,
              Fetch& shared_fetch) {
  Fetch fetch = shared_fetch;
  for (const Packed* end = values + count; values != end;) {
    fetch.step();
#pragma GCC unroll 4
    for (size_t i = 0; i < kRowsPerFetch; ++i, strip += kStripBytes) {
      const Packed value = *values++;
      std::array<uint32_t, 2> bytes;
      std::memcpy(bytes.data(), strip, sizeof bytes);
#pragma GCC unroll 8
      for (size_t j = 0; j < kBundles; ++j) scratch[j * kBundleStride + (bytes[j / 4] >> j % 4 * 8 & 0xFF)] += value;
    }
  }
  shared_fetch.next = fetch.next;
}

constexpr auto kTileKernels = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array{&add_tile<kIndex + 1>...};
}(std::make_index_sequence<kTileBundles>());

void copy_strip(const Strip& strip, const RowBlock& block, uint8_t* __restrict out) {
  with_simd([&]<class Tag>(Tag) {
    const BytePicker<Tag> pick(strip.picks);
    const uint8_t* windows = strip.panel->cells.data() + strip.window;
    const size_t width = strip.panel->width;
#pragma GCC unroll 2
    for (size_t i = 0, count = block.count; i < count; ++i) {
      __builtin_prefetch(windows + block.rows[i + kRowsAhead] * width);
      pick(windows + block.rows[i] * width, out + i * kStripBytes);
    }
  });
}

void add_strips(std::span<const Strip> strips, const RowBlock& block, const RowBlock& next, const Digit* digits,
                const Packed* values, Packed* scratch) {
  alignas(64) std::array<uint8_t, RowBlock::kMostRows * kStripBytes> bytes;
  const size_t padded = ceil_div(block.count, kRowsPerFetch) * kRowsPerFetch;
  std::fill(bytes.begin() + block.count * kStripBytes, bytes.begin() + padded * kStripBytes, 0);
  Fetch fetch{};
  for (auto strip = strips.begin(); strip != strips.end(); ++strip) {
    if (strip == strips.begin() || strip->panel != strip[-1].panel) {  // Fetch what will be copied after this panel.
      const auto later =
          std::find_if(strip, strips.end(), [&](const Strip& other) { return other.panel != strip->panel; });
      const RowBlock& rows = later != strips.end() ? block : next;
      const Panel& panel = *(later != strips.end() ? later : strips.begin())->panel;
      fetch = {rows.rows.data(), rows.rows.data() + rows.count, panel.cells.data(), panel.width, digits};
    }
    copy_strip(*strip, block, bytes.data());
    const size_t first = strip->bundles <= kTileBundles ? strip->bundles : (strip->bundles + 1) / 2;
    kTileKernels[first - 1](bytes.data(), values, padded, scratch + strip->scratch, fetch);
    if (first == strip->bundles) continue;
    kTileKernels[strip->bundles - first - 1](&bytes[first], values, padded,
                                             scratch + strip->scratch + first * kBundleStride, fetch);
  }
}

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

void add_shorts(const HistogramLayout& layout, const uint32_t* rows, const Packed* values, size_t count,
                Packed* __restrict scratch) {
  const uint16_t* cells = layout.matrix.shorts.cells.data();
  const size_t width = layout.matrix.shorts.columns.size();
  const std::span shorts = layout.shorts;
  for (size_t i = 0; i < count; ++i) {
    __builtin_prefetch(cells + rows[i + kRowsAhead] * width);
    const uint16_t* row = cells + rows[i] * width;
    for (const auto& column : shorts) scratch[column.scratch + row[column.offset]] += values[i];
  }
}

/// Takes off the highest digit at a time: its sums are those of equal stretches, which then fold into one.
void part_joint(const HistogramLayout::Joint& joint, Packed* scratch) {
  Packed* sums = scratch + joint.scratch;
  size_t stretch = joint.values;
  for (const auto& digit : joint.digits) {
    stretch /= digit.radix;
    for (size_t value = 0; value < digit.radix; ++value) {
      const Packed* own = sums + value * stretch;
      if (digit.scratch != HistogramLayout::Joint::kUnused)
        scratch[digit.scratch + value] = std::accumulate(own, own + stretch, Packed{0});
      if (value == 0 || &digit == &joint.digits.back()) continue;
#pragma GCC ivdep
      for (size_t i = 0; i < stretch; ++i) sums[i] += own[i];
    }
  }
  std::fill_n(sums, joint.values, 0);
}

}  // namespace

Packed accumulate(const HistogramLayout& layout, const RowBlock& block, const RowBlock& next, const Digit* digits,
                  Packed* scratch) {
  const uint32_t* rows = block.rows.data();
  const size_t count = block.count;
  alignas(64) std::array<Packed, RowBlock::kMostRows + kRowsPerFetch> values;
  const Packed total = with_simd([&](auto) {
    std::array<Digit, RowBlock::kMostRows> taken;  // Gathering does not vectorise, and packing does.
#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) taken[i] = digits[rows[i]];
    Packed sum = 0;
    for (size_t i = 0; i < count; ++i) sum += values[i] = pack(taken[i]);
    return sum;
  });
  std::fill_n(&values[count], kRowsPerFetch, 0);

  add_strips(layout.strips, block, next, digits, values.data(), scratch);
  for (const auto& sparse : layout.sparse)
    add_sparse(*sparse.block, rows, values.data(), count, scratch + sparse.scratch);
  if (!layout.shorts.empty()) add_shorts(layout, rows, values.data(), count, scratch);
  return total;
}

void part_joints(const HistogramLayout& layout, Packed* scratch) {
  with_simd([&](auto) {
    for (const auto& joint : layout.joints) part_joint(joint, scratch);
  });
}

}  // namespace foldboost::cpu
