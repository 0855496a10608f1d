// Operations in which each row stands alone.
#pragma once

#include <algorithm>

#include "features/compute/executor.hpp"

namespace foldboost::features {

struct Operands {
  ColumnView a;
  ColumnView b;
  ColumnView c;
  size_t count;

  template <bool kWhole>
  FB_HD auto result(Op op, size_t row) const {
    if constexpr (kWhole) {
      return closed_result<int64_t>(op, whole_at(a, row), count > 1 ? whole_at(b, row) : 0,
                                    count > 2 ? whole_at(c, row) : 0);
    } else {
      return row_result(op, a[row], count > 1 ? b[row] : 0, count > 2 ? c[row] : 0);
    }
  }
};

template <class Cell, bool kWhole, class Executor>
Column map_rows_to(Executor& executor, Op op, Operands operands, size_t rows) {
  const auto result = new_array<Cell>(executor, rows);
  executor.for_each(rows, [op, operands, cells = result.data] FB_BODY(size_t row) {
    const auto value = operands.template result<kWhole>(op, row);
    cells[row] = absent(value) ? missing_cell<Cell>() : static_cast<Cell>(value);
  });
  return executor.as_column(result);
}

template <class Executor>
Column map_rows(Executor& executor, Op op, std::span<const Column> arguments) {
  const Operands operands{arguments.front().view, arguments[arguments.size() / 2].view, arguments.back().view,
                          arguments.size()};
  const size_t rows = arguments.front().rows;
  if (keeps_whole(op) && std::ranges::all_of(arguments, [](const Column& c) { return c.view.is_integer(); })) {
    // A choice among bytes is a byte, so that hundreds of filled flags do not take eight times their room.
    const bool picks_byte =
        (op == Op::kIf || op == Op::kCoalesce) &&
        std::ranges::all_of(arguments, [](const Column& c) { return c.view.storage == Storage::kInt8; });
    return is_test(op) || picks_byte ? map_rows_to<int8_t, true>(executor, op, operands, rows)
                                     : map_rows_to<int64_t, true>(executor, op, operands, rows);
  }
  return is_test(op) ? map_rows_to<int8_t, false>(executor, op, operands, rows)
                     : map_rows_to<double, false>(executor, op, operands, rows);
}

template <class Accumulator, class Executor>
void across(Executor& executor, std::span<const Column> columns, Results results) {
  const Column held = views_of(executor, columns);
  const auto* views = static_cast<const ColumnView*>(held.view.data);
  const size_t count = columns.size();
  const auto body = [views, count, results] FB_BODY(size_t row) {
    Accumulator accumulator;
    for (size_t i = 0; i < count; ++i) accumulator.add(views[i][row]);
    accumulator.write(results, row);
  };
  executor.for_each(columns.front().rows, body, count);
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
