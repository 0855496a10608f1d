#include "cpu/accumulate.hpp"
#include "cpu/histogram.hpp"

namespace foldboost::cpu {

HistogramLayout::HistogramLayout(const Matrix& matrix, std::span<const int32_t> columns) : matrix(matrix) {
  std::vector<std::vector<size_t>> in_panel(matrix.panels.size());
  for (const int32_t column : columns) {
    const StoredColumn& stored = matrix.stored[column];
    Entry entry{column, stored.bins, std::exchange(plane, plane + stored.bins), 0};
    if (stored.home == Home::kPanel) {
      in_panel[stored.block].push_back(entries.size());
    } else if (stored.home == Home::kOwn) {
      entry.scratch = std::exchange(scratch, scratch + stored.bins);
      own.push_back(entry);
    } else {
      const SparseBlock* block = &matrix.sparse[stored.block];
      if (sparse.empty() || sparse.back().block != block)
        sparse.push_back({block, std::exchange(scratch, scratch + block->slots)});
      entry.scratch = sparse.back().scratch + stored.offset;
    }
    entries.push_back(entry);
  }
  plane = ceil_div<size_t>(plane + kSearchWidth, kSearchWidth) * kSearchWidth;

  for (size_t panel = 0; panel < in_panel.size(); ++panel) {
    const std::vector<size_t>& members = in_panel[panel];
    const size_t count = ceil_div(members.size(), kTileColumns);
    for (size_t t = 0; t < count; ++t) {
      Tile& tile = tiles.emplace_back(Tile{&matrix.panels[panel], {}, 0, scratch, t == 0});
      for (size_t i = t * members.size() / count; i < (t + 1) * members.size() / count; ++i) {
        Entry& entry = entries[members[i]];
        entry.scratch = std::exchange(scratch, scratch + kTileStride);
        tile.offsets[tile.columns++] = matrix.stored[entry.column].offset;
      }
    }
  }
}

}  // namespace foldboost::cpu
