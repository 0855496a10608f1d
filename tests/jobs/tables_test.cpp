// Folds and joins, against their definitions on seeded random columns.
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "base/error.hpp"
#include "data/cells.hpp"
#include "data/folds.hpp"
#include "data/join.hpp"

namespace foldboost {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int64_t kHuge = int64_t{1} << 60;  // Doubles are 256 apart here.
constexpr int kCases = 200;

Column random_column(std::mt19937& random, size_t rows, int distinct, int64_t offset) {
  std::vector<int64_t> cells(rows);
  for (int64_t& cell : cells) cell = offset + static_cast<int64_t>(random() % distinct);
  return make_column("key", std::move(cells));
}

Column words(const std::vector<std::string>& cells) {
  const Rows rows = all_rows(cells.size());
  return make_text_column("key", std::vector<int32_t>(rows.begin(), rows.end()), cells);
}

template <class T>
Column numbers(std::vector<T> cells, std::string name = "key") {
  return make_column(std::move(name), std::move(cells));
}

Rows matches(const Column& left, const Column& right) {
  return match_rows({{left}}, {{right}, "right.csv"}, std::vector<std::string>{"key"});
}

std::vector<std::string> texts(const Column& column) {
  std::vector<std::string> result;
  result.reserve(column.rows);
  for (size_t row = 0; row < column.rows; ++row) result.push_back(cell_text(column, row));
  return result;
}

TEST(Folds, RanksAreExactAndPutMissingLast) {
  EXPECT_THAT(dense_ranks(numbers<int64_t>({kHuge + 1, missing_cell<int64_t>(), kHuge, -kHuge, INT64_MAX})).of_row,
              ElementsAre(2, 4, 1, 0, 3));
  EXPECT_THAT(dense_ranks(numbers<float>({0.0F, missing_cell<float>(), -0.0F, -1.5F})).of_row, ElementsAre(1, 2, 1, 0));
}

TEST(Folds, StratifiedFoldsBalanceEveryClassAndTheTotal) {
  std::mt19937 random(1);
  for (int i = 0; i < kCases; ++i) {
    const int folds = 2 + i % 7;
    const size_t rows = folds + random() % 200;
    const Ranks classes = dense_ranks(random_column(random, rows, 1 + i % 5, 0));
    const Assignment assignment = stratified_assignment(classes, rows, folds, i);
    std::vector<std::vector<int>> counts(classes.count + 1, std::vector<int>(folds));
    for (size_t row = 0; row < rows; ++row) {
      ++counts[classes.of_row[row]][assignment[row]];
      ++counts.back()[assignment[row]];
    }
    for (const auto& by_fold : counts) ASSERT_LE(std::ranges::max(by_fold) - std::ranges::min(by_fold), 1);
  }
}

TEST(Folds, AShuffleDependsOnItsSeedAlone) {
  EXPECT_EQ(shuffled_assignment(100, 5, 1), shuffled_assignment(100, 5, 1));
  EXPECT_NE(shuffled_assignment(100, 5, 1), shuffled_assignment(100, 5, 2));
  EXPECT_THAT([] { shuffled_assignment(3, 5, 0); }, ThrowsMessage<InputError>(HasSubstr("3 rows are too few")));
}

TEST(Folds, NoGroupIsOnBothSidesAndExtraRowsAreNeverScored) {
  std::mt19937 random(2);
  for (int i = 0; i < kCases; ++i) {
    const size_t scored = 200;
    const Ranks groups = dense_ranks(random_column(random, scored + i % 50, 8 + i, kHuge));
    Rows all_scored;
    for (const Fold& fold : group_folds(groups, scored, 2 + i % 5, i)) {
      std::set<uint32_t> held_out;
      for (const uint32_t row : fold.valid) held_out.insert(groups.of_row[row]);
      Rows expected = all_rows(groups.of_row.size());
      std::erase_if(expected, [&](uint32_t row) { return held_out.contains(groups.of_row[row]); });
      ASSERT_EQ(fold.train, expected);
      ASSERT_FALSE(fold.valid.empty());
      all_scored.insert(all_scored.end(), fold.valid.begin(), fold.valid.end());
    }
    std::ranges::sort(all_scored);
    ASSERT_EQ(all_scored, all_rows(scored));
  }
}

TEST(Folds, TimeFoldsTrainOnExactlyTheRowsBeforeTheGap) {
  std::mt19937 random(3);
  for (int i = 0; i < kCases; ++i) {
    const size_t scored = 200;
    const int gap = i % 3;
    const Column time = random_column(random, scored + i % 50, 7 + i, kHuge);
    const auto when = [&](uint32_t row) { return exact_value(time, row); };
    const std::vector<Fold> folds = time_folds(time, scored, 1 + i % 6, gap);
    const auto start = [&](size_t k) {
      return k < folds.size() ? when(std::ranges::min(folds[k].valid, {}, when)) : kInfinity;
    };
    for (size_t k = 0; k < folds.size(); ++k) {
      Fold expected;
      for (uint32_t row = 0; row < time.rows; ++row) {
        if (when(row) < start(k) - gap) expected.train.push_back(row);
        if (row < scored && when(row) >= start(k) && when(row) < start(k + 1)) expected.valid.push_back(row);
      }
      ASSERT_EQ(folds[k].train, expected.train);
      ASSERT_EQ(folds[k].valid, expected.valid);
    }
  }
}

TEST(Folds, TimeBlocksAreNearEqualAndNoneIsEmptyBesideALongTie) {
  const std::vector<Fold> even = time_folds(numbers<int32_t>({8, 7, 6, 5, 4, 3, 2, 1, 0}), 9, 2, 0);
  EXPECT_THAT(even[0].valid, ElementsAre(3, 4, 5));
  EXPECT_THAT(even[1].valid, ElementsAre(0, 1, 2));
  const Column tied = numbers<int32_t>({0, 1, 2, 2, 2, 2, 2, 2, 2});
  EXPECT_THAT(time_folds(tied, 9, 2, 0)[0].valid, ElementsAre(1));
  EXPECT_THAT([&] { time_folds(tied, 9, 3, 0); }, ThrowsMessage<InputError>(HasSubstr("4 distinct times")));
}

TEST(Join, MatchesAMapOnTwoKeys) {
  std::mt19937 random(4);
  const auto table = [&](size_t rows) {
    Table result{{random_column(random, rows, 20, kHuge), random_column(random, rows, 20, -10)}};
    result.columns[1].name = "other";
    return result;
  };
  const auto key = [](const Table& of, size_t row) {
    return std::pair(exact_value(of.columns[0], row), exact_value(of.columns[1], row));
  };
  const Table left = table(40'000);
  Table right = table(300);
  std::map<std::pair<long double, long double>, uint32_t> row_of;
  Rows distinct;
  for (uint32_t row = 0; row < right.rows(); ++row) {
    if (row_of.emplace(key(right, row), distinct.size()).second) distinct.push_back(row);
  }
  for (Column& column : right.columns) column = take(column, distinct);

  const Rows found = match_rows(left, right, left.names());
  for (size_t row = 0; row < left.rows(); ++row) {
    ASSERT_EQ(found[row], row_of.contains(key(left, row)) ? row_of[key(left, row)] : kNoRow);
  }
}

TEST(Join, KeysMatchByValueWhateverTheirTypes) {
  const Column whole = numbers<int64_t>({7, kHuge + 1, missing_cell<int64_t>(), 2});
  EXPECT_THAT(matches(whole, numbers<double>({0x1p60, 2.5, kMissing, 7, kMissing})),
              ElementsAre(3, kNoRow, kNoRow, kNoRow));
  EXPECT_THAT(matches(whole, words({"x", "2.0", "007", std::to_string(kHuge + 1)})), ElementsAre(2, 3, kNoRow, 1));
  EXPECT_THAT(matches(words({"b", "07", "7", "z"}), words({"7", "a", "b", "07"})), ElementsAre(2, 3, 0, kNoRow));
}

TEST(Join, FractionsAndZerosMatchByValue) {
  const Column reals = numbers<double>({0.5, -0.0, kInfinity, 0x1p63, kMissing});
  EXPECT_THAT(matches(reals, numbers<float>({0, HUGE_VALF, 0.5, 0x1p63})), ElementsAre(2, 0, 1, 3, kNoRow));
  EXPECT_THAT(matches(reals, numbers<int64_t>({std::bit_cast<int64_t>(0.5), 0})),
              ElementsAre(kNoRow, 1, kNoRow, kNoRow, kNoRow));
  EXPECT_THAT(matches(reals, words({"0", ".50"})), ElementsAre(1, 0, kNoRow, kNoRow, kNoRow));
  EXPECT_THAT(matches(numbers<int8_t>({1}), numbers<int8_t>({})), ElementsAre(kNoRow));
}

TEST(Join, ADuplicateKeyIsNamedWithItsRows) {
  std::vector<int32_t> many(100'000);
  for (size_t row = 0; row < many.size(); ++row) many[row] = static_cast<int32_t>(row % 30'000);
  EXPECT_THAT([&] { matches(numbers<int8_t>({1}), numbers(many)); },
              ThrowsMessage<InputError>(HasSubstr("key = 0, in rows 1 and 30001")));
  EXPECT_THAT([] { matches(numbers<int8_t>({1}), numbers<int8_t>({5, 3, 5})); },
              ThrowsMessage<InputError>(HasSubstr("right.csv has a duplicate key, key = 5, in rows 1 and 3")));
}

TEST(Join, ATakenNameGetsASuffix) {
  const Table left{{numbers<int8_t>({1, 2}), numbers<int8_t>({3, 4}, "x")}};
  const Table right{{numbers<int8_t>({2}), numbers<int8_t>({9}, "x")}};
  const Table joined = left_join(left, right, std::vector<std::string>{"key"}, Rows{kNoRow, 0});
  EXPECT_THAT(joined.names(), ElementsAre("key", "x", "x_right"));
  EXPECT_THAT(texts(joined.at("x_right")), ElementsAre("", "9"));
}

TEST(Append, WidensTypesMergesWordsAndFillsAbsentColumns) {
  const Table top{{words({"b", "d"}), numbers<int32_t>({16'777'217, missing_cell<int32_t>()}, "x"),
                   numbers<int8_t>({1, 2}, "own")}};
  const Table both = append_rows(top, {{numbers<float>({0.5F}, "x"), words({"a"}), numbers<int8_t>({1}, "other")}});
  EXPECT_EQ(both.names(), top.names());
  EXPECT_THAT(texts(both.at("key")), ElementsAre("b", "d", "a"));
  EXPECT_THAT(texts(both.at("x")), ElementsAre("16777217", "", "0.5"));
  EXPECT_THAT(texts(both.at("own")), ElementsAre("1", "2", ""));
}

}  // namespace
}  // namespace foldboost
