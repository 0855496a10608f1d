// A node's histogram holds running sums: entry t of a column is the sum of its bins 0 to t. Those subtract just as
// plain bins do, and let the search take eight thresholds at once. Gradients and hessians are two planes, of 32-bit
// numbers where the node is small enough and else of 64-bit ones.
#pragma once

#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "cpu/packed.hpp"
#include "cpu/partition.hpp"

namespace foldboost::cpu {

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
  size_t lent() const { return lent_.load(std::memory_order_relaxed); }

 private:
  std::atomic<size_t> lent_ = 0;
  std::mutex mutex_;
  std::array<std::vector<Buffer<int64_t>>, 2> free_;
};

/// Where one tree's sampled columns are found and summed. Rows are first added into *scratch*, where one 64-bit
/// addition serves a gradient and its hessian, and that is flushed into a histogram before either half can overflow.
struct HistogramLayout {
  struct Entry {
    int32_t column;
    uint32_t bins;
    size_t offset;  // In a histogram's planes.
    size_t scratch;
  };

  /// A block of rows is first copied into *strips*, which hold just the sampled bundles, side by side. That pass has
  /// many cache misses in flight at once, and the additions after it have none.
  static constexpr size_t kStripBytes = 16;

  struct Strip {
    const Panel* panel;
    size_t window;                           // Where in the panel's row the bytes are taken from,
    std::array<uint8_t, kStripBytes> picks;  // and which of them.
    size_t bundles;
    size_t scratch;
    size_t stride;  // Scratch slots from one bundle to the next.
  };

  /// A bundle of several columns, whose sums are parted among them before a flush.
  struct Joint {
    struct Digit {
      uint32_t radix;
      uint32_t stretch;  // The product of the later digits' radices.
      size_t scratch;    // Of its lowest value; kUnused if the column is not sampled.
    };
    static constexpr size_t kUnused = ~size_t{0};

    size_t scratch;
    std::vector<Digit> digits;
  };

  struct Sparse {
    const SparseBlock* block;
    size_t scratch;
  };

  HistogramLayout(const Matrix& matrix, std::span<const int32_t> columns);

  const Matrix& matrix;
  std::vector<Entry> entries;  // In the columns' order.
  std::vector<Strip> strips;
  std::vector<Joint> joints;
  std::vector<Sparse> sparse;
  size_t plane = 0;
  size_t scratch = 0;

 private:
  void add_strips(const Panel& panel, uint64_t bundles);
  void place_bundle(const Bundle& bundle, size_t slot);
  size_t take_scratch(size_t slots) { return std::exchange(scratch, scratch + slots); }
};

/// What a tree's histograms are built from.
struct TreeRows {
  const uint64_t* bag;
  uint32_t in_bag;
  const uint64_t* active;  // The bag, less the rows that rounded to zero. Late in a fit on rare classes, most do.
  double active_share;
  const Digit* digit;  // [row][digit]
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
