// Every operation of a Compute, for an executor that derives from Operations<itself> and adds the primitives.
#pragma once

#include <tuple>

#include "features/compute/distinct.hpp"
#include "features/compute/tallies.hpp"
#include "features/compute/windows.hpp"

namespace foldboost::features {

template <class Executor>
class Operations : public Compute {
 public:
  Column map_rows(Op op, std::span<const Column> arguments) final { return features::map_rows(self(), op, arguments); }

  Column across(Statistic statistic, std::span<const Column> columns) final {
    const auto made = new_results(self(), statistic, false, columns.front().rows);
    with_accumulator(statistic, [&]<class A>(A) { features::across<A>(self(), columns, made.second); });
    return made.first;
  }

  Column gather(const Column& cells, const Column& indices, bool zero_if_missing) final {
    Column result = cells.view.visit(
        [&](const auto* data) { return features::gather(self(), data, cells.view.stride, indices, zero_if_missing); });
    result.dictionary = cells.dictionary;
    return result;
  }

  Groups group(std::span<const Column> parts) final { return group_words(self(), pack(self(), parts)); }

  Groups subset(const Groups& groups, const Column& mask) final { return features::subset(self(), groups, mask); }

  Column find(std::span<const Column> sorted, std::span<const Column> wanted) final {
    return features::find(self(), sorted, wanted);
  }

  Groups with_convoys(const Groups& groups) final { return features::with_convoys(self(), groups); }

  Column aggregate(std::span<const Statistic> statistics, const Groups& groups, const Column& values) final {
    if (statistics.front() == Statistic::kDistinct) return distinct_counts(self(), groups, values.view);
    Family family{.count = statistics.size()};
    const auto made = new_results(self(), statistics.front(), values.view.is_integer(), groups.count() * family.count);
    for (size_t i = 0; i < family.count; ++i)
      family.members[i] = {statistics[i], made.second.reals, made.second.wholes, family.count, i};
    with_accumulator(statistics, [&]<class A>(A) { features::aggregate<A>(self(), groups, values.view, family); });
    return made.first;
  }

  Column modes(const Groups& groups, const Groups& pairs, const Column& values) final {
    const Column rows = gather(mode_rows(self(), groups, pairs, values.view), as_column(groups.tails.runs), false);
    return gather(values, rows, false);
  }

  std::vector<Column> spread(std::span<const Column> tables, size_t members, const Column& choices,
                             const Groups& groups) final {
    return tables.front().view.visit([&](const auto* first) {
      return features::spread(self(), first, tables, members, choices.view, groups.places);
    });
  }

  Groups timeline(const Groups& groups, const Column& time) final { return features::timeline(self(), groups, time); }

  Windows windows(const Groups& timeline, const Column& time, Reach reach) final {
    return features::windows(self(), timeline, time.view, reach);
  }

  Groups blocks(const Groups& timeline, const Column& time, double width) final {
    return cut(self(), timeline.order, BlocksDiffer{segments_of(timeline), time.view, width});
  }

  std::vector<Column> past(std::span<const Statistic> statistics, const Groups& blocks, const Windows& windows,
                           bool limited, const Column& values) final {
    std::vector<Column> columns(statistics.size());
    Family family{.count = statistics.size()};
    for (size_t i = 0; i < family.count; ++i)
      std::tie(columns[i], family.members[i]) =
          new_results(self(), statistics[i], values.view.is_integer(), values.rows);
    with_accumulator(statistics,
                     [&]<class A>(A) { features::past<A>(self(), blocks, windows, limited, values.view, family); });
    return columns;
  }

  Column past_tally(Statistic statistic, const Groups& timeline, const Groups& pair_timeline, const Windows& windows,
                    const Column& values) final {
    const Segments line = segments_of(timeline);
    const Segments pairs = segments_of(pair_timeline);
    const Array<Stretch> seen = watchers(self(), line, pairs, windows, values.view);
    if (statistic == Statistic::kDistinct) return past_distinct_counts(self(), line, pairs, seen);
    return gather(values, past_mode_rows(self(), line, pairs, seen), false);
  }

  Column rows_back(const Groups& timeline, const Windows& windows, uint32_t steps) final {
    return features::rows_back(self(), timeline, windows, steps);
  }

  Column latest_in(const Groups& timeline, const Column& groups, const Column& time, double delay) final {
    return features::latest_in(self(), timeline, groups.view, time.view, delay);
  }

 private:
  Operations() = default;
  friend Executor;

  Executor& self() { return static_cast<Executor&>(*this); }
};

}  // namespace foldboost::features
