// Distinct values in each group, with no sort. In a short group each value is compared with those before it. A long
// group has a hash table, in which a value is entered once whichever thread brings it first.
#pragma once

#include "core/random.hpp"
#include "features/compute/aggregates.hpp"

namespace foldboost::features {

/// Long groups get 0.
template <class Executor>
void count_in_short_groups(Executor& executor, const Groups& groups, ColumnView values, const Indices& counts) {
  const auto body = [values, first_long = groups.short_groups, view = view_of(groups.tails),
                     out = counts.data] FB_BODY(size_t call) {
    constexpr size_t kLanes = Executor::kLanes;
    const size_t first = call * kLanes;
    uint64_t codes[kRun][kLanes];
    uint64_t distinct[kLanes] = {};
    for (uint32_t step = 0; step < view.end_step(first) - view.first_step(first); ++step) {
      view.load<kLanes>(values, first, view.first_step(first) + step, codes[step]);
      uint64_t fresh[kLanes];
      for (size_t i = 0; i < kLanes; ++i) fresh[i] = codes[step][i] == kMissingCode ? 0 : 1;
      for (uint32_t earlier = 0; earlier < step; ++earlier) {
        for (size_t i = 0; i < kLanes; ++i) fresh[i] = codes[earlier][i] == codes[step][i] ? 0 : fresh[i];
      }
      for (size_t i = 0; i < kLanes; ++i) distinct[i] += fresh[i];
    }
    for (size_t i = 0; i < lesser(kLanes, view.size - first); ++i)
      out[first + i] = first + i < first_long ? static_cast<uint32_t>(distinct[i]) : 0;
  };
  executor.for_each_wide(ceil_div(groups.count(), Executor::kLanes), body, cost_of_lanes<Executor>(groups.tails));
}

/// A slot's full run, and if that is the last of its group, the tail too.
FB_HD Stretch run_with_tail(const Segments& segments, uint32_t slot) {
  const Stretch run = segments.full_run(slot, kRun);
  if (run.length() == 0) return run;
  const uint32_t end = segments.around(run.begin).end;
  return {run.begin, end - run.end < kRun ? end : run.end};
}

/// Whether the code is new to a table that is never full, and whose empty cells are kMissingCode.
FB_HD bool enter(uint64_t* table, uint32_t size, uint64_t code) {
  if (code == kMissingCode) return false;
  for (uint32_t at = draw_below(static_cast<uint32_t>(derive(0, code)), size);; at = at + 1 < size ? at + 1 : 0) {
    const uint64_t held = replace_atomically(table + at, kMissingCode, code);
    if (held == kMissingCode || held == code) return held != code;
  }
}

template <class Executor>
void count_in_long_groups(Executor& executor, const Groups& groups, ColumnView values, const Indices& counts) {
  constexpr size_t kCells = 2;  // For each row. Those of short groups are never touched.
  if (groups.short_groups == groups.count()) return;
  const Segments segments = segments_of(groups);
  const auto tables = new_array<uint64_t>(executor, kCells * segments.size);
  const auto clear = [segments, cells = tables.data] FB_BODY(size_t slot) {
    const Stretch run = run_with_tail(segments, static_cast<uint32_t>(slot));
    for (size_t at = kCells * run.begin; at < kCells * run.end; ++at) cells[at] = kMissingCode;
  };
  executor.for_each(segments.size / kRun, clear, kRun);
  const auto fill = [segments, values, cells = tables.data, places = groups.places.data,
                     out = counts.data] FB_BODY(size_t slot) {
    const Stretch run = run_with_tail(segments, static_cast<uint32_t>(slot));
    if (run.length() == 0) return;
    const Stretch group = segments.around(run.begin);
    uint64_t codes[2 * kRun];  // Read ahead of the search, so that their cache misses overlap.
    for (uint32_t i = 0; i < run.length(); ++i) codes[i] = code_at(values, segments.order[run.begin + i]);
    uint32_t entered = 0;
    for (uint32_t i = 0; i < run.length(); ++i)
      entered += enter(cells + kCells * group.begin, kCells * group.length(), codes[i]) ? 1 : 0;
    if (entered != 0) add_atomically(out + places[segments.order[run.begin]], entered);
  };
  executor.for_each(segments.size / kRun, fill, kRun);
}

template <class Executor>
Column distinct_counts(Executor& executor, const Groups& groups, ColumnView values) {
  const Indices counts = new_array<uint32_t>(executor, groups.count());
  count_in_short_groups(executor, groups, values, counts);
  count_in_long_groups(executor, groups, values, counts);
  return executor.as_column(counts);
}

}  // namespace foldboost::features
