#include "cpu/histogram.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "base/parallel.hpp"
#include "cpu/accumulate.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kRowsPerClaim = 4096;
constexpr size_t kClaimsPerThread = 12;
constexpr size_t kCellsPerEntry = 24;  // A second thread pays off if it adds this many cells for each that it flushes.
constexpr size_t kEntriesPerTask = 16384;

/// A thread's scratch, which is all zeros between uses.
template <class Slot>
Slot* zeroed_scratch(size_t slots) {
  thread_local std::vector<Slot> scratch;
  if (scratch.size() < slots + kEntriesAtOnce) scratch.resize(slots + kEntriesAtOnce);
  return scratch.data();
}

/// Turns scratch into running sums in the two planes at `g`, and clears it.
void flush(const HistogramLayout& layout, Packed* scratch, Packed total, int32_t* g) {
  part_joints(layout, total, scratch);
  with_simd([=, &layout, h = g + layout.plane](auto isa) {
    for (const auto& entry : layout.entries) {
      Packed* slots = scratch + entry.scratch;
      const size_t bins = entry.bins;
      const StoredColumn& stored = layout.matrix.stored[entry.column];
      if (stored.home == Home::kSparse)
        slots[stored.common_bin] = total - std::accumulate(slots, slots + bins, Packed{0});
      unpack_running(isa, slots, bins, g + entry.offset, h + entry.offset);
      if (stored.home != Home::kSparse) std::fill_n(slots, bins, 0);
    }
  });
  for (const auto& sparse : layout.sparse) std::fill_n(scratch + sparse.scratch, sparse.block->slots, 0);
}

/// Writes them to a wide histogram instead, as the given digit, or adds them to what has been `written` there.
void flush_digit(const HistogramLayout& layout, Packed* scratch, Packed total, int digit, bool written, int64_t* wide) {
  thread_local std::vector<int32_t> narrow;
  narrow.resize(std::max(narrow.size(), 2 * layout.plane));
  flush(layout, scratch, total, narrow.data());
  with_simd([=, from = narrow.data(), count = 2 * layout.plane](auto) {
    for (size_t i = 0; i < count; ++i) wide[i] = (written ? wide[i] : 0) + (int64_t{from[i]} << digit * kDigitBits);
  });
}

/// One thread's share of a histogram.
class Builder {
 public:
  Builder(const HistogramLayout& layout, const TreeRows& tree, Histogram histogram)
      : layout_(layout),
        tree_(tree),
        scratch_(zeroed_scratch<Packed>(layout.scratch)),
        pairs_(tree.digits == 2 ? zeroed_scratch<PackedPair>(layout.scratch) : nullptr),
        built_{std::move(histogram)} {}

  void add(std::span<RowWord> words, double rows_per_word) {
    std::array<RowBlock, 2> blocks;
    const auto take = [&](RowBlock& block) {
      with_simd([&](auto isa) { block.take(isa, words, tree_.active, rows_per_word); });
    };
    take(blocks[0]);
    for (size_t i = 0; blocks[i].count > 0; i ^= 1) {
      const RowBlock& block = blocks[i];
      take(blocks[i ^ 1]);
      if (unflushed_ + block.count > kRowsPerFlush) flush_all();
      unflushed_ += block.count;
      const auto add_to = [&](auto* slots) { return accumulate(layout_, block, blocks[i ^ 1], tree_.digit, slots); };
      totals_ += pairs_ != nullptr ? add_to(pairs_) : PackedPair{add_to(scratch_)};
    }
  }

  BuiltHistogram finish() {
    flush_all();
    return std::move(built_);
  }

 private:
  void move_to_scratch(int digit) const {
    with_simd([digit, to = scratch_, from = pairs_, count = layout_.scratch](auto) {
      if (digit == 0) {
        for (size_t i = 0; i < count; ++i) to[i] = from[i][0];
      } else {
        for (size_t i = 0; i < count; ++i) to[i] = from[i][1];
        std::fill_n(from, count, PackedPair{});
      }
    });
  }

  /// A narrow histogram has one digit and few enough rows, so it is flushed just once.
  void flush_all() {
    for (int d = 0; d < tree_.digits; ++d) {
      if (pairs_ != nullptr) move_to_scratch(d);
      built_.histogram.visit([&]<class Sum>(Sum* g) {
        if constexpr (sizeof(Sum) == sizeof(int32_t)) {
          flush(layout_, scratch_, totals_[d], g);
        } else {
          flush_digit(layout_, scratch_, totals_[d], d, std::exchange(written_, true), g);
        }
      });
      const int64_t unit = int64_t{1} << d * kDigitBits;
      built_.total = built_.total + Sums{gradient_in(totals_[d]) * unit, hessian_in(totals_[d]) * unit};
    }
    totals_ = PackedPair{};
    unflushed_ = 0;
  }

