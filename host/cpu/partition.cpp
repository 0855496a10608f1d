#include "cpu/partition.hpp"

#include <algorithm>

namespace foldboost::cpu {
namespace {

constexpr size_t kArenaBlockWords = size_t{1} << 18;
constexpr size_t kWordsAhead = 64;

/// A thread's room for a list whose length is not known yet.
RowWord* spare_words(size_t count) {
  thread_local Buffer<RowWord> spare;
  spare.reserve(count);
  return spare.data();
}

/// The rows for which moves(bins of a word, its mask) has a bit go to a new list, and the others stay where they are.
template <class Bin, class Moves>
std::array<RowList, 2> move_out(const RowList& rows, const Bin* bins, const uint64_t* bag, RowWord* spare,
                                Moves moves) {
  RowWord* const words = rows.words.data();
  const size_t count = rows.words.size();
  RowWord* stayed = words;
  RowWord* moved = spare;
  uint32_t moved_in_bag = 0;
  for (size_t i = 0; i < std::min(count, kWordsAhead); ++i) __builtin_prefetch(bins + words[i].word * kWordRows);
  for (size_t i = 0; i < count; ++i) {
    __builtin_prefetch(bins + words[std::min(i + kWordsAhead, count - 1)].word * kWordRows);
    const RowWord from = words[i];
    const uint64_t going = from.mask & moves(bins + from.word * kWordRows, from.mask);
    *stayed = {from.mask ^ going, from.word};
    *moved = {going, from.word};
    stayed += going != from.mask ? 1 : 0;
    moved += going != 0 ? 1 : 0;
    moved_in_bag += std::popcount(going & bag[from.word]);
  }
  return {RowList{{words, stayed}, rows.in_bag - moved_in_bag}, RowList{{spare, moved}, moved_in_bag}};
}

}  // namespace

size_t RowList::words_before(size_t word) const {
  return std::ranges::partition_point(words, [word](const RowWord& entry) { return entry.word < word; }) -
         words.begin();
}

std::span<RowWord> RowArena::copy(std::span<const RowWord> words) {
  std::unique_lock lock(mutex_);
  for (; block_ < blocks_.size() && used_ + words.size() > blocks_[block_].size(); used_ = 0) ++block_;
  if (block_ == blocks_.size()) blocks_.emplace_back(std::min(16 * words.size(), kArenaBlockWords) + words.size() + 1);
  const std::span<RowWord> place(&blocks_[block_][used_], words.size());
  used_ += words.size();
  lock.unlock();
  std::ranges::copy(words, place.begin());
  return place;
}

void RowArena::clear() { block_ = used_ = 0; }

RowList all_words(const Matrix& matrix, const uint64_t* bag, RowArena& arena) {
  RowWord* const words = spare_words(matrix.padded_rows / kWordRows);
  uint32_t word = 0;
  uint32_t in_bag = 0;
  with_simd([&](auto) {
    for (const size_t rows : matrix.set_rows) {
      for (size_t first = 0; first < rows; first += kWordRows, ++word) {
        words[word] = {first_rows(rows - first), word};
        in_bag += std::popcount(bag[word]);
      }
    }
  });
  return {arena.copy({words, word}), in_bag};
}

std::array<RowList, 2> partition(const RowList& rows, const StoredColumn& column, const Split& split,
                                 std::span<const uint16_t> categories, bool left_is_larger, const uint64_t* bag,
                                 RowArena& arena) {
  RowWord* const spare = spare_words(rows.words.size());
  const uint64_t flip = left_is_larger ? ~uint64_t{0} : 0;
  std::vector<uint8_t> set(split.is_categorical() ? ceil_div(std::max(column.bins, kByteBins), 8U) : 0);
  for (const uint16_t bin : categories) set[bin / 8] |= 1U << bin % 8;

  auto lists = with_simd([&](auto isa) {
    const auto part = [&](const auto* bins) {
      if (split.is_categorical()) {
        return move_out(rows, bins, bag, spare, [isa, flip, bits = set.data()](const auto* word, uint64_t mask) {
          return bins_among(isa, word, bits, mask) ^ flip;
        });
      }
      const uint32_t low = split.sends_left(0) ? 0 : 1;
      const uint32_t high = bin_in(split.order);
      return move_out(rows, bins, bag, spare,
                      [=](const auto* word, uint64_t) { return bins_between(isa, word, low, high) ^ flip; });
    };
    return column.bins <= kByteBins ? part(column.bytes) : part(column.shorts);
  });
  lists[1].words = arena.copy(lists[1].words);
  if (!left_is_larger) std::swap(lists[0], lists[1]);
  return lists;
}

}  // namespace foldboost::cpu
