// Looking back along a timeline.
//
// Time is cut into blocks as long as the window, so a window is the end of one block and the start of the next. Running
// totals from both ends of each block then give any statistic by one merge, whatever the width. Nothing is ever
// subtracted, so a huge value leaves no trace once it is out of the window.
#pragma once

#include "features/compute/groups.hpp"
#include "features/compute/rows.hpp"
#include "features/compute/segments.hpp"

namespace foldboost::features {

/// The least code of a time that is not before `code`'s time less `amount`.
FB_HD uint64_t code_before(uint64_t code, bool whole, double amount) {
  constexpr double kAllCodes = 0x1p64;
  if (amount == kInfinity) return 0;
  if (!whole) return sort_key(from_sort_key(code) - amount);
  return amount >= kAllCodes ? 0 : code - lesser(code, static_cast<uint64_t>(amount));
}

/// Most tables come in order of time, and then so do their groups' rows.
template <class Executor>
Groups timeline(Executor& executor, Groups groups, const Column& time) {
  const auto falls = zeros<uint64_t>(executor, 1);
  executor.for_each(time.rows, [time = time.view, out = falls.data] FB_BODY(size_t row) {
    if (row > 0 && code_at(time, row) < code_at(time, row - 1)) raise_atomically(out, 1);
  });
  if (executor.to_host(falls).front() == 0) return groups;
  const Column parts[] = {executor.as_column(groups.ids), time};
  const Words words = pack(executor, parts);
  groups.order = executor.sort(words.array, words.bits).order;
  return groups;
}

template <class Executor>
Windows windows(Executor& executor, const Groups& timeline, ColumnView time, Reach reach) {
  const Segments line = segments_of(timeline);
  const auto codes = new_array<uint64_t>(executor, line.size);
  executor.for_each(line.size,
                    [line, time, out = codes.data] FB_BODY(size_t i) { out[i] = code_at(time, line.order[i]); });
  const Windows result{new_array<uint32_t>(executor, line.size), new_array<uint32_t>(executor, line.size)};
  const auto body = [line, reach, whole = time.is_integer(), times = codes.data, begins = result.begins.data,
                     ends = result.ends.data] FB_BODY(size_t call) {
    const auto first = static_cast<uint32_t>(call * Executor::kBatch);
    const uint32_t last = lesser<uint32_t>(line.size, first + Executor::kBatch);
    // A call searches for its first bound, and walks on from there to the others.
    const auto fill = [&](uint32_t* bounds, double amount) {
      for (uint32_t at = first, bound = 0; at < last; ++at) {
        // A row with no time gets an empty window, after every row that has one.
        const uint64_t code = times[at] == kMissingCode ? kMissingCode : code_before(times[at], whole, amount);
        bound = greater(bound, line.around(at).begin);
        if (at == first && code != 0) bound += count_below(times + bound, at - bound, code);
        while (bound < at && times[bound] < code) ++bound;
        bounds[at] = bound;
      }
    };
    fill(begins, reach.delay + reach.width);
    fill(ends, reach.delay);
  };
  executor.for_each(ceil_div<size_t>(line.size, Executor::kBatch), body, kSearchCost + Executor::kBatch);
  return result;
}

struct BlocksDiffer {
  Segments line;
  ColumnView time;
  double width;

  FB_HD bool operator()(size_t i) const {
    const auto block = [&](size_t at) { return floor_divide(time[line.order[at]], width); };
    return line.owners[i] != line.owners[i - 1] || block(i) != block(i - 1);
  }
};

template <class Accumulator, class Executor>
void past(Executor& executor, const Groups& blocks, const Windows& windows, bool limited, ColumnView values,
          const Family& family) {
  const Segments line = segments_of(blocks);
  const auto heads = running_totals<Accumulator>(executor, line, values);
  const auto tails =
      limited ? running_totals<Accumulator>(executor, segments_of(blocks, true), values) : Array<Accumulator>{};
  const auto body = [line, values, family, begins = windows.begins.data, ends = windows.ends.data,
                     from_start = heads.data, to_end = tails.data] FB_BODY(size_t i) {
    Accumulator sum;
    const uint32_t end = ends[i];
    for (uint32_t at = begins[i]; at < end;) {
      const Stretch block = line.around(at);
      if (at == block.begin) {
        at = lesser(end, block.end);
        sum.merge(from_start[at - 1]);
      } else if (block.end <= end) {
        sum.merge(to_end[line.size - 1 - at]);
        at = block.end;
      } else {  // Only the rounding of times can put a window strictly inside a block.
        sum.add(value_at<typename Accumulator::Value>(values, line.order[at++]));
      }
    }
    for (size_t member = 0; member < family.count; ++member)
      family.members[member].put(line.order[i], sum.result(family.members[member].statistic));
  };
  executor.for_each_wide(line.size, body, family.count);
}

template <class Executor>
Column rows_back(Executor& executor, const Groups& timeline, const Windows& windows, uint32_t steps) {
  const Indices rows = new_array<uint32_t>(executor, timeline.order.size);
  executor.for_each(rows.size, [steps, order = timeline.order.data, begins = windows.begins.data,
                                ends = windows.ends.data, out = rows.data] FB_BODY(size_t i) {
    out[order[i]] = ends[i] - begins[i] >= steps ? order[ends[i] - steps] : kNoIndex;
  });
  return executor.as_column(rows);
}

template <class Executor>
Column latest_in(Executor& executor, const Groups& timeline, ColumnView groups, ColumnView time, double delay) {
  const Segments line = segments_of(timeline);
  const Indices rows = new_array<uint32_t>(executor, line.size);
  executor.for_each(rows.size, [line, groups, time, delay, out = rows.data] FB_BODY(size_t row) {
    out[row] = kNoIndex;
    const int64_t group = whole_at(groups, row);
    const uint64_t now = code_at(time, row);
    if (group < 0 || now == kMissingCode) return;
    const uint64_t limit = code_before(now, time.is_integer(), delay);
    const uint32_t end = first_not(line.starts[group], line.starts[group + 1],
                                   [&](uint32_t at) { return code_at(time, line.order[at]) < limit; });
    if (end > line.starts[group]) out[row] = line.order[end - 1];
  });
  return executor.as_column(rows);
}

}  // namespace foldboost::features