  const HistogramLayout& layout_;
  const TreeRows& tree_;
  Packed* scratch_;
  PackedPair* pairs_;  // Where rows are added if the tree has two digits.
  BuiltHistogram built_;
  PackedPair totals_{};
  size_t unflushed_ = 0;
  bool written_ = false;
};

/// out = a + sign * b over a range of entries. Unsigned, since the unused entries after the last column hold anything.
template <int kSign>
void combine(const Histogram& out, const Histogram& a, const Histogram& b, size_t begin, size_t end) {
  out.visit([&]<class Out>(Out* to) {
    a.visit([&](const auto* from) {
      b.visit([&](const auto* other) {
        with_simd([=](auto) {
          using Bits = std::make_unsigned_t<Out>;
#pragma GCC ivdep
          for (size_t i = begin; i < end; ++i) {
            to[i] =
                static_cast<Out>(static_cast<Bits>(from[i]) + static_cast<Bits>(kSign) * static_cast<Bits>(other[i]));
          }
        });
      });
    });
  });
}

}  // namespace

Histogram HistogramPool::acquire(size_t plane, bool wide) {
  Histogram histogram{{}, plane, wide};
  {
    const std::scoped_lock lock(mutex_);
    ++lent_;
    auto& free = free_[wide ? 1 : 0];
    if (!free.empty()) {
      histogram.memory = std::move(free.back());
      free.pop_back();
    }
  }
  const size_t needed = wide ? 2 * plane : plane;
  if (histogram.memory.size() < needed)
    histogram.memory = Buffer<int64_t>(needed + needed / 8);  // Trees vary a little.
  return histogram;
}

void HistogramPool::release(Histogram& histogram) {
  if (!histogram) return;
  const std::scoped_lock lock(mutex_);
  --lent_;
  free_[histogram.wide ? 1 : 0].push_back(std::move(histogram.memory));
}

BuiltHistogram build_histogram(const HistogramLayout& layout, const TreeRows& tree, const RowList& rows,
                               HistogramPool& pool) {
  const std::span<RowWord> words = rows.words.first(rows.words_before(layout.matrix.training_words()));
  const double rows_per_word = rows.in_bag * tree.active_share / std::max(static_cast<double>(words.size()), 1.0);
  const auto start = [&] {
    return Builder(layout, tree, pool.acquire(layout.plane, tree.needs_wide_sums(rows.in_bag)));
  };
  const size_t useful =
      std::min(rows.in_bag / kRowsPerClaim, rows.in_bag * layout.entries.size() / (kCellsPerEntry * layout.plane));
  if (useful < 2 || thread_count() == 1) {
    Builder builder = start();
    builder.add(words, rows_per_word);
    return builder.finish();
  }

  // Threads claim stretches of the list as they come free, so a part that finds nothing left costs nothing.
  const size_t stretch =
      ceil_div<size_t>(words.size(), std::min(rows.in_bag / kRowsPerClaim, kClaimsPerThread * thread_count()));
  std::atomic<size_t> next = 0;
  std::vector<BuiltHistogram> parts(std::min<size_t>(useful, thread_count()));
  parallel_for(parts.size(), [&](size_t part) {
    size_t first = next.fetch_add(stretch);
    if (first >= words.size()) return;
    Builder builder = start();
    for (; first < words.size(); first = next.fetch_add(stretch)) {
      builder.add(words.subspan(first, std::min(stretch, words.size() - first)), rows_per_word);
    }
    parts[part] = builder.finish();
  });
  std::erase_if(parts, [](const BuiltHistogram& part) { return !part.histogram; });
  BuiltHistogram& sum = parts[0];
  const std::span others = std::span(parts).subspan(1);
  const size_t grain = ceil_div(kEntriesPerTask / kEntriesAtOnce, std::max<size_t>(others.size(), 1)) * kEntriesAtOnce;
  parallel_ranges(others.empty() ? 0 : 2 * layout.plane, grain, [&](size_t begin, size_t end) {
    for (const BuiltHistogram& other : others) combine<1>(sum.histogram, sum.histogram, other.histogram, begin, end);
  });
  for (BuiltHistogram& other : others) {
    sum.total = sum.total + other.total;
    pool.release(other.histogram);
  }
  return std::move(sum);
}

Histogram subtract(Histogram parent, const Histogram& child, bool wide, HistogramPool& pool) {
  if (parent.wide == wide) {
    combine<-1>(parent, parent, child, 0, 2 * parent.plane);
    return parent;
  }
  Histogram sibling = pool.acquire(parent.plane, wide);
  combine<-1>(sibling, parent, child, 0, 2 * parent.plane);
  pool.release(parent);
  return sibling;
}

}  // namespace foldboost::cpu
