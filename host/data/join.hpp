// Making one table of several: side by side, or one under another. These read cells, so they take host columns.
#pragma once

#include <span>
#include <string>

#include "data/table.hpp"

namespace foldboost {

/// The left table's rows, in order, with the right table's other columns after its own.
/// A key matches by value, so 7 matches 7.0, and the text "007" too. A missing key matches nothing, and one that the
/// right table has twice is an InputError. A column whose name is taken gets `_right` added until it is free.
Table left_join(Table left, Table right, std::span<const std::string> keys);

/// The top table's columns, with the bottom table's rows added. Columns of one name are of one kind (see conform()),
/// and one that the bottom table lacks is missing there.
Table append_rows(Table top, Table bottom);

}  // namespace foldboost
