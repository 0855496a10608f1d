#include "train/ranking.hpp"

#include <memory>

#include "base/sort.hpp"

namespace foldboost {

Ranked Ranking::sort() {
  radix_sort(keys_, std::make_unique_for_overwrite<uint64_t[]>(keys_.size()).get());
  radix_sort(std::span(entries_), std::make_unique_for_overwrite<Entry[]>(entries_.size()).get(),
             [](const Entry& entry) { return entry.key; });
  keys_.resize(keys_.size() + entries_.size());
  cumulative_.resize(keys_.size() + 1);
  uint32_t distinct = 0;
  uint64_t last = 0;  // No value has this key.
  int64_t total = 0;
  for (size_t i = 0; i < keys_.size(); ++i) {
    const Entry entry = weights_.empty() ? Entry{keys_[i], 1} : entries_[i];
    distinct += entry.key != std::exchange(last, entry.key) ? 1 : 0;
    keys_[distinct - 1] = entry.key;
    cumulative_[distinct] = total += entry.weight;
  }
  return {keys_.data(), cumulative_.data(), distinct};
}

}  // namespace foldboost
