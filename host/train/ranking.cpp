#include "train/ranking.hpp"

#include <memory>

#include "base/sort.hpp"

namespace foldboost {

Ranked Ranking::sort() {
  if (weights_.empty()) {
    radix_sort(keys_, std::make_unique_for_overwrite<uint64_t[]>(keys_.size()).get());
    return {keys_.data(), nullptr, static_cast<uint32_t>(keys_.size())};
  }
  radix_sort(std::span(entries_), std::make_unique_for_overwrite<Entry[]>(entries_.size()).get(),
             [](const Entry& entry) { return entry.key; });
  keys_.resize(entries_.size());
  cumulative_.resize(entries_.size() + 1);
  for (size_t i = 0; i < entries_.size(); ++i) {
    keys_[i] = entries_[i].key;
    cumulative_[i + 1] = cumulative_[i] + entries_[i].weight;
  }
  return {keys_.data(), cumulative_.data(), static_cast<uint32_t>(keys_.size())};
}

}  // namespace foldboost
