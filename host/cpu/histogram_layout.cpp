#include <algorithm>
#include <numeric>

#include "cpu/accumulate.hpp"
#include "cpu/histogram.hpp"

namespace foldboost::cpu {

HistogramLayout::HistogramLayout(const Matrix& matrix, std::span<const int32_t> columns) : matrix(matrix) {
  std::vector<uint64_t> wanted(matrix.panels.size());  // A bit for each bundle.
  for (const int32_t column : columns) {
    const StoredColumn& stored = matrix.stored[column];
    Entry entry{column, stored.bins, std::exchange(plane, plane + stored.bins), 0};
    if (stored.home == Home::kPanel) {
      wanted[stored.block] |= uint64_t{1} << stored.offset;
    } else {
      const SparseBlock* block = &matrix.sparse[stored.block];
      if (sparse.empty() || sparse.back().block != block) sparse.push_back({block, take_scratch(block->slots)});
      entry.scratch = sparse.back().scratch + stored.offset;
    }
    entries.push_back(entry);
  }
  plane = ceil_div<size_t>(plane + kEntriesAtOnce, kEntriesAtOnce) * kEntriesAtOnce;
  for (size_t panel = 0; panel < wanted.size(); ++panel) add_strips(matrix.panels[panel], wanted[panel]);
}

void HistogramLayout::add_strips(const Panel& panel, uint64_t bundles) {
  const auto next_byte = [&] { return std::countr_zero(bundles) * panel.cell_bytes; };
  while (bundles != 0) {
    const size_t left = std::popcount(bundles);
    const size_t even_share = ceil_div(left, ceil_div(left * panel.cell_bytes, kStripBytes));
    const size_t window = panel.width <= kWindowBytes ? 0 : std::min(next_byte(), panel.width - kWindowBytes);
    Strip& strip = strips.emplace_back(Strip{&panel, window});
    std::array<const Bundle*, kStripBytes> taken{};
    for (; strip.bundles < even_share && next_byte() - window < kWindowBytes; bundles &= bundles - 1) {
      std::iota(strip.picks.begin() + strip.bundles * panel.cell_bytes,
                strip.picks.begin() + (strip.bundles + 1) * panel.cell_bytes, next_byte() - window);
      const Bundle* bundle = taken[strip.bundles++] = &panel.bundles[std::countr_zero(bundles)];
      strip.stride = std::max(strip.stride, stride_for(bundle->values));
    }
    strip.scratch = take_scratch(strip.bundles * strip.stride);
    for (size_t i = 0; i < strip.bundles; ++i) place_bundle(*taken[i], strip.scratch + i * strip.stride);
  }
}

void HistogramLayout::place_bundle(const Bundle& bundle, size_t slot) {
  const auto sampled = [&](uint32_t column) {
    const auto entry = std::ranges::lower_bound(entries, static_cast<int32_t>(column), {}, &Entry::column);
    return entry != entries.end() && std::cmp_equal(entry->column, column) ? &*entry : nullptr;
  };
  if (bundle.columns.size() == 1) {
    sampled(bundle.columns[0])->scratch = slot;
    return;
  }
  Joint& joint = joints.emplace_back(Joint{slot, {}});
  joint.digits.reserve(bundle.columns.size());
  uint32_t stretch = bundle.values;
  for (const uint32_t column : bundle.columns) {
    const StoredColumn& stored = matrix.stored[column];
    Entry* entry = sampled(column);
    if (entry != nullptr) entry->scratch = take_scratch(stored.bins);
    const uint32_t radix = stored.bins - stored.first_bin;
    stretch /= radix;
    joint.digits.push_back({radix, stretch, entry != nullptr ? entry->scratch + stored.first_bin : Joint::kUnused});
  }
}

}  // namespace foldboost::cpu
