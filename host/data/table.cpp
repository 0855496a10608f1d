#include "data/table.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace foldboost {

std::vector<std::string> Table::names() const {
  std::vector<std::string> result;
  result.reserve(columns.size());
  for (const Column& column : columns) result.push_back(column.name);
  return result;
}

const Column* Table::find(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

const Column& Table::at(std::string_view name) const {
  if (const Column* column = find(name)) return *column;
  throw InputError("{} has no column '{}'{}", source, name, suggestion(name, names()));
}

}  // namespace foldboost
