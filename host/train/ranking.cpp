#include "train/ranking.hpp"

#include <cmath>
#include <memory>

#include "base/simd.hpp"
#include "base/sort.hpp"

namespace foldboost {
namespace {

constexpr size_t kStepsPerKey = 2;
constexpr size_t kLookupsPerStep = 16;
constexpr size_t kMostSteps = size_t{1} << 30;
constexpr uint32_t kKeysAtOnce = 4;

template <class T, class KeyOf>
void sort_items(std::vector<T>& items, const KeyOf& key_of) {
  parallel_sort(std::span(items), std::make_unique_for_overwrite<T[]>(items.size()).get(), key_of);
}

}  // namespace

Ranked Ranking::sort() {
  sort_items(keys_, [](uint64_t key) { return key; });
  sort_items(entries_, [](const Entry& entry) { return entry.key; });
  const size_t count = keys_.size() + entries_.size();
  keys_.resize(count);
  cumulative_.resize(count + 2);
  uint32_t distinct = 0;
  uint64_t last = 0;  // No value has this key.
  int64_t total = 0;
  for (size_t i = 0; i < count; ++i) {
    const Entry entry = weights_.empty() ? Entry{keys_[i], 1} : entries_[i];
    distinct += entry.key != std::exchange(last, entry.key) ? 1 : 0;
    keys_[distinct - 1] = entry.key;
    cumulative_[distinct] = total += entry.weight;
  }
  keys_.resize(distinct);
  keys_.resize(distinct + kKeysAtOnce, sort_key(kMissing));
  cumulative_[distinct + 1] = total;
  return {keys_.data(), cumulative_.data(), distinct};
}

RankFinder::RankFinder(const Ranked& ranked, size_t lookups) : ranked_(ranked) {
  const size_t steps = std::min(kStepsPerKey * ranked.count + lookups / kLookupsPerStep, kMostSteps);
  const uint32_t outliers = ranked.count / 1024;
  const double low = from_sort_key(ranked.keys[outliers]);
  const double high = from_sort_key(ranked.keys[ranked.count - 1 - outliers]);
  if (const double scale = static_cast<double>(steps) / (high - low); std::isnormal(scale)) {  // Else all is one step.
    low_ = low;
    high_ = high;
    steps_per_unit_ = scale;
  }
  first_key_.assign(step_of(kInfinity) + 2, 0);
  for (uint32_t i = 0; i < ranked.count; ++i) first_key_[step_of(from_sort_key(ranked.keys[i])) + 1] = i + 1;
  uint32_t before = 0;
  for (uint32_t& first : first_key_) first = before = std::max(before, first);
}

void RankFinder::to_midranks(std::span<double> scores) const {
  with_simd([scores, this, ranked = ranked_](auto) {
    std::array<uint64_t, kMostScores> keys;
    std::array<uint32_t, kMostScores> places;  // First the steps, then the number of keys below.
    for (size_t i = 0; i < scores.size(); ++i) {
      keys[i] = sort_key(scores[i]);
      places[i] = step_of(scores[i]);
    }
    for (size_t i = 0; i < scores.size(); ++i) {
      places[i] = first_key_[places[i]];
      __builtin_prefetch(ranked.keys + places[i], 0, 2);
      __builtin_prefetch(ranked.cumulative + places[i], 0, 2);
    }
    for (size_t i = 0; i < scores.size(); ++i) {
      const uint64_t key = keys[i];
      const uint64_t* near = ranked.keys + places[i];
      uint32_t below = places[i];
      if (near[kKeysAtOnce - 1] >= key) {
        for (uint32_t j = 0; j + 1 < kKeysAtOnce; ++j) below += near[j] < key ? 1 : 0;
      } else {
        below += count_below(near, first_key_[step_of(scores[i]) + 1] - below, key);
      }
      scores[i] = ranked.halfway(below, below + (ranked.keys[below] == key ? 1 : 0));
    }
  });
}

}  // namespace foldboost
