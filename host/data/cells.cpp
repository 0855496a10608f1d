#include "data/cells.hpp"

#include "data/words.hpp"

namespace foldboost {

long double exact_value(const Column& column, size_t row) {
  return column.view.visit([&]<class T>(const T* cells) -> long double {
    const T cell = cells[static_cast<int64_t>(row) * column.view.stride];
    return is_missing(cell_value(cell)) ? kMissing : static_cast<long double>(cell);
  });
}

std::string cell_text(const Column& column, size_t row) {
  const double value = column.view[row];
  if (is_missing(value)) return "";
  if (column.is_text()) return (*column.dictionary)[static_cast<size_t>(value)];
  std::string text;
  column.view.is_integer() ? append_number(text, static_cast<int64_t>(exact_value(column, row)))
                           : append_number(text, value);
  return text;
}

std::vector<double> numbers_of(const Column& column) {
  return tabulate<double>(column.rows, [&](size_t row) { return column.view[row]; });
}

Column missing_column(std::string name, size_t rows) {
  return make_column(std::move(name), std::vector<int8_t>(rows, missing_cell<int8_t>()));
}

}  // namespace foldboost
