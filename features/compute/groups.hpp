// Parting rows by a key. Each part of the key is packed into as few bits as its range needs, and the packed words are
// radix sorted. That is exact, and as fast for one group as for millions.
#pragma once

#include <bit>

#include "features/compute/executor.hpp"

namespace foldboost::features {

inline constexpr int kWordBits = 64;

/// Turns a column's cells into small numbers that sort as the cells do, with missing last.
struct Packing {
  ColumnView view;
  bool as_whole = false;  // A real column that holds only whole numbers.
  int shift = 0;          // Low bits that a float leaves unused as a double.
  uint64_t least = 0;
  uint64_t missing = 0;

  int bits() const { return static_cast<int>(std::bit_width(missing)); }

  FB_HD uint64_t operator()(size_t row) const {
    const uint64_t code = code_at(view, row);
    if (code == kMissingCode) return missing;
    return (as_whole ? whole_code(static_cast<int64_t>(from_sort_key(code))) : code >> shift) - least;
  }
};

FB_HD bool fits_whole(double value) {
  constexpr double kLimit = 0x1p62;
  return magnitude(value) < kLimit && static_cast<double>(static_cast<int64_t>(value)) == value;
}

template <class Executor>
Packing packing_of(Executor& executor, const Column& column) {
  constexpr size_t kRowsPerCall = 128;
  constexpr int kUnusedByFloat = 29;
  // The complement of the least code, the greatest code, and whether a value has a fraction.
  const auto found = zeros<uint64_t>(executor, 3);
  const auto body = [view = column.view, rows = column.rows, out = found.data] FB_BODY(size_t call) {
    Extremes extremes;
    bool fraction = false;
    view.visit([&](const auto* cells) {
      for (size_t row = call * kRowsPerCall; row < lesser(rows, (call + 1) * kRowsPerCall); ++row) {
        const auto cell = cells[static_cast<int64_t>(row) * view.stride];
        extremes.add(code_of(cell));
        fraction |= !std::is_integral_v<decltype(cell)> && !absent(cell) && !fits_whole(static_cast<double>(cell));
      }
    });
    raise_atomically(out, ~extremes.least);
    raise_atomically(out + 1, extremes.most);
    if (fraction) raise_atomically(out + 2, 1);
  };
  executor.for_each_wide(ceil_div(column.rows, kRowsPerCall), body, kRowsPerCall);
  const std::vector<uint64_t> range = executor.to_host(found);
  Packing packing{column.view};
  if (~range[0] == kMissingCode) return packing;
  packing.as_whole = !column.view.is_integer() && range[2] == 0;
  packing.shift = column.view.storage == Storage::kFloat32 ? kUnusedByFloat : 0;
  const auto narrowed = [&](uint64_t code) {
    return packing.as_whole ? whole_code(static_cast<int64_t>(from_sort_key(code))) : code >> packing.shift;
  };
  packing.least = narrowed(~range[0]);
  packing.missing = narrowed(range[1]) - packing.least + 1;
  return packing;
}

/// Cuts an order of all rows into groups, which get no ids. A new one begins at each position i above 0 where
/// differs(i).
template <class Executor, class Differs>
Groups cut(Executor& executor, const Indices& order, Differs differs) {
  const size_t size = order.size;
  const Indices sums = new_array<uint32_t>(executor, size + 1);
  executor.for_each(size + 1, [size, differs, ends = sums.data] FB_BODY(size_t i) {
    ends[i] = i + 1 >= size || differs(i + 1) ? 1 : 0;
  });
  executor.exclusive_sum(sums);
  const Indices starts = new_array<uint32_t>(executor, size_t{last_of(executor, sums)} + 1);
  executor.for_each(size + 1, [owners = sums.data, out = starts.data] FB_BODY(size_t i) {
    if (i == 0 || owners[i] != owners[i - 1]) out[owners[i]] = static_cast<uint32_t>(i);
  });
  return {.order = order, .starts = starts, .owners = {sums.owner, sums.data, size}};
}

struct WordsDiffer {
  const uint64_t* words;
  FB_HD bool operator()(size_t i) const { return words[i] != words[i - 1]; }
};

struct Words {
  Array<uint64_t> array;
  int bits = 0;
};

template <class Executor>
void append(Executor& executor, Words& words, Packing packing) {
  executor.for_each(words.array.size,
                    [packing, bits = packing.bits(), first = words.bits == 0, out = words.array.data] FB_BODY(
                        size_t row) { out[row] = (first ? 0 : out[row] << bits) | packing(row); });
  words.bits += packing.bits();
}

template <class Executor>
Groups group_words(Executor& executor, const Words& words) {
  const Sorted sorted = executor.sort(words.array, words.bits);
  Groups groups = cut(executor, sorted.order, WordsDiffer{sorted.words.data});
  groups.ids = new_array<uint32_t>(executor, groups.order.size);
  executor.for_each(groups.ids.size, [rows = groups.order.data, owners = groups.owners.data,
                                      ids = groups.ids.data] FB_BODY(size_t i) { ids[rows[i]] = owners[i]; });
  return groups;
}

/// Replaces each word by its rank, which takes at most half a word.
template <class Executor>
void shorten(Executor& executor, Words& words) {
  const Column ranks = executor.as_column(group_words(executor, words).ids);
  words.bits = 0;
  append(executor, words, packing_of(executor, ranks));
}

template <class Executor>
Words pack(Executor& executor, std::span<const Column> parts) {
  Words words{new_array<uint64_t>(executor, parts.front().rows)};
  for (const Column& part : parts) {
    Packing packing = packing_of(executor, part);
    if (words.bits + packing.bits() > kWordBits && words.bits > kWordBits / 2) shorten(executor, words);
    Column ranks;
    if (words.bits + packing.bits() > kWordBits) {
      ranks = executor.as_column(executor.group({&part, 1}).ids);
      packing = packing_of(executor, ranks);
    }
    append(executor, words, packing);
  }
  return words;
}

template <class Executor>
Groups subset(Executor& executor, const Groups& groups, const Column& mask) {
  const size_t size = groups.order.size;
  const Indices sums = new_array<uint32_t>(executor, size + 1);
  executor.for_each(size + 1, [size, mask = mask.view, rows = groups.order.data, out = sums.data] FB_BODY(size_t i) {
    out[i] = i < size && whole_at(mask, rows[i]) == 1 ? 1 : 0;
  });
  executor.exclusive_sum(sums);
  const size_t kept = last_of(executor, sums);
  const Groups result{groups.ids, new_array<uint32_t>(executor, kept),
                      new_array<uint32_t>(executor, groups.starts.size), new_array<uint32_t>(executor, kept)};
  executor.for_each(size, [before = sums.data, rows = groups.order.data, owners = groups.owners.data,
                           new_rows = result.order.data, new_owners = result.owners.data] FB_BODY(size_t i) {
    if (before[i + 1] == before[i]) return;
    new_rows[before[i]] = rows[i];
    new_owners[before[i]] = owners[i];
  });
  executor.for_each(groups.starts.size, [before = sums.data, starts = groups.starts.data,
                                         out = result.starts.data] FB_BODY(size_t i) { out[i] = before[starts[i]]; });
  return result;
}

}  // namespace foldboost::features
