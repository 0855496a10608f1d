// Every operation of a Compute, for an executor that derives from Operations<itself> and adds the primitives.
#pragma once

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

  Groups scheduled(Groups groups) final {
    groups.schedule = schedule(self(), groups);
    return groups;
  }

  Column aggregate(Statistic statistic, const Groups& groups, const Column& values) final {
    const auto made = new_results(self(), statistic, values.view.is_integer(), groups.count());
    with_accumulator(statistic, [&]<class A>(A) { features::aggregate<A>(self(), groups, values.view, made.second); });
    return made.first;
  }

  Column tally(Statistic statistic, const Groups& groups, const Groups& pairs, const Column& values) final {
    if (statistic == Statistic::kDistinct) return distinct_counts(self(), groups, pairs, values.view);
    return gather(values, mode_rows(self(), groups, pairs, values.view), false);
  }

  Groups timeline(const Groups& groups, const Column& time) final {
    const Column parts[] = {as_column(groups.ids), time};
    const Words words = pack(self(), parts);
    return {groups.ids, self().sort(words.array, words.bits).order, groups.starts};
  }

  Windows windows(const Groups& timeline, const Column& time, Reach reach) final {
    return features::windows(self(), timeline, time.view, reach);
  }

  Groups blocks(const Groups& timeline, const Column& time, double width) final {
    return cut(self(), timeline.order, BlocksDiffer{segments_of(timeline), time.view, width});
  }

  Column past(Statistic statistic, const Groups& blocks, const Windows& windows, bool limited,
              const Column& values) final {
    const auto made = new_results(self(), statistic, values.view.is_integer(), values.rows);
    with_accumulator(
        statistic, [&]<class A>(A) { features::past<A>(self(), blocks, windows, limited, values.view, made.second); });
    return made.first;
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
