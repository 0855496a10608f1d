// The routines of cpu/masks.hpp for any processor, and what each one does.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/simd.hpp"

namespace foldboost::cpu {

/// Some of the 64 rows from 64 * word.
struct [[gnu::packed, gnu::aligned(4)]] RowWord {
  uint64_t mask;
  uint32_t word;
};

/// The mask of the first `count` rows, or of all 64.
inline uint64_t first_rows(size_t count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

/// The mask of the rows for which test(row) holds. It tests into bytes, which vectorises, and then packs them.
template <class Test>
uint64_t mask_where(const Test& test) {
  std::array<uint8_t, 64> flags;
#pragma GCC unroll 1
  for (uint32_t i = 0; i < 64; ++i) flags[i] = test(i) ? 1 : 0;
  uint64_t mask = 0;
  for (size_t i = 0; i < 64; i += 8) {
    uint64_t eight = 0;
    std::memcpy(&eight, &flags[i], sizeof eight);
    mask |= (eight * 0x0102040810204080 >> 56) << i;
  }
  return mask;
}

/// Sets marks[i] to `mark` for each set bit i.
inline void mark_rows(Portable /*isa*/, uint64_t mask, uint8_t mark, uint8_t* marks) {
  for (; mask != 0; mask &= mask - 1) marks[std::countr_zero(mask)] = mark;
}

/// The rows whose bin is from `low` to `high`.
template <class Bin>
uint64_t bins_between(Portable /*isa*/, const Bin* bins, uint32_t low, uint32_t high) {
  return mask_where([=](uint32_t i) { return static_cast<Bin>(bins[i] - low) <= static_cast<Bin>(high - low); });
}

/// The rows whose bin is in a set, which has a bit for every value of Bin.
template <class Bin>
uint64_t bins_among(Portable /*isa*/, const Bin* bins, const uint8_t* set, uint64_t rows) {
  constexpr uint64_t kLast = uint64_t{1} << 63;
  uint64_t mask = 0;
  do {
#pragma GCC unroll 4
    for (int step = 0; step < 4; ++step, rows &= rows - 1) {  // So as to branch seldom.
      const int i = __builtin_ctzll(rows | kLast);
      mask |= uint64_t{set[bins[i] / 8] >> bins[i] % 8 & 1U} << i;
    }
  } while (rows != 0);
  return mask;
}

/// Appends each word's `going` rows to one list and its other rows to another, leaving out empty words. `stayed` may
/// be at or before `words`. Both lists have room for `count` more.
inline void part_words(Portable /*isa*/, const RowWord* words, const uint64_t* going, size_t count, RowWord*& stayed,
                       RowWord*& moved) {
  for (size_t i = 0; i < count; ++i) {
    const auto [mask, word] = words[i];
    const uint64_t gone = going[i];
    *stayed = {mask ^ gone, word};
    *moved = {gone, word};
    stayed += gone != mask ? 1 : 0;
    moved += gone != 0 ? 1 : 0;
  }
}

/// Writes first + i for each set bit i, and may write 64 numbers. Up to kLikely bits, it seldom branches.
template <int kLikely>
void list_rows(Portable /*isa*/, uint64_t mask, uint32_t first, uint32_t* rows) {
  constexpr uint64_t kLast = uint64_t{1} << 63;  // With it set, the count needs no branch for an empty mask.
  do {
    for (int j = 0; j < std::min(kLikely, 8); ++j, mask &= mask - 1) *rows++ = first + __builtin_ctzll(mask | kLast);
  } while (mask != 0);
}

/// What pick_bytes() needs in order to copy sixteen chosen bytes out of a window of thirty-two.
inline auto byte_picker(Portable /*isa*/, const std::array<uint8_t, 16>& picks) { return picks; }

inline void pick_bytes(Portable /*isa*/, const std::array<uint8_t, 16>& picker, const uint8_t* window, uint8_t* out) {
  for (size_t i = 0; i < picker.size(); ++i) out[i] = window[picker[i]];
}

}  // namespace foldboost::cpu
