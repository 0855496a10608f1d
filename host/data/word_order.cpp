// Words are sorted eight bytes at a time, as integers that lie side by side, which spares a cache miss for each
// comparison.
#include "data/word_order.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "base/sort.hpp"

namespace foldboost {
namespace {

constexpr size_t kFewWords = 16;
constexpr size_t kDeepestByte = 256;  // Bounds the recursion.
constexpr size_t kWordsPerTask = 1 << 15;

struct Item {
  uint64_t key;
  uint32_t position;
};

/// Eight bytes from `first` on, the earliest highest, with zeros after the word's end.
uint64_t key_at(std::string_view word, size_t first) {
  uint64_t bytes = 0;
  if (first < word.size()) std::memcpy(&bytes, &word[first], std::min(sizeof bytes, word.size() - first));
  return std::byteswap(bytes);
}

/// The number of bytes that the items' words, which agree before `first`, all start with.
size_t shared_bytes(std::span<const std::string> words, size_t first, std::span<const Item> items) {
  std::string_view shared = words[items[0].position];
  for (size_t i = 1; i < items.size() && shared.size() > first; ++i) {
    const std::string_view word = words[items[i].position];
    shared = {shared.begin(), std::ranges::mismatch(shared, word).in1};
  }
  return std::max(first, shared.size());
}

/// The items' words agree before `first`. `spare` has room for as many items.
// NOLINTNEXTLINE(misc-no-recursion)
void sort_from(std::span<const std::string> words, size_t first, std::span<Item> items, Item* spare) {
  if (items.size() <= kFewWords || first >= kDeepestByte) {
    std::ranges::sort(items, {}, [&](const Item& item) -> const std::string& { return words[item.position]; });
    return;
  }
  first = shared_bytes(words, first, items);
  parallel_ranges(items.size(), kWordsPerTask, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) items[i].key = key_at(words[items[i].position], first);
  });
  parallel_sort(items, spare, [](const Item& item) { return item.key; });

  std::vector<std::span<Item>> ties;
  for (size_t begin = 0, end = 1; begin < items.size(); begin = end++) {
    while (end < items.size() && items[end].key == items[begin].key) ++end;
    if (end - begin > 1) ties.push_back(items.subspan(begin, end - begin));
  }
  const size_t tasks = ceil_div(items.size(), kWordsPerTask);
  parallel_ranges(ties.size(), ties.size() / tasks + 1, [&](size_t begin, size_t end) {  // NOLINT(misc-no-recursion)
    for (const std::span<Item> tie : std::span(ties).subspan(begin, end - begin)) {
      sort_from(words, first + sizeof(uint64_t), tie, spare + (tie.data() - items.data()));
    }
  });
}

}  // namespace

Rows word_order(std::span<const std::string> words) {
  Rows order = all_rows(words.size());
  if (std::ranges::is_sorted(words)) return order;
  const Buffer<Item> items(2 * words.size());
  for (const uint32_t position : order) items[position].position = position;
  sort_from(words, 0, {items.data(), words.size()}, &items[words.size()]);
  for (size_t i = 0; i < order.size(); ++i) order[i] = items[i].position;
  return order;
}

}  // namespace foldboost
