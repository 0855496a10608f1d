#include <gtest/gtest.h>

#include <map>
#include <random>
#include <ranges>

#include "data/folds.hpp"

namespace foldboost {
namespace {

/// With 400 values that drift, every stretch of rows has few of them, and the column has many.
TEST(Ranks, ArePlacesAmongTheDistinctValuesHoweverManyThereAre) {
  constexpr uint32_t kRows = 300'000;
  std::mt19937 random(1);
  for (const uint32_t values : {1, 2, 255, 256, 257, 400, 5000}) {
    for (const bool drifts : {false, true}) {
      std::vector<double> cells(kRows);
      std::map<double, uint32_t> first_rows;
      for (uint32_t row = 0; row < kRows; ++row) {
        const double value = 1.5 - static_cast<double>(drifts ? row * values / kRows : random() % values);
        cells[row] = row == 200'000 ? kMissing : value;
        first_rows.try_emplace(row == 200'000 ? kInfinity : value, row);
      }
      const Ranks ranks = dense_ranks(make_column("x", cells));
      const Rows found = ranks.first_rows();
      ASSERT_EQ(found, std::ranges::to<Rows>(first_rows | std::views::values));
      for (uint32_t row = 0; row < kRows; ++row)
        ASSERT_EQ(sort_key(cells[found[ranks.of_row[row]]]), sort_key(cells[row]));
    }
  }
}

}  // namespace
}  // namespace foldboost
