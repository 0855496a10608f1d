// The cells of host columns, for keys, checks and messages.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/vectors.hpp"
#include "data/column.hpp"

namespace foldboost {

/// NaN if missing. A long double holds every 64-bit integer, so ids and times in nanoseconds stay apart.
long double exact_value(const Column& column, size_t row);

/// As a user would write it; empty if missing.
std::string cell_text(const Column& column, size_t row);

/// The first row whose value, NaN if missing, passes the test.
template <class Test>
std::optional<size_t> find_row(const Column& column, const Test& test) {
  return find_first(column.rows, [&](size_t row) { return test(column.view[row]); });
}

/// Every cell, NaN if missing.
std::vector<double> numbers_of(const Column& column);

/// A column of numbers that are all missing.
Column missing_column(std::string name, size_t rows);

}  // namespace foldboost
