// Accumulating groups in a fixed order, in parallel however long they are.
//
// A group's values are taken in runs of 64 from its start, full runs are merged in runs of 64 runs, and so on up a
// pyramid. So a result depends only on the group's own values and their order: not on threads, on the device, on other
// groups, or on rows that come later.
#pragma once

#include <bit>

#include "features/compute/executor.hpp"

namespace foldboost::features {

inline constexpr int kRunBits = 6;
inline constexpr uint32_t kRun = 1U << kRunBits;
inline constexpr int kLevels = 5;  // Enough for 2^31 rows.

struct Stretch {
  uint32_t begin;
  uint32_t end;
};

/// Groups as bodies read them. When mirrored, positions count from the far end.
struct Segments {
  const uint32_t* ids;
  const uint32_t* order;
  const uint32_t* starts;
  uint32_t size;
  bool mirrored;

  FB_HD uint32_t row(uint32_t position) const { return order[mirrored ? size - 1 - position : position]; }

  FB_HD Stretch around(uint32_t position) const {
    const uint32_t* start = starts + ids[row(position)];
    return mirrored ? Stretch{size - start[1], size - start[0]} : Stretch{start[0], start[1]};
  }
};

inline Segments segments_of(const Groups& groups, bool mirrored = false) {
  return {groups.ids.data, groups.order.data, groups.starts.data, static_cast<uint32_t>(groups.order.size), mirrored};
}

template <class Accumulator>
struct Pyramid {
  Segments segments;
  ColumnView values;
  Accumulator* runs;

  /// Full runs of one level never start within a run's length of each other, so a division gives each its own slot.
  FB_HD Accumulator& run_at(int level, uint32_t begin) const {
    uint32_t offset = 0;
    for (int lower = 1; lower < level; ++lower) offset += segments.size >> (kRunBits * lower);
    return runs[offset + (begin >> (kRunBits * level))];
  }

  FB_HD void add_values(Accumulator& sum, uint32_t begin, uint32_t end) const {
    values.visit([&](const auto* cells) {
      for (uint32_t at = begin; at < end; ++at) sum.add(cells[segments.row(at) * values.stride]);
    });
  }

  /// From the start of a group or of a run to `end`, by the runs of level `top` and below.
  FB_HD Accumulator total(uint32_t begin, uint32_t end, int top = kLevels) const {
    Accumulator sum;
    for (int level = top; level > 0 && end - begin >= kRun; --level) {
      const uint32_t length = 1U << (kRunBits * level);
      for (; end - begin >= length; begin += length) sum.merge(run_at(level, begin));
    }
    add_values(sum, begin, end);
    return sum;
  }
};

/// The pyramid reads `runs`, which this allocates.
template <class Accumulator, class Executor>
Pyramid<Accumulator> build_pyramid(Executor& executor, Segments segments, ColumnView values, Array<Accumulator>& runs) {
  runs = new_array<Accumulator>(executor, segments.size / (kRun - 1));
  const Pyramid<Accumulator> pyramid{segments, values, runs.data};
  for (int level = 1; level <= kLevels; ++level) {
    const uint32_t length = 1U << (kRunBits * level);
    const auto body = [pyramid, level, length] FB_BODY(size_t slot) {
      // A full run that starts in this slot covers the slot's last position.
      const auto last = static_cast<uint32_t>((slot + 1) * length - 1);
      const Stretch group = pyramid.segments.around(last);
      const uint32_t begin = last - (last - group.begin) % length;
      if (group.end - begin >= length) pyramid.run_at(level, begin) = pyramid.total(begin, begin + length, level - 1);
    };
    executor.for_each(segments.size / length, body, kRun);
  }
  return pyramid;
}

/// Sorts each stretch of groups by length. A CPU then foresees where each loop ends, and a warp's threads end together,
/// while the stretch's rows and results still lie in the cache.
template <class Executor>
Indices schedule(Executor& executor, const Groups& groups) {
  constexpr int kStretchBits = 11;
  const auto words = new_array<uint64_t>(executor, groups.count());
  executor.for_each(words.size, [starts = groups.starts.data, out = words.data] FB_BODY(size_t group) {
    out[group] = group >> kStretchBits << kRunBits | lesser(starts[group + 1] - starts[group], kRun - 1);
  });
  return executor.sort(words, static_cast<int>(std::bit_width(words.size >> kStretchBits)) + kRunBits).order;
}

template <class Accumulator, class Executor>
void aggregate(Executor& executor, const Groups& groups, ColumnView values, Results results) {
  Array<Accumulator> runs;
  const Pyramid<Accumulator> pyramid = build_pyramid(executor, segments_of(groups), values, runs);
  const auto body = [pyramid, results, schedule = groups.schedule.data] FB_BODY(size_t i) {
    const uint32_t group = schedule[i];
    const uint32_t* start = pyramid.segments.starts + group;
    pyramid.total(start[0], start[1]).write(results, group);
  };
  executor.for_each(groups.count(), body, 1 + lesser<size_t>(groups.order.size / (groups.count() + 1), kRun));
}

/// For each position, the values from its group's start up to and including its own.
template <class Accumulator, class Executor>
Array<Accumulator> running_totals(Executor& executor, Segments segments, ColumnView values) {
  Array<Accumulator> runs;
  const Pyramid<Accumulator> pyramid = build_pyramid(executor, segments, values, runs);
  const auto totals = new_array<Accumulator>(executor, segments.size);
  executor.for_each(segments.size, [pyramid, out = totals.data] FB_BODY(size_t i) {
    const auto begin = static_cast<uint32_t>(i);
    const Stretch group = pyramid.segments.around(begin);
    if ((begin - group.begin) % kRun != 0) return;
    Accumulator sum = pyramid.total(group.begin, begin);
    for (uint32_t at = begin; at < lesser(group.end, begin + kRun); ++at) {
      pyramid.add_values(sum, at, at + 1);
      out[at] = sum;
    }
  });
  return totals;
}

}  // namespace foldboost::features
