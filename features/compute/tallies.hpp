// Modes, and the distinct counts of windows. They work on pairs: the rows of one group that have one value.
#pragma once

#include "features/compute/rows.hpp"
#include "features/compute/segments.hpp"

namespace foldboost::features {

/// The greatest vote wins: that of the pair with most rows, and among those, of the least value. 0 is no vote.
FB_HD uint64_t vote(uint32_t rows, uint32_t pair) { return uint64_t{rows} << 32 | ~pair; }

FB_HD uint32_t winning_row(uint64_t vote, const Segments& pairs) {
  return vote == 0 ? kNoIndex : pairs.order[pairs.starts[~static_cast<uint32_t>(vote)]];
}

/// The group of a pair that has rows and a value, or kNoIndex.
FB_HD uint32_t counting_group(const Segments& pairs, size_t pair, const uint32_t* groups, const ColumnView& values) {
  if (pairs.starts[pair] == pairs.starts[pair + 1]) return kNoIndex;
  const uint32_t row = pairs.order[pairs.starts[pair]];
  return is_missing(values[row]) ? kNoIndex : groups[row];
}

/// For each group, a row that has its commonest value.
template <class Executor>
Column mode_rows(Executor& executor, const Groups& groups, const Groups& pair_groups, ColumnView values) {
  const Segments pairs = segments_of(pair_groups);
  const auto votes = zeros<uint64_t>(executor, groups.count());
  executor.for_each(
      pair_groups.count(), [values, pairs, ids = groups.ids.data, best = votes.data] FB_BODY(size_t pair) {
        const uint32_t group = counting_group(pairs, pair, ids, values);
        if (group == kNoIndex) return;
        raise_atomically(best + group, vote(pairs.starts[pair + 1] - pairs.starts[pair], static_cast<uint32_t>(pair)));
      });
  const Indices rows = new_array<uint32_t>(executor, votes.size);
  executor.for_each(rows.size, [pairs, best = votes.data, out = rows.data] FB_BODY(size_t group) {
    out[group] = winning_row(best[group], pairs);
  });
  return executor.as_column(rows);
}

/// As windows only move forward, the positions that see a row are consecutive. This gives them for each position of
/// the pairs' timeline; none see a missing value.
template <class Executor>
Array<Stretch> watchers(Executor& executor, Segments line, Segments pairs, const Windows& windows, ColumnView values) {
  const Indices positions = new_array<uint32_t>(executor, line.size);
  executor.for_each(line.size,
                    [line, out = positions.data] FB_BODY(size_t i) { out[line.order[i]] = static_cast<uint32_t>(i); });
  const auto result = new_array<Stretch>(executor, line.size);
  const auto body = [line, pairs, values, position = positions.data, begins = windows.begins.data,
                     ends = windows.ends.data, out = result.data] FB_BODY(size_t i) {
    const uint32_t row = pairs.order[i];
    const uint32_t at = position[row];
    const uint32_t rest = line.around(at).end - at;
    out[i] = is_missing(values[row])
                 ? Stretch{0, 0}
                 : Stretch{at + count_below<true>(ends + at, rest, at), at + count_below<true>(begins + at, rest, at)};
  };
  executor.for_each(line.size, body, kSearchCost);
  return result;
}

/// Each row counts for those of its watchers that do not also see the row before it in its pair.
template <class Executor>
Column past_distinct_counts(Executor& executor, Segments line, Segments pairs, const Array<Stretch>& watchers) {
  const Indices steps = zeros<uint32_t>(executor, size_t{line.size} + 1);
  executor.for_each(line.size, [pairs, seen = watchers.data, out = steps.data] FB_BODY(size_t i) {
    const bool first = pairs.around(static_cast<uint32_t>(i)).begin == i;
    const uint32_t begin = greater(seen[i].begin, first ? 0 : seen[i - 1].end);
    if (begin >= seen[i].end) return;
    add_atomically(out + begin, 1);
    add_atomically(out + seen[i].end, ~0U);
  });
  executor.exclusive_sum(steps);
  const Indices counts = new_array<uint32_t>(executor, line.size);
  executor.for_each(
      line.size, [line, sums = steps.data, out = counts.data] FB_BODY(size_t i) { out[line.order[i]] = sums[i + 1]; });
  return executor.as_column(counts);
}

/// Casts a pair's vote for the positions from `from` until its count next changes. `tree` is a binary tree over the
/// `size` positions, in which node i has the children 2i and 2i + 1, and a vote at a node holds for all below it.
FB_HD void cast_vote(uint64_t* tree, uint32_t size, const Stretch* seen, Stretch rows, uint32_t pair, uint32_t from) {
  const uint32_t entered = first_not(rows.begin, rows.end, [&](uint32_t i) { return seen[i].begin <= from; });
  const uint32_t left = first_not(rows.begin, entered, [&](uint32_t i) { return seen[i].end <= from; });
  if (left == entered) return;
  const uint32_t until = entered < rows.end ? lesser(seen[entered].begin, seen[left].end) : seen[left].end;
  for (uint32_t low = size + from, high = size + until; low < high; low /= 2, high /= 2) {
    if (low % 2 == 1) raise_atomically(tree + low++, vote(entered - left, pair));
    if (high % 2 == 1) raise_atomically(tree + --high, vote(entered - left, pair));
  }
}

template <class Executor>
Column past_mode_rows(Executor& executor, Segments line, Segments pairs, const Array<Stretch>& watchers) {
  const auto votes = zeros<uint64_t>(executor, 2 * size_t{line.size});
  const auto cast = [pairs, seen = watchers.data, tree = votes.data] FB_BODY(size_t i) {
    if (seen[i].end == 0) return;  // A missing value.
    const Stretch rows = pairs.around(static_cast<uint32_t>(i));
    const uint32_t pair = pairs.owners[i];
    cast_vote(tree, pairs.size, seen, rows, pair, seen[i].begin);
    cast_vote(tree, pairs.size, seen, rows, pair, seen[i].end);
  };
  executor.for_each(line.size, cast, kSearchCost);
  const Indices rows = new_array<uint32_t>(executor, line.size);
  const auto collect = [line, pairs, tree = votes.data, out = rows.data] FB_BODY(size_t i) {
    uint64_t best = 0;
    for (size_t node = line.size + i; node > 0; node /= 2) best = greater(best, tree[node]);
    out[line.order[i]] = winning_row(best, pairs);
  };
  executor.for_each(line.size, collect, kSearchCost);
  return executor.as_column(rows);
}

}  // namespace foldboost::features
