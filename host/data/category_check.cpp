#include "data/category_check.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"

namespace foldboost {

void check_categories_differ(const Column& column) {
  if (column.view.storage != Storage::kInt64 || column.device != kHost) return;
  constexpr int64_t kExact = int64_t{1} << std::numeric_limits<double>::digits;
  const auto* cells = static_cast<const int64_t*>(column.view.data);
  std::vector<int64_t> large;
  for (int64_t row = 0; std::cmp_less(row, column.rows); ++row) {
    const int64_t cell = cells[row * column.view.stride];
    if (cell != missing_cell<int64_t>() && (cell >= kExact || cell <= -kExact)) large.push_back(cell);
  }
  std::ranges::sort(large);
  const auto pair = std::ranges::adjacent_find(
      large, [](int64_t a, int64_t b) { return a != b && static_cast<double>(a) == static_cast<double>(b); });
  if (pair == large.end()) return;
  throw InputError(
      "the categories {} and {} of column '{}' are too large to tell apart as numbers; give the column as text, or "
      "use its key() in a feature program",
      pair[0], pair[1], column.name);
}

}  // namespace foldboost
