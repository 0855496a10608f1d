#include "cpu/partition.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kArenaBlockWords = size_t{1} << 18;
constexpr size_t kWordsPerTask = 4096;
constexpr size_t kWordsAhead = 80;
constexpr size_t kWordsCompared = 64;

/// A thread's room for a list whose length is not known yet.
RowWord* spare_words(size_t count) {
  thread_local Buffer<RowWord> spare;
  spare.reserve(count);
  return spare.data();
}

struct Parted {
  std::span<RowWord> stayed;
  RowList moved;
};

/// The rows for which moves(bins of a word, its mask) has a bit go to a new list, and the others stay where they are.
template <class Tag, class Bin, class Moves>
Parted move_out(Tag isa, std::span<RowWord> rows, const Bin* bins, const uint64_t* bag, RowWord* spare, Moves moves) {
  RowWord* const words = rows.data();
  const size_t count = rows.size();
  RowWord* stayed = words;
  RowWord* moved = spare;
  uint32_t moved_in_bag = 0;
  // Bins are fetched, compared and used in turn, many words apart. Else each store's address would wait for them.
  for (size_t i = 0; i < std::min(count, kWordsAhead); ++i) __builtin_prefetch(bins + words[i].word * kWordRows);
  for (size_t first = 0; first < count; first += kWordsCompared) {
    const size_t some = std::min(kWordsCompared, count - first);
    const size_t ahead = std::min(kWordsAhead, count - first - some);
    const RowWord* own = words + first;
    alignas(64) std::array<uint64_t, kWordsCompared> going;
#pragma GCC unroll 2
    for (size_t i = 0; i < some; ++i) {
      __builtin_prefetch(bins + own[i + ahead].word * kWordRows);
      const auto [mask, word] = own[i];
      going[i] = mask & moves(bins + word * kWordRows, mask);
      moved_in_bag += std::popcount(going[i] & bag[word]);
    }
    part_words(isa, own, going.data(), some, stayed, moved);
  }
  return {{words, stayed}, {{spare, moved}, moved_in_bag}};
}

/// Moves out the rows that go left, or with `flip` all ones, those that go right.
Parted part_stretch(std::span<RowWord> rows, const RowTest& test, uint64_t flip, const uint64_t* bag, RowArena& arena) {
  RowWord* const spare = spare_words(rows.size());
  const Split& split = test.split;
  std::vector<uint8_t> set(split.is_categorical() ? ceil_div(test.column.bins, kByteBins) * kByteBins / 8 : 0);
  for (const uint16_t bin : test.categories) set[bin / 8] |= 1U << bin % 8;

  Parted parted = with_simd([&](auto isa) {
    const auto part = [&](const auto* bins) {
      if (split.is_categorical()) {
        return move_out(isa, rows, bins, bag, spare, [isa, flip, bits = set.data()](const auto* word, uint64_t mask) {
          return bins_among(isa, word, bits, mask) ^ flip;
        });
      }
      const uint32_t low = split.sends_left(0) ? 0 : 1;
      const uint32_t high = bin_in(split.order);
      return move_out(isa, rows, bins, bag, spare,
                      [=](const auto* word, uint64_t) { return bins_between(isa, word, low, high) ^ flip; });
    };
    return test.column.bins <= kByteBins ? part(test.column.bytes) : part(test.column.shorts);
  });
  parted.moved.words = arena.copy(parted.moved.words);
  return parted;
}

Parted part_in_parallel(std::span<RowWord> rows, const RowTest& test, uint64_t flip, const uint64_t* bag,
                        RowArena& arena) {
  std::vector<Parted> pieces(ceil_div(rows.size(), kWordsPerTask));
  parallel_ranges(rows.size(), kWordsPerTask, [&](size_t begin, size_t end) {
    pieces[begin / kWordsPerTask] = part_stretch(rows.subspan(begin, end - begin), test, flip, bag, arena);
  });
  std::vector<size_t> starts{0};
  RowList moved;
  for (const Parted& piece : pieces) {
    starts.push_back(starts.back() + piece.moved.words.size());
    moved.in_bag += piece.moved.in_bag;
  }
  moved.words = arena.take(starts.back());
  RowWord* stayed_end = rows.data();
  parallel_for(1 + pieces.size(), [&](size_t task) {
    if (task > 0) return std::ranges::copy(pieces[task - 1].moved.words, moved.words.data() + starts[task - 1]), void();
    for (const Parted& piece : pieces) {  // Near the root no word is left empty, and there is no gap to close.
      if (piece.stayed.data() != stayed_end) std::memmove(stayed_end, piece.stayed.data(), piece.stayed.size_bytes());
      stayed_end += piece.stayed.size();
    }
  });
  return {{rows.data(), stayed_end}, moved};
}

}  // namespace

size_t RowList::words_before(size_t word) const {
  return std::ranges::partition_point(words, [word](const RowWord& entry) { return entry.word < word; }) -
         words.begin();
}

std::span<RowWord> RowArena::take(size_t words) {
  const std::scoped_lock lock(mutex_);
  for (; block_ < blocks_.size() && used_ + words > blocks_[block_].size(); used_ = 0) ++block_;
  if (block_ == blocks_.size()) blocks_.emplace_back(std::min(16 * words, kArenaBlockWords) + words + 1);
  return {blocks_[block_].data() + std::exchange(used_, used_ + words), words};
}

std::span<RowWord> RowArena::copy(std::span<const RowWord> words) {
  const std::span<RowWord> place = take(words.size());
  std::copy_n(words.data(), words.size(), place.data());
  return place;
}

void RowArena::clear() { block_ = used_ = 0; }

std::span<RowWord> all_words(const Matrix& matrix, RowArena& arena) {
  const std::span<RowWord> words = arena.take(matrix.padded_rows / kWordRows);
  parallel_ranges(words.size(), kWordsPerTask, [words](size_t begin, size_t end) {
    for (size_t word = begin; word < end; ++word) words[word] = {~uint64_t{0}, static_cast<uint32_t>(word)};
  });
  for (size_t set = 0; set < matrix.set_rows.size(); ++set) {
    const size_t end = matrix.set_begin[set] + matrix.set_rows[set];
    if (end % kWordRows != 0) words[end / kWordRows].mask = first_rows(end % kWordRows);
  }
  return words;
}

std::array<RowList, 2> partition(const RowList& rows, const RowTest& test, bool left_is_larger, const uint64_t* bag,
                                 RowArena& arena) {
  const bool shared = rows.words.size() >= 2 * kWordsPerTask && idle_threads() > 0;
  const Parted parted =
      (shared ? part_in_parallel : part_stretch)(rows.words, test, left_is_larger ? ~uint64_t{0} : 0, bag, arena);
  const RowList stayed{parted.stayed, rows.in_bag - parted.moved.in_bag};
  return left_is_larger ? std::array{stayed, parted.moved} : std::array{parted.moved, stayed};
}

}  // namespace foldboost::cpu
