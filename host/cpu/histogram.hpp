// A node's histogram holds running sums: entry t of a column is the sum of its bins 0 to t. Those subtract just as
// plain bins do, and let the search take eight thresholds at once. Gradients and hessians are two planes, of 32-bit
// numbers where the node is small enough and else of 64-bit ones.
#pragma once

#include <mutex>
#include <vector>

#include "cpu/partition.hpp"

namespace foldboost::cpu {

/// The search reads this far past a column's last entry.
inline constexpr uint32_t kSearchWidth = 8;

struct Histogram {
  Buffer<int64_t> memory;
  size_t plane = 0;
  bool wide = false;

  explicit operator bool() const { return memory.data() != nullptr; }

  /// Calls visitor(gradient plane); the hessians follow it.
  template <class Visitor>
  auto visit(const Visitor& visitor) const {
    return wide ? visitor(memory.data()) : visitor(reinterpret_cast<int32_t*>(memory.data()));
  }
};

/// Hands back the histogram released last, which is likely still in the cache.
class HistogramPool {
 public:
  Histogram acquire(size_t plane, bool wide);
  void release(Histogram& histogram);

 private:
  std::mutex mutex_;
  std::array<std::vector<Buffer<int64_t>>, 2> free_;
};

/// Where one tree's sampled columns are found and summed. Rows are first added into *scratch*, where one 64-bit
/// addition serves a gradient and its hessian, and that is flushed into a histogram before either half can overflow.
struct HistogramLayout {
  /// A tile's columns are added in one pass over a block of rows. Their scratch fits the first-level cache.
  static constexpr size_t kTileColumns = 8;

  struct Entry {
    int32_t column;
    uint32_t bins;
    size_t offset;  // In a histogram's planes.
    size_t scratch;
  };

  struct Tile {
    const Panel* panel;
    std::array<uint8_t, kTileColumns> offsets;
    size_t columns;
    size_t scratch;
    bool first_of_panel;
  };

  struct Sparse {
    const SparseBlock* block;
    size_t scratch;
  };

  HistogramLayout(const Matrix& matrix, std::span<const int32_t> columns);

  const Matrix& matrix;
  std::vector<Entry> entries;  // In the columns' order.
  std::vector<Tile> tiles;
  std::vector<Sparse> sparse;
  std::vector<Entry> own;
  size_t plane = 0;
  size_t scratch = 0;
};

/// One digit of a row's gradient, in the high half, and of its hessian.
using Digit = uint32_t;

/// What a tree's histograms are built from.
struct TreeRows {
  const uint64_t* bag;
  std::array<const Digit*, 2> digit;
  int digits;

  bool needs_wide_sums(uint32_t rows) const { return digits > 1 || rows > kRowsPerFlush; }
};

struct BuiltHistogram {
  Histogram histogram;
  Sums total;
};

BuiltHistogram build_histogram(const HistogramLayout& layout, const TreeRows& tree, const RowList& rows,
                               HistogramPool& pool);

/// The sibling's histogram, in the parent's memory where that suits.
Histogram subtract(Histogram parent, const Histogram& child, bool wide, HistogramPool& pool);

}  // namespace foldboost::cpu
