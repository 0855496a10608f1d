// The operations that a feature program is made of. The other headers of this folder write each one once, over a few
// primitives that an executor supplies (executor.hpp). Columns and arrays given and returned are on the device.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "data/column.hpp"
#include "features/compute/statistics.hpp"

namespace foldboost::features {

/// Uninitialised at first. Copies share the elements.
template <class T>
struct Array {
  std::shared_ptr<const void> owner;
  T* data = nullptr;
  size_t size = 0;
};

/// Rows, positions or group numbers. As a column they are Int32, in which kNoIndex is missing.
using Indices = Array<uint32_t>;
inline constexpr uint32_t kNoIndex = uint32_t{1} << 31;

/// Runs of rows, laid side by side for accumulating (see aggregates.hpp).
struct Convoys {
  Indices runs;   // The run in each lane.
  Indices steps;  // The first step of each convoy, and the end of the last.
  Indices rows;   // For each step, the row in each lane of its convoy, or kNoIndex.
};

/// Rows parted by a key. Groups are numbered in the order of their key's values, with missing last.
struct Groups {
  Indices ids;     // The group of each row of the table.
  Indices order;   // The row at each position: group by group, and within one by row, or in a timeline by time.
  Indices starts;  // The first position of each group, and the end of the last.
  Indices owners;  // The group at each position.

  // Only with_convoys() fills in these. A table has an entry for each group, in the order of the tails' lanes.
  Convoys full_runs;
  Convoys tails;
  size_t short_groups = 0;  // Those with no full run, whose tails come first.
  Indices places;           // Where each row's group is in a table.

  size_t count() const { return starts.size - 1; }
};

/// For each position of a timeline, the earlier positions that it sees. Neither bound ever falls.
struct Windows {
  Indices begins;
  Indices ends;
};

/// A row at time t sees the times from t - delay - width up to but not including t - delay.
struct Reach {
  double width = kInfinity;
  double delay = 0;
};

class Compute {
 public:
  Compute() = default;
  Compute(const Compute&) = delete;
  Compute& operator=(const Compute&) = delete;
  virtual ~Compute() = default;

  virtual int device() const = 0;
  virtual Column upload(const Column& column) = 0;
  virtual Column download(const Column& column) = 0;

  /// An operation on one to three columns.
  virtual Column map_rows(Op op, std::span<const Column> arguments) = 0;

  /// A statistic of each row's cells in the columns.
  virtual Column across(Statistic statistic, std::span<const Column> columns) = 0;

  /// The cells at an integer column's indices. A missing index gives a missing cell, or 0.
  virtual Column gather(const Column& cells, const Column& indices, bool zero_if_missing = false) = 0;

  virtual Groups group(std::span<const Column> parts) = 0;

  /// The same groups, with only the rows in which `mask` is 1.
  virtual Groups subset(const Groups& groups, const Column& mask) = 0;

  /// For each row of `wanted`, the index of the equal row of `sorted`, whose rows are in the order of groups.
  virtual Column find(std::span<const Column> sorted, std::span<const Column> wanted) = 0;

  /// The groups with their convoys.
  virtual Groups with_convoys(const Groups& groups) = 0;

  /// A table whose entries have a cell for each statistic, once the groups have their convoys. The statistics are of
  /// one family, which is not the mode's.
  virtual Column aggregate(std::span<const Statistic> statistics, const Groups& groups, const Column& values) = 0;

  /// A table of modes. `pairs` parts the rows that count by group and then by value.
  virtual Column modes(const Groups& groups, const Groups& pairs, const Column& values) = 0;

  /// Each row's entry, as a column for each of its `members` cells. If there are several tables, all stored alike, it
  /// is from the one that `choices` names for the row.
  virtual std::vector<Column> spread(std::span<const Column> tables, size_t members, const Column& choices,
                                     const Groups& groups) = 0;

  /// The groups with their rows in order of time.
  virtual Groups timeline(const Groups& groups, const Column& time) = 0;

  virtual Windows windows(const Groups& timeline, const Column& time, Reach reach) = 0;

  /// A timeline cut at each multiple of `width`. It has no ids.
  virtual Groups blocks(const Groups& timeline, const Column& time, double width) = 0;

  /// Statistics of one family, for each row's window. Windows that are not `limited` in width take their timeline as
  /// `blocks`.
  virtual std::vector<Column> past(std::span<const Statistic> statistics, const Groups& blocks, const Windows& windows,
                                   bool limited, const Column& values) = 0;

  /// The same for a tally. `pairs` is the timeline of the rows parted by group and then by value.
  virtual Column past_tally(Statistic statistic, const Groups& timeline, const Groups& pairs, const Windows& windows,
                            const Column& values) = 0;

  /// For each row, the row that is `steps` from the end of its window.
  virtual Column rows_back(const Groups& timeline, const Windows& windows, uint32_t steps) = 0;

  /// For each row, the latest row of the group that `groups` names for it, among those more than `delay` earlier.
  virtual Column latest_in(const Groups& timeline, const Column& groups, const Column& time, double delay) = 0;

  template <class T>
  Column as_column(const Array<T>& array) const {
    using Cell = std::conditional_t<std::is_same_v<T, uint32_t>, int32_t, T>;
    return {"", array.size, {array.data, 1, storage_of<Cell>()}, array.owner, nullptr, device()};
  }

  /// A column that repeats one cell, and takes no more memory than that.
  template <class T>
  Column repeat(T cell, size_t rows) {
    Column column = upload(make_column("", std::vector<T>{cell}));
    column.rows = rows;
    column.view.stride = 0;
    return column;
  }
};

}  // namespace foldboost::features
