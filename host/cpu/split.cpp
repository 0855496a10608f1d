#include "cpu/split.hpp"

#include <algorithm>

namespace foldboost::cpu {
namespace {

/// One column's running sums.
template <class Sum>
struct Running {
  const Sum* g;
  const Sum* h;

  Sums through(uint32_t bin) const { return {g[bin], h[bin]}; }
  Sums only(uint32_t bin) const { return through(bin) - through(bin - 1); }
};

/// Whether the thresholds are worth scoring. Most columns come nowhere near the best so far, which is quick to see.
template <class Sum>
bool may_beat(const Search& search, Running<Sum> sums, Choices range, Sums skipped, float best) {
  const size_t count = range.last + 1 - range.first;
  if (count < 3 * kEntriesAtOnce) return true;
  const auto any = [&](size_t first, size_t length) {
    int32_t found = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < length; ++i)
      found |= may_reach<Sum>(search, sums.g[first + i] - static_cast<Sum>(skipped.g),
                              sums.h[first + i] - static_cast<Sum>(skipped.h), best)
                   ? -1
                   : 0;
    return found;
  };
  return (any(range.first, count / kEntriesAtOnce * kEntriesAtOnce) |
          any(range.last + 1 - kEntriesAtOnce, kEntriesAtOnce)) != 0;
}

/// Scores a range of thresholds into `scores`, which starts at the first, and returns the highest.
/// `skipped` is taken off each left side.
template <bool kConstrained, class Sum>
float score_thresholds(const Search& search, Running<Sum> sums, Choices range, Sums skipped, float monotone,
                       float* __restrict scores) {
  const auto count = static_cast<int32_t>(range.last + 1 - range.first);
  const Sum* g = sums.g + range.first;
  const Sum* h = sums.h + range.first;
  const auto skipped_g = static_cast<Sum>(skipped.g);
  const auto skipped_h = static_cast<Sum>(skipped.h);
  int32_t top = 0;  // Scores are not negative, so their bits order as they do, and integer maxima vectorise.
  const int32_t padded = (count + static_cast<int32_t>(kEntriesAtOnce) - 1) & -static_cast<int32_t>(kEntriesAtOnce);
  for (int32_t i = 0; i < padded; ++i) {
    const Sum inside = i < count ? -1 : 0;
    scores[i] = split_score<kConstrained, Sum>(search, search.rule, (g[i] & inside) - (skipped_g & inside),
                                               (h[i] & inside) - (skipped_h & inside), monotone);
    top = std::max(top, bits_as<int32_t>(scores[i]));
  }
  return bits_as<float>(top);
}

template <bool kConstrained, class Sum>
void search_numeric(const Search& search, const HistogramLayout::Entry& entry, Running<Sum> sums, float monotone,
                    float* scores, Candidate& best) {
  const Choices range = numeric_thresholds(search, entry.column, entry.bins);
  const auto top_score = [&](Sums skipped) {
    return may_beat(search, sums, range, skipped, best.score)
               ? score_thresholds<kConstrained>(search, sums, range, skipped, monotone, scores)
               : 0;
  };
  float top = top_score({});
  if (top > best.score) {
    uint32_t bin = range.last;
    while (scores[bin - range.first] != top) --bin;
    best = {top, entry.column, order_of(SplitKind::kMissingLeft, bin), sums.through(bin)};
  }
  const Sums missing = sums.through(0);
  if (missing.is_zero()) return;
  top = top_score(missing);
  if (top > best.score) {
    const uint32_t bin = range.first + (std::find(scores, scores + entry.bins, top) - scores);
    best = {top, entry.column, order_of(SplitKind::kMissingRight, bin), sums.through(bin) - missing};
  }
}

template <class Sum>
[[gnu::noinline]] void search_categories(const Search& search, const TreeSettings& settings,
                                         const HistogramLayout::Entry& entry, Running<Sum> sums, Candidate& best,
                                         std::vector<uint16_t>& categories) {
  if (entry.bins <= static_cast<uint32_t>(settings.max_cat_to_onehot)) {
    const Candidate one =
        best_one_category(search, entry.column, entry.bins, [&](uint32_t bin) { return sums.only(bin); });
    if (one.score > best.score) categories.assign(1, bin_in((best = one).order));
    return;
  }
  thread_local std::vector<uint64_t> keys;
  keys.resize(entry.bins);
  size_t sortable = 0;
  for (uint32_t bin = 1; bin < entry.bins; ++bin) {
    keys[sortable] = bin;
    sortable += is_sortable(search, sums.only(bin)) ? 1 : 0;
  }
  keys.resize(sortable);
  for (uint64_t& key : keys) key = category_key(search, sums.only(key), key);
  const uint32_t most = most_categories(keys.size(), settings.max_cat_threshold);
  if (keys.size() > size_t{8} * most) {  // Only the ends matter, and few keys displace one from them.
    std::partial_sort(keys.begin(), keys.begin() + most, keys.end());
    std::partial_sort(keys.rbegin(), keys.rbegin() + most, keys.rend() - most, std::greater());
  } else {
    std::ranges::sort(keys);
  }
  for (const SplitKind end : {SplitKind::kLowCategories, SplitKind::kHighCategories}) {
    const auto bin_at = [&](uint32_t i) {
      return static_cast<uint16_t>(keys[end == SplitKind::kLowCategories ? i : keys.size() - 1 - i]);
    };
    const Candidate run =
        best_category_run(search, entry.column, end, most, [&](uint32_t i) { return sums.only(bin_at(i)); });
    if (run.score <= best.score) continue;
    best = run;
    categories.resize(bin_in(run.order));
    for (uint32_t i = 0; i < categories.size(); ++i) categories[i] = bin_at(i);
  }
}

/// Columns and orders are met in rising order, so a candidate wins only with a higher score.
template <bool kConstrained, class Sum>
Found search_columns(const FitPlan& plan, const TreeSettings& settings, const Search& search, Running<Sum> planes,
                     std::span<const HistogramLayout::Entry> entries) {
  thread_local std::vector<float> scores;
  Candidate best;
  std::vector<uint16_t> categories;
  Sums missing;
  for (const auto& entry : entries) {
    const Running<Sum> sums{planes.g + entry.offset, planes.h + entry.offset};
    if (plan.data->columns[entry.column].categorical) {
      search_categories(search, settings, entry, sums, best, categories);
      continue;
    }
    if (scores.size() < entry.bins + kEntriesAtOnce) scores.resize(entry.bins + kEntriesAtOnce);
    search_numeric<kConstrained>(search, entry, sums, plan.monotone[entry.column], scores.data(), best);
    if (best.column == entry.column) missing = sums.through(0);
  }
  if (kind_of(best.order) < SplitKind::kOneCategory) return {best, missing_goes_left(search, best, missing)};
  return {best, false, std::move(categories)};
}

}  // namespace

Found find_split(const FitPlan& plan, const TreeContext& tree, const Branch& branch, const Histogram& histogram,
                 std::span<const HistogramLayout::Entry> entries) {
  return histogram.visit([&]<class Sum>(const Sum* g) {
    return with_simd([&](auto) {
      const Search search = make_search(tree, branch);
      const Running<Sum> planes{g, g + histogram.plane};
      return search.constrained ? search_columns<true>(plan, tree.settings, search, planes, entries)
                                : search_columns<false>(plan, tree.settings, search, planes, entries);
    });
  });
}

}  // namespace foldboost::cpu
