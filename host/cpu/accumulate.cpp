#include "cpu/accumulate.hpp"

#include <algorithm>
#include <utility>

namespace foldboost::cpu {
namespace {

using Strip = HistogramLayout::Strip;
constexpr size_t kStripBytes = HistogramLayout::kStripBytes;
constexpr size_t kRowsAhead = RowBlock::kRowsAhead;

/// A *tile* is the part of a strip that one pass adds: its scratch fits the first-level cache.
constexpr size_t kTileBytes = 8;
constexpr size_t kRowsPerFetch = 4;
constexpr size_t kStripsAtOnce = 4;

/// Rows to bring into the cache while a tile is added, so that waiting for memory and adding overlap.
template <class Slot>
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
    __builtin_prefetch(digits + row * kDigitsIn<Slot>, 0, 2);
  }
};

/// `count` is a multiple of kRowsPerFetch.
template <class Slot, class Cell, size_t kBundles>
void add_tile(const uint8_t* strip, const Slot* values, size_t count, Slot* __restrict scratch, size_t stride,
              Fetch<Slot>& shared_fetch) {
  constexpr size_t kPerWord = sizeof(uint32_t) / sizeof(Cell);
  if constexpr (sizeof(Cell) == 1) stride = stride_for(kByteBins);  // As a constant, it takes no register.
  Fetch<Slot> fetch = shared_fetch;
  for (const Slot* end = values + count; values != end;) {
    fetch.step();
#pragma GCC unroll 4
    for (size_t i = 0; i < kRowsPerFetch; ++i, strip += kStripBytes) {
      const Slot value = *values++;
      std::array<uint32_t, 2> words;
      std::memcpy(words.data(), strip, sizeof words);
#pragma GCC unroll 8
      for (size_t j = 0; j < kBundles; ++j)
        (scratch + j * stride)[static_cast<Cell>(words[j / kPerWord] >> j % kPerWord * 8 * sizeof(Cell))] += value;
    }
  }
  shared_fetch.next = fetch.next;
}

template <class Slot, class Cell>
constexpr auto kTileKernels = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array{&add_tile<Slot, Cell, kIndex + 1>...};
}(std::make_index_sequence<kTileBytes / sizeof(Cell)>());

/// A block's rows, gathered: their packed digits, and their bytes in a few strips of one panel.
template <class Slot>
struct Gathered {
  static constexpr size_t kRows = RowBlock::kMostRows + kRowsPerFetch;

  alignas(64) std::array<Slot, kRows> values;
  alignas(64) std::array<std::array<uint8_t, kRows * kStripBytes>, kStripsAtOnce> bytes;
  Slot total;
};

template <class Slot, size_t kStrips>
void gather(const Strip* strips, const RowBlock& block, const Digit* digits, Gathered<Slot>& out) {
  with_simd([=, &block, &out](auto isa) {
    std::array<decltype(byte_picker(isa, strips->picks)), kStrips> pickers;
    std::array<const uint8_t*, kStrips> windows;
    for (size_t s = 0; s != kStrips; ++s) {
      pickers[s] = byte_picker(isa, strips[s].picks);
      windows[s] = strips[s].panel->cells.data() + strips[s].window;
    }
    const size_t width = kStrips > 0 ? strips->panel->width : 0;
    const size_t count = block.count;
    Slot total{};
#pragma GCC unroll 2
    for (size_t i = 0; i < count; ++i) {
      const size_t row = block.rows[i];
      const size_t soon = block.rows[i + kRowsAhead];
      __builtin_prefetch(digits + soon * kDigitsIn<Slot>);
      if constexpr (kStrips > 0) __builtin_prefetch(windows[0] + soon * width);
      total += out.values[i] = pack_row<Slot>(digits, row);
#pragma GCC unroll 4
      for (size_t s = 0; s != kStrips; ++s)
        pick_bytes(isa, pickers[s], windows[s] + row * width, &out.bytes[s][i * kStripBytes]);
    }
    out.total = total;
    std::fill_n(&out.values[count], kRowsPerFetch, Slot{});
    for (size_t s = 0; s != kStrips; ++s)
      std::fill_n(&out.bytes[s][count * kStripBytes], kRowsPerFetch * kStripBytes, 0);
  });
}

template <class Slot>
constexpr std::array kGatherers{&gather<Slot, 0>, &gather<Slot, 1>, &gather<Slot, 2>, &gather<Slot, 3>,
                                &gather<Slot, kStripsAtOnce>};

