// Between text and numbers, once per distinct value, and from one table's spelling of its columns to another's.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "data/dates.hpp"
#include "data/table.hpp"

namespace foldboost {

/// What the user has said of how values are written.
struct Spelling {
  char decimal = 0;  // '.' or ',', or 0 to go by the data.
  DateOrder date_order = DateOrder::kUnknown;
  std::vector<std::string> missing;  // Words for a missing value, in any column.
};

/// Names a row for a message, as in "line 12 of train.csv".
using Locate = std::function<std::string(size_t row)>;

/// "row 11 of SOURCE", counting from 1.
Locate locate_rows(std::string source);

/// What to do with words that are not numbers.
struct Strays {
  bool try_dates = true;
  bool become_missing = false;
  std::string advice;  // Ends the error's message.
};

/// A text column of numbers, of true and false, or of dates (as seconds since 1970) as numbers; NA, NaN, null and ? are
/// missing. Any other word, or a column that can be read in two ways, is an InputError. Numbers come back as they are.
Column to_numbers(const Column& column, const Spelling& spelling, const Locate& locate, const Strays& strays = {});

/// A column of numbers as text, spelt as write_csv spells them. Text comes back as it is.
Column to_text(const Column& column);

/// The names, with each that differs from an absent expected one only in case and punctuation (id-01, id_01) replaced
/// by it. A name that two could stand for is left alone.
std::vector<std::string> match_names(std::vector<std::string> names, std::span<const Column> expected);

/// Gives a table's columns the names (match_names) and the kinds, text or numbers, of the expected ones, of which only
/// name and dictionary are read. A value is respelt where the expected dictionary has it otherwise: 1 for 1.0, true for
/// TRUE. Words that it lacks are kept. So are other columns and the order, and absent columns are not an error here.
Table conform(Table table, std::span<const Column> expected, const Spelling& spelling = {});
Column conform(const Column& column, const Column& expected, const Spelling& spelling, const Locate& locate);

}  // namespace foldboost
