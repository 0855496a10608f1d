#include "data/join.hpp"

#include <algorithm>
#include <iterator>
#include <optional>

#include "base/error.hpp"
#include "base/parallel.hpp"

namespace foldboost {
namespace {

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

Table left_join(Table left, Table right, std::span<const std::string> keys, std::span<const uint32_t> matches) {
  std::erase_if(right.columns, [&](const Column& column) { return std::ranges::contains(keys, column.name); });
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
