// A seeded table of payments, and a program that takes every step of the language.
#pragma once

#include <gtest/gtest.h>

#include "core/random.hpp"
#include "features/features.hpp"

namespace foldboost::features {

inline const Roles kRoles{"y", "time"};

inline constexpr std::string_view kRowFeatures = R"features(
_uid = key(card, id % 3, shop)
cents = round(amount - floor(amount), 2)
logs = log1p(amount) + log(ratio) + sqrt(amount) % 3 - ceil(ratio) // 2
choice = if(amount > 50 and not missing(ratio) or card == 3, shop, "other")
size = bucket(clip(abs(ratio), 0.1, 2), 0.5, 1) + coalesce(card, -1)
calendar = row_sum(year(time * 9e5), month(time * 9e5), week(time * 9e5), hour(time * 1e3))
spread = row_std(amount, ratio, card) + row_max(amount, ratio) + row_missing(card, shop)
word = map(lower(split(shop, " ", 0)), "books", "paper", default="rest")
digit = number(extract(shop, "(\d)")) + contains(shop, "oo")
pair = key(card, shop)
)features";

inline constexpr std::string_view kAggregates = R"features(
rows = count(by=_uid)
share = frequency(by=key(ratio, id, amount))
{}_sum = sum(cols("amount", "ratio"), by=card)
{}_mean = mean(cols("amount", "ratio"))
{}_std = std(cols("amount", "ratio"), by=shop)
{}_shop_mean = mean(cols("amount", "card"), by=shop)
{}_min = min(cols("id", "ratio", "shop"), by=card)
{}_distinct = nunique(cols("ratio", "shop"), by=card)
{}_mode = mode(cols("card", "shop"), by=id)
twice = max(amount - mean(amount, by=card), by=key(shop, rows))
)features";

inline constexpr std::string_view kLookingBack = R"features(
past_rows = count(by=_uid, scope=past)
{}_past = mean(cols("amount", "ratio"), scope=past)
past_std = std(amount, by=shop, scope=past, window=40)
past_sum = sum(amount, by=shop, scope=past, window=40)
past_max = max(id, by=card, scope=past, window=7.5, delay=2)
past_distinct = nunique(card, by=shop, scope=past, window=20)
past_mode = mode(shop, by=card, scope=past, window=30)
{}_before = lag(cols("id", "shop"), by=card, rows=2)
last_period = lag(amount, by=card, period=10, back=2)
)features";

inline constexpr std::string_view kLabelFeatures = R"features(
risk = mean(y, by=card, smooth=5)
risky_shop = mode(if(y == 1, shop), by=card)
kinds = nunique(y * card, by=shop) + max(y * card, by=shop)
loss = sum(y * amount, by=_uid)
past_risk = mean(y, by=card, scope=past, delay=3, smooth=2)
known = count(coalesce(y, 0), scope=past, delay=0, window=9)
last_label = lag(y, by=shop, delay=1)
trend = past_risk - lag(past_risk, by=card)
past_excess = sum(amount - mean(amount, by=shop), by=card, scope=past)
)features";

inline std::string whole_program() {
  return std::string(kRowFeatures)
      .append(kAggregates)
      .append(kLookingBack)
      .append(kLabelFeatures)
      .append("everywhere = mean(amount, by=_uid, scope=all) / nunique(_uid, by=card, scope=all)");
}

/// Times are unsorted and tied, ids need all 64 bits, and most columns have missing cells.
inline Table payments(size_t rows, uint64_t seed) {
  const auto cells = [&]<class T>(T /*type*/, uint32_t values, uint32_t missing_one_in, auto value_of) {
    const uint64_t key = derive(seed, values);
    std::vector<T> result(rows);
    for (uint32_t row = 0; row < rows; ++row) {
      const bool missing = missing_one_in != 0 && draw(~key, row) % missing_one_in == 0;
      result[row] = missing ? missing_cell<T>() : static_cast<T>(value_of(draw_below(draw(key, row), values)));
    }
    return result;
  };
  const auto same = [](uint32_t value) { return value; };
  const std::vector<std::string> shops{"Books 1", "food", "a|b", "", "games 22"};
  return {{make_column("time", cells(int32_t{}, 200, 0, same)),
           make_column("id",
                       cells(int64_t{}, 50, 20, [](int64_t v) { return (v % 2 * 2 - 1) * ((int64_t{1} << 62) + v); })),
           make_column("card", cells(int8_t{}, 12, 10, same)),
           make_column("amount", cells(double{}, 100'000, 15, [](uint32_t v) { return v / 997.0; })),
           make_column("ratio", cells(float{}, 90, 4, [](uint32_t v) { return v / 7.0 - 3; })),
           make_text_column("shop", cells(int32_t{}, 5, 8, same), shops),
           make_column("y", cells(int8_t{}, 2, 0, same))}};
}

inline Table rows_of(Table table, const Rows& rows) {
  for (Column& column : table.columns) column = take(column, rows);
  return table;
}

/// Trains on the rows that pass the test, in four inner folds.
template <class Test>
Fold fold_where(size_t rows, const Test& test) {
  Fold fold;
  for (uint32_t row = 0; row < rows; ++row) {
    if (!test(row)) continue;
    fold.inner.push_back(static_cast<int32_t>(fold.train.size() % 4));
    fold.train.push_back(row);
  }
  return fold;
}

/// The same with its inner folds in order of time, and a gap that some rows fall into.
inline Fold in_time_order(Fold fold) {
  for (size_t i = 0; i < fold.inner.size(); ++i) fold.known_from.push_back(fold.inner[i] + (i % 3 == 0 ? 2 : 1));
  return fold;
}

/// A cell's word, or its bits. A whole number has the same bits however it is stored.
inline std::string cell_bits(const Column& column, size_t row) {
  const double value = column.view[row];
  if (column.is_text() && !is_missing(value)) return "'" + (*column.dictionary)[static_cast<size_t>(value)];
  if (column.view.storage == Storage::kInt64 && magnitude(value) > 0x1p53) {
    return std::to_string(static_cast<const int64_t*>(column.view.data)[row]);
  }
  return std::to_string(bits_as<uint64_t>(value));
}

inline void expect_same(const std::vector<Column>& actual, const std::vector<Column>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    ASSERT_EQ(actual[i].name, expected[i].name);
    ASSERT_EQ(actual[i].rows, expected[i].rows);
    size_t row = 0;
    while (row < actual[i].rows && cell_bits(actual[i], row) == cell_bits(expected[i], row)) ++row;
    EXPECT_EQ(row, actual[i].rows) << actual[i].name << " is " << actual[i].view[row] << ", not "
                                   << expected[i].view[row];
  }
}

}  // namespace foldboost::features
