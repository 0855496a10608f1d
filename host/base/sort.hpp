// Sorting and searching by 64-bit keys, several times as fast as the standard algorithms on large inputs.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

namespace foldboost {

/// Sorts by key_of(item), not stably. `spare` has room for as many items.
/// Three counting passes over the highest bits that differ settle nearly all items; the rest are sorted again.
template <class T, class KeyOf>
void radix_sort(std::span<T> items, T* spare, const KeyOf& key_of) {  // NOLINT(misc-no-recursion): at most 3 deep
  constexpr size_t kFewItems = 96;
  constexpr int kPasses = 3;
  constexpr int kMostBits = 11;
  if (items.size() <= kFewItems) return std::ranges::sort(items, {}, key_of), void();
  uint64_t differing = 0;
  for (const T& item : items) differing |= key_of(item) ^ key_of(items[0]);
  if (differing == 0) return;

  const int bits = items.size() < 8192 ? 8 : kMostBits;
  const uint32_t mask = (1U << bits) - 1;
  const int lowest = std::max(static_cast<int>(std::bit_width(differing)) - kPasses * bits, 0);
  T* from = items.data();
  for (int shift = lowest; shift < lowest + kPasses * bits; shift += bits) {
    if ((differing >> shift & mask) == 0) continue;
    std::array<uint32_t, 1U << kMostBits> next;
    std::fill_n(next.begin(), mask + 1, 0);
    for (size_t i = 0; i < items.size(); ++i) ++next[key_of(from[i]) >> shift & mask];
    for (uint32_t digit = 0, sum = 0; digit <= mask; ++digit) sum += std::exchange(next[digit], sum);
    for (size_t i = 0; i < items.size(); ++i) spare[next[key_of(from[i]) >> shift & mask]++] = from[i];
    std::swap(from, spare);
  }
  if (from != items.data()) {
    std::copy_n(from, items.size(), items.data());
    spare = from;
  }
  if (std::countr_zero(differing) >= lowest) return;
  for (size_t begin = 0, end = 1; begin < items.size(); begin = end++) {
    while (end < items.size() && (key_of(items[end]) ^ key_of(items[begin])) >> lowest == 0) ++end;
    if (end - begin > 1) radix_sort(items.subspan(begin, end - begin), spare, key_of);
  }
}

inline void radix_sort(std::span<uint64_t> keys, uint64_t* spare) {
  radix_sort(keys, spare, [](uint64_t key) { return key; });
}

inline constexpr size_t kSearchLanes = 8;

/// For each of kSearchLanes values, how many of the sorted ones are below it. The searches take each step together,
/// so that their loads overlap. `sorted` is not empty.
template <class T>
std::array<uint32_t, kSearchLanes> count_below_each(std::span<const T> sorted, const T* values) {
  std::array<const T*, kSearchLanes> at;
  at.fill(sorted.data());
  for (size_t count = sorted.size(); count > 1; count -= count / 2) {
    const size_t half = count / 2;
#pragma GCC unroll 8
    for (size_t j = 0; j < kSearchLanes; ++j) at[j] += half & -static_cast<size_t>(at[j][half - 1] < values[j]);
  }
  std::array<uint32_t, kSearchLanes> below;
  for (size_t j = 0; j < kSearchLanes; ++j) below[j] = (at[j] - sorted.data()) + (*at[j] < values[j] ? 1 : 0);
  return below;
}

}  // namespace foldboost
