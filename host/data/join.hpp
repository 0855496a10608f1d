// Making one table of several: side by side, or one under another. These read cells, so they take host columns.
#pragma once

#include <span>
#include <string>

#include "data/table.hpp"

namespace foldboost {

inline constexpr std::string_view kJoinSuffix = "_right";

/// For each left row, the right row with its key, or kNoRow. A key matches by value, so 7 matches 7.0, and the text
/// "007" too. A missing key matches nothing, and one that the right table has twice is an InputError.
Rows match_rows(const Table& left, const Table& right, std::span<const std::string> keys);

/// The left table, and then the matched rows of the right table's columns other than the keys. A column whose name is
/// taken gets kJoinSuffix added until it is free.
Table left_join(Table left, Table right, std::span<const std::string> keys, std::span<const uint32_t> matches);

/// The top table's columns, with the bottom table's rows added. Columns of one name are of one kind (see conform()),
/// and one that the bottom table lacks is missing there.
Table append_rows(Table top, Table bottom);

}  // namespace foldboost
