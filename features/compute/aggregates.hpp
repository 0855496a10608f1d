// A statistic of each group, in the order that segments.hpp fixes, but with many runs side by side.
//
// Most groups are too short for vector instructions, and a loop over one ends where no processor foresees. So runs of
// like length are put in convoys, a run to a lane, and each step adds one value to every lane. A lane whose run has
// ended gets missing values, which change nothing. A key's convoys are laid out once, for all its aggregates.
#pragma once

#include "features/compute/lanes.hpp"
#include "features/compute/segments.hpp"

namespace foldboost::features {

inline constexpr size_t kConvoy = 32;  // Lanes. One call takes Executor::kLanes of them.

/// Convoys as bodies read them.
struct ConvoysView {
  static constexpr size_t kStepsAhead = 2;
  const uint32_t* runs;
  const uint32_t* steps;
  const uint32_t* rows;
  size_t size;
  size_t all_steps;

  FB_HD uint32_t first_step(size_t lane) const { return steps[lane / kConvoy]; }
  FB_HD uint32_t end_step(size_t lane) const { return steps[lane / kConvoy + 1]; }

  /// The values of one step, in kLanes lanes from `first`.
  template <size_t kLanes, class Value>
  FB_HD void load(const ColumnView& values, size_t first, size_t step, Value* out) const {
    const uint32_t* at = rows + step * kConvoy + first % kConvoy;
    const uint32_t* soon = at + (step + kStepsAhead < all_steps ? kStepsAhead * kConvoy : 0);
    values.visit([&](const auto* cells) {
      using Cell = std::remove_cvref_t<decltype(*cells)>;
      Cell found[kLanes];
      for (size_t i = 0; i < kLanes; ++i) {
        prefetch(cells + (soon[i] & ~kNoIndex) * values.stride);
        found[i] = cells[(at[i] & ~kNoIndex) * values.stride];
      }
      for (size_t i = 0; i < kLanes; ++i) found[i] = at[i] == kNoIndex ? missing_cell<Cell>() : found[i];
      for (size_t i = 0; i < kLanes; ++i) out[i] = widen<Value>(found[i]);
    });
  }

  template <class Accumulator, size_t kLanes>
  FB_HD void add_runs(Lanes<Accumulator, kLanes>& sums, size_t first, const ColumnView& values) const {
    for (uint32_t step = first_step(first); step < end_step(first); ++step) {
      typename Accumulator::Value loaded[kLanes];
      load<kLanes>(values, first, step, loaded);
      sums.add(loaded);
    }
  }
};

inline ConvoysView view_of(const Convoys& convoys) {
  return {convoys.runs.data, convoys.steps.data, convoys.rows.data, convoys.runs.size, convoys.rows.size / kConvoy};
}

/// The full runs, by their slots in the pyramid. Those that start near each other in the table read the same cache
/// lines, so they go together.
struct FullRuns {
  static constexpr int kKeyBits = 22;
  Segments segments;

  FB_HD size_t count() const { return segments.size / kRun; }
  FB_HD Stretch operator()(uint32_t slot) const { return segments.full_run(slot, kRun); }

  FB_HD uint64_t key(uint32_t slot) const {
    const Stretch run = (*this)(slot);
    return (run.begin == run.end ? kNoIndex : segments.order[run.begin]) >> (32 - kKeyBits);
  }
};

/// What each group has after its full runs. They are sorted by length only among neighbours, so that the rows in use
/// lie in the cache. Long groups, which are those that have full runs, come after all others.
struct Tails {
  static constexpr int kNeighbourBits = 14;
  static constexpr int kKeyBits = 32 - kNeighbourBits + kRunBits;
  const uint32_t* starts;
  size_t groups;

  FB_HD size_t count() const { return groups; }
  FB_HD uint32_t length(uint32_t group) const { return starts[group + 1] - starts[group]; }
  FB_HD bool is_long(uint32_t group) const { return length(group) >= kRun; }
  FB_HD Stretch operator()(uint32_t group) const {
    return {starts[group + 1] - length(group) % kRun, starts[group + 1]};
  }