template <class Slot>
void add_strip(const Strip& strip, const uint8_t* bytes, const Slot* values, size_t count, Slot* scratch,
               Fetch<Slot>& fetch) {
  const size_t cell_bytes = strip.panel->cell_bytes;
  const size_t tile = strip.bundles * cell_bytes <= kTileBytes ? strip.bundles : (strip.bundles + 1) / 2;
  const auto* kernels = cell_bytes == 1 ? kTileKernels<Slot, uint8_t>.data() : kTileKernels<Slot, uint16_t>.data();
  for (size_t first = 0; first < strip.bundles; first += tile) {
    kernels[std::min(tile, strip.bundles - first) - 1](
        bytes + first * cell_bytes, values, count, scratch + strip.scratch + first * strip.stride, strip.stride, fetch);
  }
}

/// Leaves the rows' values in `gathered`, even if there is no strip.
template <class Slot>
void add_strips(std::span<const Strip> strips, const RowBlock& block, const RowBlock& next, const Digit* digits,
                Gathered<Slot>& gathered, Slot* scratch) {
  if (strips.empty()) return kGatherers<Slot>[0](nullptr, block, digits, gathered);
  const size_t padded = ceil_div(block.count, kRowsPerFetch) * kRowsPerFetch;
  for (std::span<const Strip> rest = strips; !rest.empty();) {
    size_t count = 1;
    while (count < std::min(rest.size(), kStripsAtOnce) && rest[count].panel == rest[0].panel) ++count;
    kGatherers<Slot>[count](rest.data(), block, digits, gathered);
    const bool last = count == rest.size();  // Fetch what will be gathered next.
    const RowBlock& rows = last ? next : block;
    const Panel& panel = *(last ? strips[0] : rest[count]).panel;
    Fetch<Slot> fetch{rows.rows.data(), rows.rows.data() + rows.count, panel.cells.data(), panel.width, digits};
    for (size_t s = 0; s < count; ++s)
      add_strip(rest[s], gathered.bytes[s].data(), gathered.values.data(), padded, scratch, fetch);
    rest = rest.subspan(count);
  }
}

template <class Slot>
[[gnu::noinline]] void add_sparse(const SparseBlock& block, const uint32_t* rows, const Slot* values, size_t count,
                                  Slot* __restrict scratch) {
  const size_t* starts = block.starts.data();
  const uint16_t* entries = block.entries.data();
  for (size_t i = 0; i < count; ++i) {
    __builtin_prefetch(starts + rows[i + kRowsAhead / 2]);
    const uint16_t* soon = entries + starts[rows[i + kRowsAhead / 4]];
    for (size_t line = 0; line < 3; ++line) __builtin_prefetch(soon + 32 * line);
    const Slot value = values[i];
    const uint16_t* end = entries + starts[rows[i] + 1];
    for (const uint16_t* entry = entries + starts[rows[i]]; entry != end; entry += kSparseStep) {
#pragma GCC unroll 8
      for (size_t j = 0; j < kSparseStep; ++j) scratch[entry[j]] += value;
    }
  }
}

/// Takes off the highest digit at a time: its sums are those of equal stretches, which then fold into one.
void part_joint(const HistogramLayout::Joint& joint, Packed total, Packed* scratch) {
  Packed* sums = scratch + joint.scratch;
  for (const auto& digit : joint.digits) {
    const size_t stretch = digit.stretch;
    const bool sampled = digit.scratch != HistogramLayout::Joint::kUnused;
    Packed lowest = total;
    for (size_t value = 1; value < digit.radix; ++value) {
      Packed* own = sums + value * stretch;
      Packed sum = 0;
#pragma GCC ivdep
      for (size_t i = 0; i < stretch; ++i) {
        sum += own[i];
        sums[i] += std::exchange(own[i], 0);
      }
      lowest -= sum;
      if (sampled) scratch[digit.scratch + value] = sum;
    }
    if (sampled) scratch[digit.scratch] = lowest;
  }
  sums[0] = 0;
}

}  // namespace

template <class Slot>
Slot accumulate(const HistogramLayout& layout, const RowBlock& block, const RowBlock& next, const Digit* digits,
                Slot* scratch) {
  Gathered<Slot> gathered;
  add_strips(layout.strips, block, next, digits, gathered, scratch);
  const uint32_t* rows = block.rows.data();
  for (const auto& sparse : layout.sparse)
    add_sparse(*sparse.block, rows, gathered.values.data(), block.count, scratch + sparse.scratch);
  return gathered.total;
}

template Packed accumulate(const HistogramLayout&, const RowBlock&, const RowBlock&, const Digit*, Packed*);
template PackedPair accumulate(const HistogramLayout&, const RowBlock&, const RowBlock&, const Digit*, PackedPair*);

void part_joints(const HistogramLayout& layout, Packed total, Packed* scratch) {
  with_simd([&](auto) {
    for (const auto& joint : layout.joints) part_joint(joint, total, scratch);
  });
}

}  // namespace foldboost::cpu
