// Operations in which each row stands alone.
#pragma once

#include <algorithm>

#include "features/compute/lanes.hpp"

namespace foldboost::features {

struct Operands {
  static constexpr size_t kMost = 3;
  ColumnView views[kMost];
  size_t count;

  template <size_t kBatch, class Value>
  FB_HD void results(Op op, size_t first, size_t rows, Value* out) const {
    Value values[kMost][kBatch];
    for (size_t k = 0; k < kMost; ++k) {
      if (k < count) load_rows(views[k], first, rows, values[k]);
      for (size_t i = 0; k >= count && i < rows; ++i) values[k][i] = 0;
    }
    const auto fill = [&](Op known) {
      for (size_t i = 0; i < rows; ++i) out[i] = row_result(known, values[0][i], values[1][i], values[2][i]);
    };
    if constexpr (kBatch == 1) {
      fill(op);
    } else {
      with_constant<Op::kLog>(op, fill);  // The rest are too long to gain by it.
    }
  }
};

/// Computes in Value, and stores that or, `as_bytes`, int8_t.
template <class Value, class Executor>
Column map_rows_in(Executor& executor, Op op, Operands operands, size_t rows, bool as_bytes) {
  const auto bytes = as_bytes ? new_array<int8_t>(executor, rows) : Array<int8_t>{};
  const auto values = as_bytes ? Array<Value>{} : new_array<Value>(executor, rows);
  const auto body = [op, operands, rows, as_bytes, narrow = bytes.data, wide = values.data] FB_BODY(size_t call) {
    const size_t first = call * Executor::kBatch;
    const size_t count = lesser(Executor::kBatch, rows - first);
    Value found[Executor::kBatch];
    operands.results<Executor::kBatch>(op, first, count, as_bytes ? found : wide + first);
    for (size_t i = 0; as_bytes && i < count; ++i)
      narrow[first + i] = absent(found[i]) ? missing_cell<int8_t>() : static_cast<int8_t>(found[i]);
  };
  executor.for_each_wide(ceil_div(rows, Executor::kBatch), body, Executor::kBatch);
  return as_bytes ? executor.as_column(bytes) : executor.as_column(values);
}

template <class Executor>
Column map_rows(Executor& executor, Op op, std::span<const Column> arguments) {
  Operands operands{{}, arguments.size()};
  std::ranges::transform(arguments, operands.views, &Column::view);
  const size_t rows = arguments.front().rows;
  if (!keeps_whole(op) || !std::ranges::all_of(arguments, [](const Column& c) { return c.view.is_integer(); }))
    return map_rows_in<double>(executor, op, operands, rows, is_test(op));
  // A choice among bytes is a byte, so that hundreds of filled flags do not take eight times their room.
  const bool picks_byte = (op == Op::kIf || op == Op::kCoalesce) && std::ranges::all_of(arguments, [](const Column& c) {
                            return c.view.storage == Storage::kInt8;
                          });
  return map_rows_in<int64_t>(executor, op, operands, rows, is_test(op) || picks_byte);
}

template <class Accumulator, class Executor>
void across(Executor& executor, std::span<const Column> columns, Results results) {
  const Column held = views_of(executor, columns);
  const auto* views = static_cast<const ColumnView*>(held.view.data);
  const size_t rows = columns.front().rows;
  const auto body = [views, width = columns.size(), rows, results, empty = Accumulator{}] FB_BODY(size_t call) {
    const size_t first = call * Executor::kBatch;
    const size_t count = lesser(Executor::kBatch, rows - first);
    Lanes<Accumulator, Executor::kBatch> sums(empty);
    for (size_t column = 0; column < width; ++column) {
      double reals[Executor::kBatch];  // Whole numbers too, as their codes do not compare with those of reals.
      load_rows(views[column], first, count, reals);
      typename Accumulator::Value values[Executor::kBatch];
      for (size_t i = 0; i < count; ++i) values[i] = widen<typename Accumulator::Value>(reals[i]);
      sums.add(values, count);
    }
    sums.write(results, first, count);
  };
  executor.for_each_wide(ceil_div(rows, Executor::kBatch), body, Executor::kBatch * columns.size());
}

template <class Cell, class Executor>
Column gather(Executor& executor, const Cell* cells, int64_t stride, const Column& indices, bool zero_if_missing) {
  const auto result = new_array<Cell>(executor, indices.rows);
  const Cell fallback = zero_if_missing ? 0 : missing_cell<Cell>();
  if (indices.view.storage == Storage::kInt32 && indices.view.stride == 1) {  // Rows and groups: nearly all gathers.
    const auto* at = static_cast<const int32_t*>(indices.view.data);
    executor.for_each(indices.rows, [cells, stride, fallback, at, out = result.data] FB_BODY(size_t row) {
      out[row] = at[row] < 0 ? fallback : cells[at[row] * stride];
    });
  } else {
    executor.for_each(indices.rows,
                      [cells, stride, fallback, at = indices.view, out = result.data] FB_BODY(size_t row) {
                        const int64_t index = whole_at(at, row);
                        out[row] = index < 0 ? fallback : cells[index * stride];
                      });
  }
  return executor.as_column(result);
}

template <class Cell>
struct Outputs {
  Cell* cells[kMostInFamily];
};

template <class Cell, class Executor>
std::vector<Column> spread(Executor& executor, const Cell* only, std::span<const Column> tables, size_t members,
                           ColumnView choices, const Indices& places) {
  std::vector<Column> columns;
  Outputs<Cell> out{};
  for (size_t member = 0; member < members; ++member) {
    const auto result = new_array<Cell>(executor, places.size);
    out.cells[member] = result.data;
    columns.push_back(executor.as_column(result));
  }
  const Column held = tables.size() > 1 ? views_of(executor, tables) : Column{};
  const auto* views = static_cast<const ColumnView*>(held.view.data);
  const auto body = [only, views, choices, members, out, at = places.data, rows = places.size] FB_BODY(size_t call) {
    const size_t first = call * Executor::kBatch;
    const size_t count = lesser(Executor::kBatch, rows - first);
    int64_t chosen[Executor::kBatch];
    if (views != nullptr) load_rows(choices, first, count, chosen);
    const Cell* entries[Executor::kBatch];
    for (size_t i = 0; i < count; ++i) {
      entries[i] =
          (views == nullptr ? only : static_cast<const Cell*>(views[chosen[i]].data)) + at[first + i] * members;
      prefetch(entries[i]);
    }
    for (size_t member = 0; member < members; ++member) {
      for (size_t i = 0; i < count; ++i) out.cells[member][first + i] = entries[i][member];
    }
  };
  executor.for_each(ceil_div(places.size, Executor::kBatch), body, Executor::kBatch * members);
  return columns;
}

/// Compares row i of some columns with row j of as many others, in the order of groups: -1, 0 or 1.
FB_HD int compare_rows(const ColumnView* left, size_t i, const ColumnView* right, size_t j, size_t parts) {
  for (size_t part = 0; part < parts; ++part) {
    const bool whole = left[part].is_integer() && right[part].is_integer();
    const uint64_t a = whole ? code_at(left[part], i) : sort_key(left[part][i]);
    const uint64_t b = whole ? code_at(right[part], j) : sort_key(right[part][j]);
    if (a != b) return a < b ? -1 : 1;
  }
  return 0;
}

inline constexpr size_t kSearchCost = 16;

template <class Executor>
Column find(Executor& executor, std::span<const Column> sorted, std::span<const Column> wanted) {
  const Column held_sorted = views_of(executor, sorted);
  const Column held_wanted = views_of(executor, wanted);
  const auto* left = static_cast<const ColumnView*>(held_sorted.view.data);
  const auto* right = static_cast<const ColumnView*>(held_wanted.view.data);
  const auto count = static_cast<uint32_t>(sorted.front().rows);
  const Indices found = new_array<uint32_t>(executor, wanted.front().rows);
  const auto body = [left, right, count, parts = sorted.size(), out = found.data] FB_BODY(size_t row) {
    const uint32_t at = first_not(0, count, [&](uint32_t i) { return compare_rows(left, i, right, row, parts) < 0; });
    out[row] = at < count && compare_rows(left, at, right, row, parts) == 0 ? at : kNoIndex;
  };
  executor.for_each(found.size, body, kSearchCost);
  return executor.as_column(found);
}

}  // namespace foldboost::features
