#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/column.hpp"

namespace foldboost {

/// Columns of one length, with distinct names.
struct Table {
  std::vector<Column> columns;
  std::string source = "the table";  // What error messages call it: a file's name, where there is one.

  size_t rows() const { return columns.empty() ? 0 : columns.front().rows; }
  std::vector<std::string> names() const;

  /// The column of that name, or null.
  const Column* find(std::string_view name) const;

  /// The column of that name, or an InputError that suggests the nearest.
  const Column& at(std::string_view name) const;
};

}  // namespace foldboost
