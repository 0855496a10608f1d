// Sorting and searching by 64-bit keys, several times as fast as the standard algorithms on large inputs.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/parallel.hpp"

namespace foldboost {

inline constexpr int kMostDigitBits = 11;  // The counters, and a cache line for each, then fit in the L2 cache.

template <class T, class KeyOf>
void insertion_sort(std::span<T> items, const KeyOf& key_of) {
  for (size_t next = 1; next < items.size(); ++next) {
    const T item = items[next];
    size_t at = next;
    for (; at > 0 && key_of(item) < key_of(items[at - 1]); --at) items[at] = items[at - 1];
    items[at] = item;
  }
}

/// The bits in which some item's key differs from `key`.
template <class T, class KeyOf>
uint64_t differing_bits(std::span<T> items, uint64_t key, const KeyOf& key_of) {
  uint64_t differing = 0;
  for (const T& item : items) differing |= key_of(item) ^ key;
  return differing;
}

/// Some bits of a key, and the two halves of a counting pass by them.
template <class KeyOf>
struct KeyDigit {
  KeyOf key_of;
  int shift;
  uint32_t mask;

  // These take a copy of the digit, which no store can then change.
  template <class T>
  friend void count_items(KeyDigit digit, std::span<T> items, uint32_t* counts) {
    for (const T& item : items) ++counts[digit.key_of(item) >> digit.shift & digit.mask];
  }

  template <class T>
  friend void deal_items(KeyDigit digit, std::span<T> items, uint32_t* next, T* to) {
    for (const T& item : items) to[next[digit.key_of(item) >> digit.shift & digit.mask]++] = item;
  }
};

/// Sorts stably by key_of(item), on this thread. `spare` has room for as many items.
/// Three counting passes over the highest bits that differ settle nearly all items; the rest are sorted again.
template <class T, class KeyOf>
void radix_sort(std::span<T> items, T* spare, const KeyOf& key_of) {  // NOLINT(misc-no-recursion): at most 3 deep
  constexpr size_t kFewItems = 64;
  constexpr int kPasses = 3;
  if (items.size() <= kFewItems) return insertion_sort(items, key_of);
  const uint64_t differing = differing_bits(items, key_of(items[0]), key_of);
  if (differing == 0) return;

  const int bits = std::clamp(static_cast<int>(std::bit_width(items.size() / 8)), 8, kMostDigitBits);
  const uint32_t mask = (1U << bits) - 1;
  const int lowest = std::max(static_cast<int>(std::bit_width(differing)) - kPasses * bits, 0);
  T* from = items.data();
  for (int shift = lowest; shift < lowest + kPasses * bits; shift += bits) {
    if ((differing >> shift & mask) == 0) continue;
    const KeyDigit<KeyOf> digit{key_of, shift, mask};
    std::array<uint32_t, 1U << kMostDigitBits> next;
    std::fill_n(next.begin(), mask + 1, 0);
    count_items(digit, std::span(from, items.size()), next.data());
    for (uint32_t value = 0, sum = 0; value <= mask; ++value) sum += std::exchange(next[value], sum);
    deal_items(digit, std::span(from, items.size()), next.data(), spare);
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

/// The same on all threads. A long list is dealt by its highest bits into buckets, which are sorted apart, each within
/// a cache.
template <class T, class KeyOf>
void parallel_sort(std::span<T> items, T* spare, const KeyOf& key_of) {  // NOLINT(misc-no-recursion): bits run out
  constexpr size_t kItemsPerTask = 32768;
  constexpr size_t kItemsPerBucket = 4096;
  constexpr size_t kMostInCache = size_t{1} << 20;  // Up to here, buckets pay only if other threads take some.
  if (std::ranges::is_sorted(items, {}, key_of)) return;
  const size_t tasks = std::min(items.size() / kItemsPerTask, 2 * static_cast<size_t>(thread_count()));
  if (tasks < 2 || (items.size() <= kMostInCache && idle_threads() == 0)) return radix_sort(items, spare, key_of);
  const auto part = [&](size_t task) {
    return items.first(items.size() * (task + 1) / tasks).subspan(items.size() * task / tasks);
  };

  std::atomic<uint64_t> differing = 0;
  parallel_for(tasks, [&](size_t task) { differing |= differing_bits(part(task), key_of(items[0]), key_of); });
  const auto width = static_cast<int>(std::bit_width(differing.load()));
  const int enough = std::min(static_cast<int>(std::bit_width(items.size() / kItemsPerBucket)), kMostDigitBits);
  const int bits = width <= kMostDigitBits ? width : enough;
  const size_t buckets = size_t{1} << bits;
  const KeyDigit<KeyOf> digit{key_of, width - bits, static_cast<uint32_t>(buckets - 1)};

  const size_t pitch = buckets + 16;          // No two tasks count in one cache line.
  std::vector<uint32_t> next(tasks * pitch);  // [task][bucket]
  parallel_for(tasks, [&](size_t task) { count_items(digit, part(task), &next[task * pitch]); });
  std::vector<uint32_t> starts(buckets + 1);
  for (size_t bucket = 0; bucket < buckets; ++bucket) {
    uint32_t& sum = starts[bucket + 1] = starts[bucket];
    for (size_t task = 0; task < tasks; ++task) sum += std::exchange(next[task * pitch + bucket], sum);
  }
  parallel_for(tasks, [&](size_t task) { deal_items(digit, part(task), &next[task * pitch], spare); });
  parallel_for(buckets, [&](size_t bucket) {  // NOLINT(misc-no-recursion)
    const std::span own(spare + starts[bucket], spare + starts[bucket + 1]);
    if (digit.shift > 0) parallel_sort(own, items.data() + starts[bucket], key_of);
    std::ranges::copy(own, items.data() + starts[bucket]);
  });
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
