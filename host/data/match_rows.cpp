// A join's keys become 64-bit codes that are equal where the keys are, and the right table's go into a hash table.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>

#include "base/buffer.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "core/random.hpp"
#include "data/cells.hpp"
#include "data/codes.hpp"
#include "data/join.hpp"
#include "data/words.hpp"

namespace foldboost {
namespace {

constexpr auto kNoCode = missing_cell<int64_t>();  // Matches nothing. As a double's bits it is -0, which is coded as 0.
constexpr size_t kRowsAtOnce = 64;                 // Whose slots are fetched from memory together.
constexpr size_t kRowsPerTask = 1 << 14;

/// The number that a word spells, or NaN.
long double number_in(std::string_view word) {
  const std::optional<int64_t> whole = parse_integer(word);
  return whole                   ? static_cast<long double>(*whole)
         : is_long_integer(word) ? kMissing
                                 : parse_number(word).value_or(kMissing);
}

/// Of 007 and 7, the number 7 is the second. The first is then missing, which matches nothing.
Column without_padded_twins(const Column& column) {
  auto words = std::make_shared<Dictionary>(*column.dictionary);
  std::erase_if(*words, [&](const std::string& word) {
    const std::optional<int64_t> whole = is_padded(word) ? parse_integer(word) : std::nullopt;
    return whole && std::ranges::binary_search(*column.dictionary, std::to_string(*whole));
  });
  return recode(column, std::move(words));
}

std::string key_text(const Table& table, std::span<const std::string> keys, size_t row) {
  std::string text;
  for (const std::string& key : keys) {
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", key, cell_text(table.at(key), row));
  }
  return text;
}

/// The number as an integer, or if keys are not `whole`, as a double's bits.
template <class T>
int64_t code_of(T number, bool whole) {
  if constexpr (std::is_integral_v<T>) {
    if (number == missing_cell<T>()) return kNoCode;
    return whole ? number : code_of(static_cast<long double>(number), whole);
  } else {
    if (whole)
      return std::abs(number) < 0x1p63 && std::trunc(number) == number ? static_cast<int64_t>(number) : kNoCode;
    const auto real = static_cast<double>(number);
    return real == number ? std::bit_cast<int64_t>(real + 0.0) : kNoCode;
  }
}

/// One side's codes, [row][key].
class Keys {
 public:
  Keys(size_t rows, size_t width) : rows_(rows), width_(width), codes_(rows * width) {}

  size_t rows() const { return rows_; }
  std::span<const int64_t> operator[](size_t row) const { return {codes_.data() + row * width_, width_}; }
  bool complete(size_t row) const { return !std::ranges::contains((*this)[row], kNoCode); }

  void set(size_t key, const Column& column, bool whole, bool parse_words) {
    std::vector<int64_t> of_word(parse_words ? column.dictionary->size() : 0);
    for (size_t i = 0; i < of_word.size(); ++i) of_word[i] = code_of(number_in((*column.dictionary)[i]), whole);
    parallel_ranges(rows_, kRowsPerTask, [&](size_t begin, size_t end) {
      column.view.visit([&](const auto* cells) {
        for (size_t row = begin; row < end; ++row) {
          const int64_t code = code_of(cells[static_cast<int64_t>(row) * column.view.stride], whole || parse_words);
          codes_[row * width_ + key] = parse_words && code != kNoCode ? of_word[code] : code;
        }
      });
    });
  }

 private:
  size_t rows_;
  size_t width_;
  Buffer<int64_t> codes_;
};

/// Finds the first row with a key. Open addressing, at most half full.
class RowIndex {
 public:
  explicit RowIndex(const Keys& keys) : keys_(keys), slots_(std::bit_ceil(2 * keys.rows() + 1)) {
    parallel_ranges(slots_.size(), kRowsPerTask,
                    [&](size_t begin, size_t end) { std::fill_n(&slots_[begin], end - begin, kNoRow); });
    for_each_row(keys, [&](uint32_t row, size_t slot) { insert(row, slot); });
  }

  bool has_duplicates() const { return has_duplicates_; }

  Rows find(const Keys& wanted) const {
    Rows found(wanted.rows(), kNoRow);
    for_each_row(wanted, [&](uint32_t row, size_t slot) {
      while (slots_[slot] != kNoRow && !same(keys_[slots_[slot]], wanted[row])) slot = next(slot);
      found[row] = slots_[slot];
    });
    return found;
  }

 private:
  static bool same(std::span<const int64_t> a, std::span<const int64_t> b) {
    return std::equal(a.begin(), a.end(), b.begin(), std::equal_to());
  }

  size_t next(size_t slot) const { return (slot + 1) & (slots_.size() - 1); }

  /// Calls visit(row, its first slot) for each complete row.
  template <class Visit>
  void for_each_row(const Keys& keys, const Visit& visit) const {
    parallel_ranges(keys.rows(), kRowsPerTask, [&](size_t begin, size_t end) {
      for (size_t first = begin; first < end; first += kRowsAtOnce) {
        const size_t count = std::min(kRowsAtOnce, end - first);
        std::array<size_t, kRowsAtOnce> slots;
        for (size_t i = 0; i < count; ++i) {
          uint64_t hash = 0;
          for (const int64_t code : keys[first + i]) hash = derive(hash, code);
          __builtin_prefetch(&slots_[slots[i] = next(hash)]);
        }
        for (size_t i = 0; i < count; ++i) {
          const uint32_t other = std::atomic_ref(slots_[slots[i]]).load(std::memory_order_relaxed);
          __builtin_prefetch(keys_[other == kNoRow ? 0 : other].data());
        }
        for (size_t i = 0; i < count; ++i) {
          if (keys.complete(first + i)) visit(static_cast<uint32_t>(first + i), slots[i]);
        }
      }
    });
  }

  /// Of rows with one key the lowest stays, whichever thread comes first.
  void insert(uint32_t row, size_t slot) {
    for (uint32_t held = kNoRow; !std::atomic_ref(slots_[slot]).compare_exchange_strong(held, row);) {
      if (same(keys_[held], keys_[row])) {
        has_duplicates_ = true;
        if (held < row) return;
      } else {
        held = kNoRow;
        slot = next(slot);
      }
    }
  }

  const Keys& keys_;
  Buffer<uint32_t> slots_;
  std::atomic<bool> has_duplicates_{false};
};

}  // namespace

Rows match_rows(const Table& left, const Table& right, std::span<const std::string> keys) {
  Keys wanted(left.rows(), keys.size());
  Keys offered(right.rows(), keys.size());
  for (size_t k = 0; k < keys.size(); ++k) {
    const Column& ours = left.at(keys[k]);
    const Column& theirs = right.at(keys[k]);
    const bool both_text = ours.is_text() && theirs.is_text();
    const bool whole = (theirs.is_text() ? ours : theirs).view.is_integer();
    wanted.set(k, both_text ? recode(ours, theirs.dictionary) : ours, whole, ours.is_text() && !both_text);
    const bool parse_theirs = theirs.is_text() && !both_text;
    offered.set(k, parse_theirs ? without_padded_twins(theirs) : theirs, whole, parse_theirs);
  }

  const RowIndex index(offered);
  const Rows firsts = index.has_duplicates() ? index.find(offered) : Rows();
  for (size_t row = 0; row < firsts.size(); ++row) {
    if (firsts[row] >= row) continue;
    throw InputError("{} has a duplicate key, {}, in rows {} and {}; a joined table needs one row for each key",
                     right.source, key_text(right, keys, firsts[row]), firsts[row] + 1, row + 1);
  }
  return index.find(wanted);
}

}  // namespace foldboost
