// Accumulating groups in a fixed order, in parallel however long they are.
//
// A group's values are taken in runs of 64 from its start, full runs are merged in runs of 64 runs, and so on up a
// pyramid. So a result depends only on the group's own values and their order: not on threads, on the device, on other
// groups, or on rows that come later.
#pragma once

#include "features/compute/executor.hpp"

namespace foldboost::features {

inline constexpr int kRunBits = 6;
inline constexpr uint32_t kRun = 1U << kRunBits;
inline constexpr int kLevels = 5;  // Enough for 2^31 rows.

struct Stretch {
  uint32_t begin;
  uint32_t end;

  FB_HD uint32_t length() const { return end - begin; }
};

/// Groups as bodies read them. When mirrored, positions count from the far end.
struct Segments {
  const uint32_t* owners;
  const uint32_t* order;
  const uint32_t* starts;
  uint32_t size;
  bool mirrored;

  FB_HD uint32_t row(uint32_t position) const { return order[mirrored ? size - 1 - position : position]; }

  FB_HD Stretch around(uint32_t position) const {
    const uint32_t* start = starts + owners[mirrored ? size - 1 - position : position];
    return mirrored ? Stretch{size - start[1], size - start[0]} : Stretch{start[0], start[1]};
  }

  /// The full run of a length that starts in the slot'th stretch of that length, and so covers its last position.
  /// Empty if there is none.
  FB_HD Stretch full_run(uint32_t slot, uint32_t length) const {
    const uint32_t last = (slot + 1) * length - 1;
    const Stretch group = around(last);
    const uint32_t begin = last - (last - group.begin) % length;
    return {begin, group.end - begin >= length ? begin + length : begin};
  }
};

inline Segments segments_of(const Groups& groups, bool mirrored = false) {
  return {groups.owners.data, groups.order.data, groups.starts.data, static_cast<uint32_t>(groups.order.size),
          mirrored};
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

  /// Calls visitor(position, value).
  template <class Visitor>
  FB_HD void each_value(uint32_t begin, uint32_t end, const Visitor& visitor) const {
    values.visit([&](const auto* cells) {
      for (uint32_t at = begin; at < end; ++at)
        visitor(at, widen<typename Accumulator::Value>(cells[segments.row(at) * values.stride]));
    });
  }

  /// From the start of a group or of a run to `end`, by the runs of level `top` and below.
  FB_HD Accumulator total(uint32_t begin, uint32_t end, int top = kLevels) const {
    Accumulator sum;
    for (int level = top; level > 0 && end - begin >= kRun; --level) {
      const uint32_t length = 1U << (kRunBits * level);
      for (; end - begin >= length; begin += length) sum.merge(run_at(level, begin));
    }
    each_value(begin, end, [&](uint32_t /*at*/, typename Accumulator::Value value) { sum.add(value); });
    return sum;
  }
};

/// Room for a pyramid over so many rows.
template <class Accumulator, class Executor>
Array<Accumulator> new_runs(Executor& executor, size_t rows) {
  return new_array<Accumulator>(executor, rows / (kRun - 1));
}

template <class Accumulator, class Executor>
void build_levels(Executor& executor, const Pyramid<Accumulator>& pyramid, int lowest) {
  for (int level = lowest; level <= kLevels; ++level) {
    const uint32_t length = 1U << (kRunBits * level);
    const auto body = [pyramid, level, length] FB_BODY(size_t slot) {
      const Stretch run = pyramid.segments.full_run(static_cast<uint32_t>(slot), length);
      if (run.length() != 0) pyramid.run_at(level, run.begin) = pyramid.total(run.begin, run.end, level - 1);
    };
    executor.for_each(pyramid.segments.size / length, body, kRun);
  }
}

/// For each position, the values from its group's start up to and including its own.
template <class Accumulator, class Executor>
Array<Accumulator> running_totals(Executor& executor, Segments segments, ColumnView values) {
  const auto runs = new_runs<Accumulator>(executor, segments.size);
  const Pyramid<Accumulator> pyramid{segments, values, runs.data};
  build_levels(executor, pyramid, 1);
  const auto totals = new_array<Accumulator>(executor, segments.size);
  executor.for_each(segments.size, [pyramid, out = totals.data] FB_BODY(size_t i) {
    const auto begin = static_cast<uint32_t>(i);
    const Stretch group = pyramid.segments.around(begin);
    if ((begin - group.begin) % kRun != 0) return;
    Accumulator sum = pyramid.total(group.begin, begin);
    pyramid.each_value(begin, lesser(group.end, begin + kRun), [&](uint32_t at, typename Accumulator::Value value) {
      sum.add(value);
      out[at] = sum;
    });
  });
  return totals;
}

}  // namespace foldboost::features
