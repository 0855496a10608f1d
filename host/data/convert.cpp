#include "data/convert.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "data/builders.hpp"
#include "data/cells.hpp"
#include "data/words.hpp"

namespace foldboost {
namespace {

/// One way to read a column's words: a value for each, missing where a word is missing or does not fit.
struct Reading {
  std::vector<double> values;
  std::vector<bool> failed;
  size_t failures = 0;
};

bool is_missing_here(std::string_view word, const Spelling& spelling) {
  return is_missing_word(word) || std::ranges::contains(spelling.missing, word);
}

template <class Parse>
Reading read_words(const Dictionary& words, const Spelling& spelling, const Parse& parse) {
  Reading reading;
  for (const std::string& padded : words) {
    const std::string_view word = trimmed(padded);
    const std::optional<double> value = is_missing_here(word, spelling) ? kMissing : parse(word);
    reading.values.push_back(value.value_or(kMissing));
    reading.failed.push_back(!value);
    reading.failures += value ? 0 : 1;
  }
  return reading;
}

Reading as_numbers(const Dictionary& words, const Spelling& spelling, char decimal) {
  return read_words(words, spelling, [decimal](std::string_view word) -> std::optional<double> {
    if (const auto truth = parse_boolean(word)) return *truth ? 1 : 0;
    return parse_number(plain_spelling(word, decimal));
  });
}

Reading as_dates(const Dictionary& words, const Spelling& spelling, DateOrder order) {
  return read_words(words, spelling, [order](std::string_view word) { return parse_date(word, order); });
}

/// The first row whose word's index passes the test.
template <class Test>
std::optional<size_t> find_word(const Column& column, const Test& test) {
  return find_row(column, [&](double index) { return !is_missing(index) && test(static_cast<size_t>(index)); });
}

const std::string& word_at(const Column& column, size_t row) {
  return (*column.dictionary)[static_cast<size_t>(column.view[row])];
}

/// The reading that fits more words. If both fit all and differ, the user has to choose.
Reading better_of(Reading a, Reading b, const Column& column, const Locate& locate, std::string_view question) {
  if (a.failures > 0 || b.failures > 0) return std::move(a.failures <= b.failures ? a : b);
  const auto row = find_word(column, [&](size_t i) { return sort_key(a.values[i]) != sort_key(b.values[i]); });
  if (!row) return a;
  throw InputError("{}: '{}' in column '{}' is ambiguous: {}", locate(*row), word_at(column, *row), column.name,
                   question);
}

Reading best_numbers(const Column& column, const Spelling& spelling, const Locate& locate) {
  const Dictionary& words = *column.dictionary;
  const auto has_comma = [](const std::string& word) { return word.contains(','); };
  if (spelling.decimal != 0) return as_numbers(words, spelling, spelling.decimal);
  if (std::ranges::none_of(words, has_comma)) return as_numbers(words, spelling, '.');
  return better_of(as_numbers(words, spelling, '.'), as_numbers(words, spelling, ','), column, locate,
                   "is the decimal mark a point or a comma? Give --decimal . or --decimal ,");
}

/// From the least value to the greatest.
double extent(const Reading& reading) {
  std::vector<double> values = reading.values;
  std::erase_if(values, [](double value) { return is_missing(value); });
  return values.empty() ? 0 : std::ranges::max(values) - std::ranges::min(values);
}

Reading best_dates(const Column& column, const Spelling& spelling, const Locate& locate) {
  const Dictionary& words = *column.dictionary;
  if (spelling.date_order != DateOrder::kUnknown) return as_dates(words, spelling, spelling.date_order);
  Reading year_last =
      better_of(as_dates(words, spelling, DateOrder::kDayFirst), as_dates(words, spelling, DateOrder::kMonthFirst),
                column, locate, "is the day or the month first? Give --date-order dmy, mdy or ymd");
  // Nearly any 31-01-24 is a date with the year first too. But days that are taken for years spread over decades, so
  // that reading is a rival only where it puts the dates closer together.
  Reading year_first = as_dates(words, spelling, DateOrder::kYearFirst);
  if (year_first.failures > 0 || (year_last.failures == 0 && extent(year_first) >= extent(year_last))) return year_last;
  return better_of(std::move(year_last), std::move(year_first), column, locate,
                   "is the year first or last? Give --date-order ymd, dmy or mdy");
}

/// Keeps integers beyond 2^53 exact, where all values are integers.
Column look_up_numbers(const Column& column, const Reading& reading) {
  constexpr double kLeastRounded = 0x1p53;
  const auto is_rounded = [](double value) { return magnitude(value) >= kLeastRounded; };
  if (std::ranges::any_of(reading.values, is_rounded)) {
    std::vector<int64_t> integers;
    for (size_t i = 0; i < reading.values.size(); ++i) {
      const auto integer = parse_integer((*column.dictionary)[i]);
      if (!integer && !is_missing(reading.values[i])) break;
      integers.push_back(is_missing(reading.values[i]) ? missing_cell<int64_t>() : integer.value_or(0));
    }
    if (integers.size() == reading.values.size()) {
      return look_up<int64_t>(column.view, column.rows, integers).finish(column.name);
    }
  }
  return look_up<double>(column.view, column.rows, reading.values).finish(column.name);
}

}  // namespace

Locate locate_rows(std::string source) {
  return [source = std::move(source)](size_t row) { return fmt::format("row {} of {}", row + 1, source); };
}

Column to_numbers(const Column& column, const Spelling& spelling, const Locate& locate, const Strays& strays) {
  if (!column.is_text()) return column;
  Reading reading = best_numbers(column, spelling, locate);
  std::string_view kind = "number";
  if (reading.failures > 0 && strays.try_dates) {
    Reading dates = best_dates(column, spelling, locate);
    if (dates.failures < reading.failures) {
      reading = std::move(dates);
      kind = "date";
    } else if (reading.failures == reading.values.size()) {
      kind = "number or a date";
    }
  }
  const auto row = reading.failures > 0 && !strays.become_missing
                       ? find_word(column, [&](size_t i) -> bool { return reading.failed[i]; })
                       : std::nullopt;
  if (!row) return look_up_numbers(column, reading);
  throw InputError("{}: '{}' in column '{}' is not a {}. If it marks a missing value, give it to --missing{}",
                   locate(*row), word_at(column, *row), column.name, kind, strays.advice);
}

Column to_text(const Column& column) {
  if (column.is_text()) return column;
  TextBuilder text;
  std::vector<int64_t> indices(column.rows, TextBuilder::kNoWord);
  column.view.visit([&]<class T>(const T* cells) {
    std::string word;
    for (size_t row = 0; row < column.rows; ++row) {
      const T cell = cells[static_cast<int64_t>(row) * column.view.stride];
      if (is_missing(cell_value(cell))) continue;
      word.clear();
      append_number(word, std::conditional_t<std::is_integral_v<T>, int64_t, double>{cell});
      indices[row] = text.intern(word);
    }
  });
  text.append(indices);
  return std::move(text).finish(column.name);
}

}  // namespace foldboost
