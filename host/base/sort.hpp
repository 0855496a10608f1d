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

/// For each of kSearchLanes keys, moves at[j] past those of the `count` sorted keys from it that are below keys[j].
/// The searches take each step together, so that their loads overlap. `count` is not 0.
[[gnu::always_inline]] inline void skip_lower_keys(std::array<const uint64_t*, kSearchLanes>& at, size_t count,
                                                   const uint64_t* keys) {
  for (; count > 1; count -= count / 2) {
#pragma GCC unroll 8
    for (size_t j = 0; j < kSearchLanes; ++j) {
      const uint64_t* middle = at[j] + count / 2;
      at[j] = __builtin_expect_with_probability(middle[-1] < keys[j], 1, 0.5) ? middle : at[j];
    }
  }
#pragma GCC unroll 8
  for (size_t j = 0; j < kSearchLanes; ++j) at[j] += *at[j] < keys[j] ? 1 : 0;
}

}  // namespace foldboost
