#include "data/join.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "data/cells.hpp"
#include "data/codes.hpp"
#include "data/words.hpp"

namespace foldboost {
namespace {

constexpr size_t kRowsPerTask = 1 << 14;

/// The number that a word spells, or NaN.
long double number_in(std::string_view word) {
  const std::optional<int64_t> whole = parse_integer(word);
  return whole                   ? static_cast<long double>(*whole)
         : is_long_integer(word) ? kMissing
                                 : parse_number(word).value_or(kMissing);
}

/// One side's keys as numbers that compare with the other side's, [row][key]. NaN matches nothing.
struct Keys {
  size_t width;
  std::vector<long double> values;

  std::span<const long double> operator[](size_t row) const { return {values.data() + row * width, width}; }

  bool complete(size_t row) const {
    return std::ranges::none_of((*this)[row], [](long double value) { return std::isnan(value); });
  }

  void set(size_t key, const Column& column, bool parse_words) {
    std::vector<long double> numbers;
    if (parse_words) {
      for (const std::string& word : *column.dictionary) numbers.push_back(number_in(word));
    }
    for (size_t row = 0; row < column.rows; ++row) {
      const long double value = exact_value(column, row);
      values[row * width + key] = parse_words && !std::isnan(value) ? numbers[static_cast<size_t>(value)] : value;
    }
  }
};

/// Of 007 and 7, the number 7 is the second. The first is then missing, which matches nothing.
Column without_padded_twins(const Column& column) {
  auto words = std::make_shared<Dictionary>(*column.dictionary);
  std::erase_if(*words, [&](const std::string& word) {
    const std::optional<int64_t> whole = is_padded(word) ? parse_integer(word) : std::nullopt;
    return whole && std::ranges::binary_search(*column.dictionary, std::to_string(*whole));
  });
  return recode(column, std::move(words));
}

std::string key_text(const Table& table, std::span<const std::string> keys, size_t row) {
  std::string text;
  for (const std::string& key : keys) {
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", key, cell_text(table.at(key), row));
  }
  return text;
}

Storage common_storage(Storage a, Storage b) {
  const auto [narrow, wide] = std::minmax(a, b);
  const bool float_loses_digits = narrow == Storage::kInt32 || narrow == Storage::kInt64;
  return wide == Storage::kFloat32 && float_loses_digits ? Storage::kFloat64 : wide;
}

template <class To>
void append_cells(const Column& column, std::vector<To>& out) {
  column.view.visit([&](const auto* cells) {
    for (size_t row = 0; row < column.rows; ++row) {
      const auto cell = cells[static_cast<int64_t>(row) * column.view.stride];
      out.push_back(is_missing(cell_value(cell)) ? missing_cell<To>() : static_cast<To>(cell));
    }
  });
}

Column concatenate_cells(const Column& top, const Column& bottom) {
  const ColumnView common{nullptr, 1, common_storage(top.view.storage, bottom.view.storage)};
  return common.visit([&]<class T>(const T*) {
    std::vector<T> cells;
    cells.reserve(top.rows + bottom.rows);
    append_cells(top, cells);
    append_cells(bottom, cells);
    return make_column(top.name, std::move(cells));
  });
}

Column concatenate(const Column& top, const Column& bottom) {
  if (!top.is_text()) return concatenate_cells(top, bottom);
  auto words = std::make_shared<Dictionary>();
  std::ranges::set_union(*top.dictionary, *bottom.dictionary, std::back_inserter(*words));
  Column result = concatenate_cells(recode(top, words), recode(bottom, words));
  result.dictionary = std::move(words);
  return result;
}

}  // namespace

Rows match_rows(const Table& left, const Table& right, std::span<const std::string> keys) {
  Keys wanted{keys.size(), std::vector<long double>(keys.size() * left.rows())};
  Keys offered{keys.size(), std::vector<long double>(keys.size() * right.rows())};
  for (size_t k = 0; k < keys.size(); ++k) {
    const Column& ours = left.at(keys[k]);
    const Column& theirs = right.at(keys[k]);
    const bool both_text = ours.is_text() && theirs.is_text();
    wanted.set(k, both_text ? recode(ours, theirs.dictionary) : ours, ours.is_text() && !both_text);
    const bool parse_theirs = theirs.is_text() && !both_text;
    offered.set(k, parse_theirs ? without_padded_twins(theirs) : theirs, parse_theirs);
  }

  const auto key_of = [&](uint32_t row) { return offered[row]; };
  const auto less = std::ranges::lexicographical_compare;
  Rows order = all_rows(right.rows());
  std::erase_if(order, [&](uint32_t row) { return !offered.complete(row); });
  std::ranges::stable_sort(order, less, key_of);
  if (const auto twin = std::ranges::adjacent_find(order, std::ranges::equal, key_of); twin != order.end()) {
    throw InputError("{} has a duplicate key, {}, in rows {} and {}; a joined table needs one row for each key",
                     right.source, key_text(right, keys, twin[0]), twin[0] + 1, twin[1] + 1);
  }

  Rows matches(left.rows(), kNoRow);
  parallel_ranges(matches.size(), kRowsPerTask, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      if (!wanted.complete(row)) continue;
      const auto found = std::ranges::lower_bound(order, wanted[row], less, key_of);
      if (found != order.end() && std::ranges::equal(offered[*found], wanted[row])) matches[row] = *found;
    }
  });
  return matches;
}

Table left_join(Table left, Table right, std::span<const std::string> keys, std::span<const uint32_t> matches) {
  std::erase_if(right.columns, [&](const Column& column) { return std::ranges::count(keys, column.name) != 0; });
  parallel_for(right.columns.size(), [&](size_t i) { right.columns[i] = take(right.columns[i], matches); });
  for (Column& column : right.columns) {
    while (left.find(column.name) != nullptr) column.name += kJoinSuffix;
    left.columns.push_back(std::move(column));
  }
  return left;
}

Table append_rows(Table top, Table bottom) {
  if (top.rows() + bottom.rows() > kMostRows) {
    throw InputError("{} and {} have more than {} rows together", top.source, bottom.source, kMostRows);
  }
  const Rows absent(bottom.rows(), kNoRow);
  std::vector<std::optional<Column>> below;
  for (const Column& column : top.columns) {
    const Column* shared = bottom.find(column.name);
    below.push_back(shared != nullptr ? std::optional(*shared) : std::nullopt);
  }
  bottom = {};  // Each pair of columns is now freed as soon as it is copied.
  parallel_for(below.size(), [&](size_t i) {
    const Column lower = below[i] ? *std::move(below[i]) : take(top.columns[i], absent);
    top.columns[i] = concatenate(top.columns[i], lower);
  });
  return top;
}

}  // namespace foldboost
