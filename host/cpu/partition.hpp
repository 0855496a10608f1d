// A node's rows, as a mask for each word that holds any. Splitting a large node then compares 64 bins at once and moves
// 12 bytes for them, where a list of row numbers would move 256. Rows outside the bag and rows that are only scored
// ride along for next to nothing, so no tree is ever walked to update scores.
#pragma once

#include <algorithm>
#include <mutex>
#include <span>
#include <vector>

#include "core/growth.hpp"
#include "cpu/masks.hpp"
#include "cpu/matrix.hpp"

namespace foldboost::cpu {

struct RowList {
  std::span<RowWord> words;  // Rising.
  uint32_t in_bag = 0;

  /// How many of its words are below that one.
  size_t words_before(size_t word) const;
};

/// Memory for one tree's lists, kept for the next tree.
class RowArena {
 public:
  std::span<RowWord> take(size_t words);
  std::span<RowWord> copy(std::span<const RowWord> words);
  void clear();

 private:
  std::mutex mutex_;
  std::vector<Buffer<RowWord>> blocks_;
  size_t block_ = 0;
  size_t used_ = 0;
};

/// Every row of every set.
std::span<RowWord> all_words(const Matrix& matrix, RowArena& arena);

/// A split, as a test on a column's bins.
struct RowTest {
  const StoredColumn& column;
  const Split& split;
  std::span<const uint16_t> categories;  // The bins that a categorical split sends left.
};

/// Parts `rows` into the left child's and the right's. Its memory passes to the child that is expected to be the
/// larger.
std::array<RowList, 2> partition(const RowList& rows, const RowTest& test, bool left_is_larger, const uint64_t* bag,
                                 RowArena& arena);

/// Row numbers, a block at a time.
struct RowBlock {
  static constexpr size_t kRows = 1024;
  static constexpr size_t kMostRows = kRows + kWordRows;
  static constexpr size_t kRowsAhead = 32;  // The list is followed by this many zeros, for reading ahead.

  std::array<uint32_t, kMostRows + kRowsAhead> rows;
  size_t count = 0;

  /// Lists rows from the front of `words`, and drops those words. Only rows in `bag` are listed.
  /// `rows_per_word` is a guess, which picks the quickest way.
  template <class Tag>
  void take(Tag isa, std::span<RowWord>& words, const uint64_t* bag, double rows_per_word) {
    const auto take_by = [&](const auto& list) {
      size_t listed = 0;
      size_t i = 0;
      for (; i < words.size() && listed < kRows; ++i) {
        const uint64_t mask = words[i].mask & bag[words[i].word];
        list(mask, words[i].word * kWordRows, &rows[listed]);
        listed += std::popcount(mask);
      }
      words = words.subspan(i);
      count = listed;
      std::fill_n(&rows[listed], kRowsAhead, 0);
    };
    if (rows_per_word < 1.3) return take_by([isa](auto... args) { list_rows<2>(isa, args...); });
    if (rows_per_word < 2.5) return take_by([isa](auto... args) { list_rows<4>(isa, args...); });
    if (rows_per_word < 6) return take_by([isa](auto... args) { list_rows<8>(isa, args...); });
    if (rows_per_word < 20) return take_by([isa](auto... args) { list_rows<32>(isa, args...); });
    take_by([isa](auto... args) { list_rows<64>(isa, args...); });
  }
};

}  // namespace foldboost::cpu
