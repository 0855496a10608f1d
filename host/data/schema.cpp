#include "data/schema.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "data/folds.hpp"

namespace foldboost {
namespace {

constexpr long double kIntegerLimit = 0x1p63L;

bool is_whole(long double value) { return std::fabs(value) < kIntegerLimit && value == std::floor(value); }

std::string numeral(long double value) {
  return is_whole(value) ? std::to_string(static_cast<int64_t>(value)) : fmt::format("{}", static_cast<double>(value));
}

template <class T>
std::optional<long double> parse_all(std::string_view word) {
  T value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return value;
}

bool has_values(const Column& column) {
  for (size_t row = 0; row < column.rows; ++row) {
    if (!is_missing(column.view[row])) return true;
  }
  return false;
}

template <class T>
Column numbers_of_words(const Column& text, std::span<const std::optional<long double>> values,
                        std::string_view source) {
  std::vector<T> cells(text.rows, missing_cell<T>());
  for (size_t row = 0; row < text.rows; ++row) {
    if (is_missing(text.view[row])) continue;
    const std::optional<long double>& value = values[static_cast<size_t>(text.view[row])];
    if (!value) {
      throw InputError("{}, row {}: '{}' holds '{}', but held numbers in the training table", source, row + 1,
                       text.name, cell_text(text, row));
    }
    cells[row] = static_cast<T>(*value);
  }
  return make_column(text.name, std::move(cells));
}

Column as_numbers(const Column& text, std::string_view source) {
  std::vector<std::optional<long double>> values(text.dictionary->size());
  std::ranges::transform(*text.dictionary, values.begin(), parse_numeral);
  const bool whole = std::ranges::all_of(values, [](const auto& value) { return is_whole(value.value_or(0)); });
  return whole ? numbers_of_words<int64_t>(text, values, source) : numbers_of_words<double>(text, values, source);
}

Column as_text(const Column& numbers, std::span<const std::string> numerals) {
  std::map<long double, std::string_view> spellings;
  for (const std::string& word : numerals) {
    if (const auto value = parse_numeral(word); value && !std::isnan(*value)) spellings.emplace(*value, word);
  }
  const Ranks ranks = dense_ranks(numbers);
  std::vector<int32_t> indices(numbers.rows, -1);
  std::vector<std::string> words(ranks.count);
  for (size_t row = 0; row < numbers.rows; ++row) {
    if (is_missing(numbers.view[row])) continue;
    indices[row] = static_cast<int32_t>(ranks.of_row[row]);
    if (std::string& word = words[ranks.of_row[row]]; word.empty()) {
      const auto spelling = spellings.find(exact_value(numbers, row));
      word = spelling != spellings.end() ? std::string(spelling->second) : cell_text(numbers, row);
    }
  }
  if (!words.empty() && words.back().empty()) words.pop_back();  // The rank of missing cells.
  return make_text_column(numbers.name, indices, words);
}

std::string plain_spelling(std::string name) {
  for (char& letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool separator = letter == '-' || letter == '.' || letter == ' ';
    letter = separator ? '_' : static_cast<char>(std::tolower(byte));
  }
  return name;
}

}  // namespace

long double exact_value(const Column& column, size_t row) {
  return column.view.visit([&]<class T>(const T* cells) -> long double {
    const T cell = cells[static_cast<int64_t>(row) * column.view.stride];
    return is_missing(cell_value(cell)) ? kMissing : static_cast<long double>(cell);
  });
}

std::optional<long double> parse_numeral(std::string_view word) {
  const std::optional<long double> whole = parse_all<int64_t>(word);
  return whole ? whole : parse_all<double>(word);
}

std::string cell_text(const Column& column, size_t row) {
  const double value = column.view[row];
  if (is_missing(value)) return "";
  return column.is_text() ? (*column.dictionary)[static_cast<size_t>(value)] : numeral(exact_value(column, row));
}

std::optional<size_t> first_missing(const Column& column) {
  for (size_t row = 0; row < column.rows; ++row) {
    if (is_missing(column.view[row])) return row;
  }
  return std::nullopt;
}

Field describe(const Column& column) {
  if (!column.is_text()) {
    return {column.name, column.device != kHost || has_values(column) ? FieldKind::kNumber : FieldKind::kEmpty};
  }
  Field field{column.name, FieldKind::kText};
  for (const std::string& word : *column.dictionary) {
    const std::optional<long double> value = parse_numeral(word);
    if (!value || std::isnan(*value)) continue;
    const std::string usual = numeral(*value);
    if (!std::ranges::binary_search(*column.dictionary, usual)) field.numerals.push_back(word);
  }
  return field;
}

Column conform(const Column& column, const Field& field, std::string_view source) {
  if (column.is_text() == (field.kind == FieldKind::kText)) return column;
  if (column.device != kHost) throw InputError("{}: '{}' was text in the training table", source, column.name);
  if (field.kind == FieldKind::kText) return as_text(column, field.numerals);
  if (field.kind == FieldKind::kNumber) return as_numbers(column, source);
  return make_column(column.name, std::vector<int8_t>(column.rows, missing_cell<int8_t>()));
}

void respell(Table& table, std::span<const std::string> names) {
  struct Candidates {
    std::vector<Column*> columns;
    std::vector<const std::string*> names;
  };
  std::unordered_set<std::string_view> absent(names.begin(), names.end());
  std::unordered_map<std::string, Candidates> by_spelling;
  for (Column& column : table.columns) {
    if (absent.erase(column.name) == 0) by_spelling[plain_spelling(column.name)].columns.push_back(&column);
  }
  for (const std::string& name : names) {
    if (absent.erase(name) != 0) by_spelling[plain_spelling(name)].names.push_back(&name);
  }
  for (auto& [spelling, found] : by_spelling) {
    if (found.columns.size() == 1 && found.names.size() == 1) found.columns[0]->name = *found.names[0];
  }
}

Table conform(Table table, const Schema& schema) {
  std::vector<std::string> names(schema.size());
  std::ranges::transform(schema, names.begin(), &Field::name);
  respell(table, names);
  Table result{.source = table.source};
  for (size_t i = 0; i < schema.size(); ++i) {
    const bool in_place = i < table.columns.size() && table.columns[i].name == names[i];
    result.columns.push_back(conform(in_place ? table.columns[i] : table.at(names[i]), schema[i], table.source));
  }
  return result;
}

}  // namespace foldboost
