#include "data/folds.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/buffer.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/sort.hpp"
#include "base/vectors.hpp"
#include "core/random.hpp"
#include "data/cells.hpp"

namespace foldboost {
namespace {

/// An integer that sorts as the cell does, with missing cells last.
template <class T>
uint64_t order_key(T cell) {
  if constexpr (std::is_floating_point_v<T>) {
    return sort_key(cell);
  } else {
    return cell == missing_cell<T>() ? ~uint64_t{0} : static_cast<uint64_t>(cell) + (uint64_t{1} << 63) - 1;
  }
}

struct KeyedRow {
  uint64_t key;
  uint32_t row;
};

/// The first `count` rows, in the order of their cells.
Buffer<KeyedRow> sorted_rows(const Column& column, size_t count) {
  Buffer<KeyedRow> rows(count);
  column.view.visit([&](const auto* cells) {
    parallel_ranges(count, kLightRowsPerTask, [&](size_t begin, size_t end) {
      for (uint32_t row = begin; row < end; ++row) rows[row] = {order_key(cells[row * column.view.stride]), row};
    });
  });
  parallel_sort(std::span(rows.data(), count), Buffer<KeyedRow>(count).data(),
                [](const KeyedRow& row) { return row.key; });
  return rows;
}

/// Ranks without sorting the rows, if they have as few values as classes and folds do.
template <class KeyOf>
std::optional<Ranks> ranks_of_few_values(size_t rows, const KeyOf& key_of) {
  constexpr size_t kFew = 256;
  using Keys = std::vector<uint64_t>;
  const auto rank_in = [](const Keys& keys, uint64_t key) { return count_below(keys.data(), keys.size(), key); };
  const auto add = [&](Keys& keys, uint64_t key) {
    const uint32_t rank = rank_in(keys, key);
    if (rank == keys.size() || keys[rank] != key) keys.insert(keys.begin() + rank, key);
    return keys.size() <= kFew;
  };
  std::vector<Keys> parts(ceil_div(rows, kLightRowsPerTask));
  parallel_ranges(rows, kLightRowsPerTask, [&](size_t row, size_t end) {
    Keys& own = parts[row / kLightRowsPerTask];
    while (row < end && add(own, key_of(row))) ++row;
  });
  Keys keys;
  for (const uint64_t key : std::views::join(parts)) {
    if (!add(keys, key)) return std::nullopt;
  }
  return Ranks{tabulate<uint32_t>(rows, [&](size_t row) { return rank_in(keys, key_of(row)); }),
               static_cast<uint32_t>(keys.size())};
}

/// Fisher and Yates's shuffle. std::shuffle's order differs between standard libraries.
Rows shuffled(size_t count, uint64_t seed) {
  Rows order = all_rows(count);
  const uint64_t key = stream_key(seed, Stream::kFolds, 0);
  for (uint32_t i = 1; i < count; ++i) std::swap(order[i], order[draw_below(draw(key, i), i + 1)]);
  return order;
}

Assignment deal(const Rows& order, int folds) {
  if (std::cmp_less(order.size(), folds)) throw InputError("{} rows are too few for {} folds", order.size(), folds);
  Assignment assignment = filled_vector<int32_t>(order.size());
  for (size_t i = 0; i < order.size(); ++i) assignment[order[i]] = static_cast<int32_t>(i % folds);
  return assignment;
}

/// Gives each group, the largest first, to the fold with the fewest rows so far. Empty groups get no fold.
Assignment pack_groups(const std::vector<uint32_t>& sizes, int folds, uint64_t seed) {
  Rows groups;
  for (uint32_t group = 0; group < sizes.size(); ++group) {
    if (sizes[group] > 0) groups.push_back(group);
  }
  if (std::cmp_less(groups.size(), folds)) throw InputError("{} groups are too few for {} folds", groups.size(), folds);
  Rows order = shuffled(groups.size(), seed);
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t i) { return sizes[groups[i]]; });

  Assignment fold_of(sizes.size(), kNeverScored);
  std::vector<size_t> loads(folds);
  for (const uint32_t i : order) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += sizes[groups[i]];
    fold_of[groups[i]] = static_cast<int32_t>(lightest - loads.begin());
  }
  return fold_of;
}

