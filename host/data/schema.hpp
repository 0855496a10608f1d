// Two files seldom agree on a column's spelling or type. A schema holds what one table had, so that another can be
// read the same way.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/table.hpp"

namespace foldboost {

enum class FieldKind : uint8_t {
  kNumber,
  kText,
  kEmpty,  // Numeric for want of any value. Text in another table reads as missing.
};

struct Field {
  std::string name;
  FieldKind kind = FieldKind::kNumber;
  std::vector<std::string> numerals;  // Words such as "007" that a number in another table stands for.
};

using Schema = std::vector<Field>;

Field describe(const Column& column);

/// The column with the field's kind. A word where a number is due is an InputError that names `source` and the row.
Column conform(const Column& column, const Field& field, std::string_view source);

/// Gives each of `names` that the table lacks to the one column that differs from it only in case and punctuation,
/// as `id-01` does from `id_01`, if there is one.
void respell(Table& table, std::span<const std::string> names);

/// The schema's columns, in its order and with its names and kinds. One that is absent is an InputError.
Table conform(Table table, const Schema& schema);

/// A host cell, NaN if missing. A long double holds every 64-bit integer.
long double exact_value(const Column& column, size_t row);

/// The number that a word spells, with whole numbers exact.
std::optional<long double> parse_numeral(std::string_view word);

/// A host cell as a user would write it; empty if missing.
std::string cell_text(const Column& column, size_t row);

/// The first row of a host column that has no value.
std::optional<size_t> first_missing(const Column& column);

}  // namespace foldboost