  FB_HD uint64_t key(uint32_t group) const {
    return ((is_long(group) ? kNoIndex | group : group) >> kNeighbourBits) * kRun + length(group) % kRun;
  }
};

inline Tails tails_of(const Groups& groups) { return {groups.starts.data, groups.count()}; }

template <class Runs, class Executor>
Convoys form_convoys(Executor& executor, const Indices& order, Runs runs) {
  const size_t size = runs.count();
  const auto keys = new_array<uint64_t>(executor, size);
  executor.for_each(size, [runs, out = keys.data] FB_BODY(size_t i) { out[i] = runs.key(static_cast<uint32_t>(i)); });
  const size_t count = ceil_div(size, kConvoy);
  Convoys convoys{executor.sort(keys, Runs::kKeyBits).order, new_array<uint32_t>(executor, count + 1)};
  const auto measure = [runs, size, sorted = convoys.runs.data, steps = convoys.steps.data] FB_BODY(size_t i) {
    uint32_t longest = 0;
    for (size_t lane = i * kConvoy; lane < lesser(size, (i + 1) * kConvoy); ++lane)
      longest = greater(longest, runs(sorted[lane]).length());
    steps[i] = longest;
  };
  executor.for_each(count + 1, measure, kConvoy);
  executor.exclusive_sum(convoys.steps);
  convoys.rows = new_array<uint32_t>(executor, last_of(executor, convoys.steps) * kConvoy);
  const auto lay_out = [runs, view = view_of(convoys), order = order.data,
                        out = convoys.rows.data] FB_BODY(size_t lane) {
    Stretch run = lane < view.size ? runs(view.runs[lane]) : Stretch{0, 0};
    for (size_t step = view.first_step(lane), end = view.end_step(lane); step < end; ++step, ++run.begin)
      out[step * kConvoy + lane % kConvoy] = run.begin < run.end ? order[run.begin] : kNoIndex;
  };
  executor.for_each(count * kConvoy, lay_out, 1 + convoys.rows.size / (size + 1));
  return convoys;
}

template <class Executor>
Groups with_convoys(Executor& executor, Groups groups) {
  groups.full_runs = form_convoys(executor, groups.order, FullRuns{segments_of(groups)});
  groups.tails = form_convoys(executor, groups.order, tails_of(groups));
  const Indices lanes = new_array<uint32_t>(executor, groups.count());
  const Indices long_groups = zeros<uint32_t>(executor, 1);
  executor.for_each(lanes.size, [tails = tails_of(groups), group = groups.tails.runs.data, out = lanes.data,
                                 count = long_groups.data] FB_BODY(size_t lane) {
    out[group[lane]] = static_cast<uint32_t>(lane);
    if (tails.is_long(group[lane])) add_atomically(count, 1);
  });
  groups.short_groups = groups.count() - last_of(executor, long_groups);
  groups.places = new_array<uint32_t>(executor, groups.ids.size);
  executor.for_each(groups.ids.size, [ids = groups.ids.data, lane = lanes.data,
                                      out = groups.places.data] FB_BODY(size_t row) { out[row] = lane[ids[row]]; });
  return groups;
}

/// Roughly the cells that a call reads when it takes Executor::kLanes lanes.
template <class Executor>
size_t cost_of_lanes(const Convoys& convoys) {
  return Executor::kLanes * (1 + convoys.rows.size / (convoys.runs.size + 1));
}

template <class Accumulator, class Executor>
void add_full_runs(Executor& executor, const Pyramid<Accumulator>& pyramid, const Convoys& convoys) {
  const auto body = [pyramid, empty = Accumulator{}, view = view_of(convoys)] FB_BODY(size_t call) {
    const size_t first = call * Executor::kLanes;
    Lanes<Accumulator, Executor::kLanes> sums(empty);
    view.add_runs(sums, first, pyramid.values);
    for (size_t i = 0; i < lesser(Executor::kLanes, view.size - first); ++i)
      pyramid.runs[view.runs[first + i]] = sums[i];
  };
  executor.for_each_wide(ceil_div(convoys.runs.size, Executor::kLanes), body, cost_of_lanes<Executor>(convoys));
}

template <class Accumulator, class Executor>
void aggregate(Executor& executor, const Groups& groups, ColumnView values, const Family& family) {
  const auto runs = new_runs<Accumulator>(executor, groups.order.size);
  const Pyramid<Accumulator> pyramid{segments_of(groups), values, runs.data};
  add_full_runs(executor, pyramid, groups.full_runs);
  build_levels(executor, pyramid, 2);
  const auto body = [pyramid, family, empty = Accumulator{}, first_long = groups.short_groups, tails = tails_of(groups),
                     view = view_of(groups.tails)] FB_BODY(size_t call) {
    const size_t first = call * Executor::kLanes;
    const size_t count = lesser(Executor::kLanes, view.size - first);
    const uint32_t* group = view.runs + first;
    Lanes<Accumulator, Executor::kLanes> sums(empty);
    for (size_t i = greater(first, first_long) - first; i < count; ++i)
      sums.set(i, pyramid.total(tails.starts[group[i]], tails(group[i]).begin));
    view.add_runs(sums, first, pyramid.values);
    for (size_t i = 0; i < family.count; ++i) sums.write(family.members[i], first, count);
  };
  executor.for_each_wide(ceil_div(groups.count(), Executor::kLanes), body, cost_of_lanes<Executor>(groups.tails));
}

}  // namespace foldboost::features