/// The first time of each block but the first. There are fewer blocks if there are too few distinct times.
std::vector<long double> block_starts(const Column& time, size_t scored, int blocks) {
  const Buffer<KeyedRow> sorted = sorted_rows(time, scored);
  Rows cuts;  // Every position at which the time changes.
  for (uint32_t i = 1; i < scored; ++i) {
    if (sorted[i].key != sorted[i - 1].key) cuts.push_back(i);
  }
  const auto folds = static_cast<int>(std::min<size_t>(blocks - 1, cuts.size()));

  std::vector<long double> starts;
  auto first = cuts.begin();
  for (int k = 1; k <= folds; ++k) {
    const auto last = cuts.end() - (folds - k) - 1;  // Leaves a cut for each later block.
    const double ideal = static_cast<double>(scored) * k / (folds + 1);
    auto cut = std::lower_bound(first, last, ideal);
    if (cut != first && ideal - static_cast<double>(cut[-1]) <= static_cast<double>(*cut) - ideal) --cut;
    starts.push_back(exact_value(time, sorted[*cut].row));
    first = cut + 1;
  }
  return starts;
}

}  // namespace

Rows Ranks::first_rows() const {
  Rows rows(count, kNoRow);
  for (uint32_t row = 0, found = 0; found < count; ++row) {
    if (rows[of_row[row]] != kNoRow) continue;
    rows[of_row[row]] = row;
    ++found;
  }
  return rows;
}

Ranks dense_ranks(const Column& column) {
  std::optional<Ranks> few = column.view.visit([&](const auto* cells) {
    return ranks_of_few_values(column.rows, [&](int64_t row) { return order_key(cells[row * column.view.stride]); });
  });
  if (few) return *std::move(few);
  const Buffer<KeyedRow> sorted = sorted_rows(column, column.rows);
  Ranks ranks{filled_vector<uint32_t>(column.rows)};
  for (size_t i = 0; i < column.rows; ++i) {
    ranks.count += i == 0 || sorted[i].key != sorted[i - 1].key ? 1 : 0;
    ranks.of_row[sorted[i].row] = ranks.count - 1;
  }
  return ranks;
}

Assignment shuffled_assignment(size_t scored, int folds, uint64_t seed) { return deal(shuffled(scored, seed), folds); }

Assignment stratified_assignment(const Ranks& classes, size_t scored, int folds, uint64_t seed) {
  Rows order = shuffled(scored, seed);
  parallel_sort(std::span(order), Buffer<uint32_t>(scored).data(),
                [&](uint32_t row) { return uint64_t{classes.of_row[row]}; });
  return deal(order, folds);
}

std::vector<Fold> complement_folds(const Assignment& assignment, size_t rows, int folds) {
  std::vector<Fold> result(folds);
  parallel_for(result.size(), [&](size_t k) {
    const auto is_scored = [&](size_t row) { return row < assignment.size() && std::cmp_equal(assignment[row], k); };
    auto [valid, train] = partition_indices(rows, is_scored);
    result[k].train = std::move(train);
    result[k].valid = std::move(valid);
  });
  return result;
}

std::vector<Fold> group_folds(const Ranks& groups, size_t scored, int folds, uint64_t seed) {
  std::vector<uint32_t> sizes(groups.count);
  for (size_t row = 0; row < scored; ++row) ++sizes[groups.of_row[row]];
  const Assignment fold_of = pack_groups(sizes, folds, seed);

  std::vector<Fold> result(folds);
  for (int k = 0; k < folds; ++k) {
    for (uint32_t row = 0; row < groups.of_row.size(); ++row) {
      if (fold_of[groups.of_row[row]] != k) {
        result[k].train.push_back(row);
      } else if (row < scored) {
        result[k].valid.push_back(row);
      }
    }
  }
  return result;
}

TimeBlocks time_blocks(const Column& time, size_t scored, int blocks, double gap) {
  constexpr size_t kRowsPerTask = 16384;
  const std::vector<long double> starts = block_starts(time, scored, blocks);
  TimeBlocks result{Assignment(time.rows), Assignment(time.rows), static_cast<int>(starts.size()) + 1};
  parallel_ranges(time.rows, kRowsPerTask, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const long double when = exact_value(time, row);
      const auto later = std::ranges::upper_bound(starts, when);
      const auto clear = std::find_if(later, starts.end(), [&](long double start) { return start - when > gap; });
      result.of_row[row] = static_cast<int32_t>(later - starts.begin());
      result.known_from[row] = static_cast<int32_t>(clear - starts.begin()) + 1;
    }
  });
  return result;
}

std::vector<Fold> time_folds(const Column& time, size_t scored, int folds, double gap) {
  const TimeBlocks blocks = time_blocks(time, scored, folds + 1, gap);
  if (blocks.count <= folds) {
    throw InputError("{} time folds need {} distinct times, and '{}' has {}", folds, folds + 1, time.name,
                     blocks.count);
  }
  std::vector<Fold> result(folds);
  for (uint32_t row = 0; row < time.rows; ++row) {
    if (blocks.of_row[row] > 0 && row < scored) result[blocks.of_row[row] - 1].valid.push_back(row);
    for (int block = blocks.known_from[row]; block <= folds; ++block) result[block - 1].train.push_back(row);
  }
  return result;
}

}  // namespace foldboost
