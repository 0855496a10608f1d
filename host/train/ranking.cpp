#include "train/ranking.hpp"

#include <cmath>
#include <memory>
#include <numeric>

#include "base/parallel.hpp"
#include "base/simd.hpp"
#include "base/sort.hpp"

namespace foldboost {
namespace {

constexpr size_t kItemsPerTask = 16384;
constexpr size_t kMostBuckets = 64;
constexpr size_t kSamplesPerBucket = 8;
constexpr size_t kStepsPerKey = 2;
constexpr size_t kLookupsPerStep = 16;
constexpr size_t kMostSteps = size_t{1} << 30;
constexpr uint32_t kKeysAtOnce = 4;

/// A long list is first dealt into buckets of about equal size, which threads sort apart, each within its cache.
template <class T, class KeyOf>
void sort_items(std::vector<T>& items, const KeyOf& key_of) {
  const auto spare = std::make_unique_for_overwrite<T[]>(items.size());
  const size_t tasks = ceil_div(items.size(), kItemsPerTask);
  if (tasks < 3 || idle_threads() == 0) return radix_sort(std::span(items), spare.get(), key_of);

  const size_t buckets = std::min(std::bit_ceil(tasks), kMostBuckets);
  std::vector<uint64_t> edges(buckets * kSamplesPerBucket);
  for (size_t i = 0; i < edges.size(); ++i) edges[i] = key_of(items[i * items.size() / edges.size()]);
  std::ranges::sort(edges);
  for (size_t i = 1; i < buckets; ++i) edges[i - 1] = edges[i * kSamplesPerBucket];

  std::vector<uint8_t> homes(items.size());
  std::vector<size_t> starts(buckets * tasks + 1);  // [bucket][task]
  parallel_ranges(items.size(), kItemsPerTask, [&](size_t begin, size_t end) {
    std::array<size_t, kMostBuckets> counts{};
    for (size_t i = begin; i < end; ++i) ++counts[homes[i] = count_below(edges.data(), buckets - 1, key_of(items[i]))];
    for (size_t bucket = 0; bucket < buckets; ++bucket)
      starts[bucket * tasks + begin / kItemsPerTask + 1] = counts[bucket];
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  parallel_ranges(items.size(), kItemsPerTask, [&](size_t begin, size_t end) {
    std::array<T*, kMostBuckets> next;
    for (size_t bucket = 0; bucket < buckets; ++bucket)
      next[bucket] = spare.get() + starts[bucket * tasks + begin / kItemsPerTask];
    for (size_t i = begin; i < end; ++i) *next[homes[i]]++ = items[i];
  });
  parallel_for(buckets, [&](size_t bucket) {
    const size_t begin = starts[bucket * tasks];
    const std::span own(spare.get() + begin, spare.get() + starts[(bucket + 1) * tasks]);
    radix_sort(own, items.data() + begin, key_of);
    std::ranges::copy(own, items.data() + begin);
  });
}

}  // namespace

Ranked Ranking::sort() {
  sort_items(keys_, [](uint64_t key) { return key; });
  sort_items(entries_, [](const Entry& entry) { return entry.key; });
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
      const uint32_t first = places[i];
      uint32_t below = 0;
      if (first + kKeysAtOnce <= ranked.count && ranked.keys[first + kKeysAtOnce - 1] >= keys[i]) {
        for (uint32_t j = 0; j + 1 < kKeysAtOnce; ++j) below += ranked.keys[size_t{first} + j] < keys[i] ? 1 : 0;
      } else {
        below = count_below(ranked.keys + first, first_key_[step_of(scores[i]) + 1] - first, keys[i]);
      }
      places[i] = first + below;
    }
    for (size_t i = 0; i < scores.size(); ++i) scores[i] = ranked.midrank(keys[i], places[i]);
  });
}

}  // namespace foldboost
