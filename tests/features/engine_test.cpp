// What must hold between runs. tests/cli/test_features.py checks the values themselves against pandas.
#include <algorithm>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/simd.hpp"
#include "tests/features/cases.hpp"

namespace foldboost::features {
namespace {

constexpr size_t kRows = 900;
constexpr size_t kFirstFold[] = {0};

bool trains(uint32_t row) { return row % 3 != 1; }

struct Built {
  Table features;
  std::string bytes;
};

Built build(const std::string& text, const Table& table, const Fold& fold,
            const std::vector<std::string>& identity = {}) {
  Engine engine(Program(text, table, kRoles), table, cpu_compute());
  const FoldFeatures result = engine.fit(fold);
  return {{result.columns}, engine.fitted({&result.state, 1}, identity).to_bytes()};
}

std::vector<Column> apply(const Built& built, const Table& table) {
  return Fitted::from_bytes(built.bytes).apply(table, kFirstFold, cpu_compute()).front();
}

template <class Test>
Table flip_labels(Table table, const Test& test) {
  std::vector<double> labels(table.rows());
  for (uint32_t row = 0; row < table.rows(); ++row) labels[row] = table.at("y").view[row] == test(row) ? 0 : 1;
  table.columns.back() = make_column("y", std::move(labels));
  return table;
}

Table without_labels(Table table) {
  std::erase_if(table.columns, [](const Column& column) { return column.name == "y"; });
  return table;
}

Table numbered(Table table) {
  const Rows rows = all_rows(table.rows());
  table.columns.push_back(make_column("row", std::vector<int32_t>(rows.begin(), rows.end())));
  return table;
}

TEST(Leaks, ValidationLabelsChangeNoFeature) {
  const Table table = payments(kRows, 1);
  const Fold fold = fold_where(kRows, trains);
  expect_same(
      build(whole_program(), flip_labels(table, [](uint32_t row) { return !trains(row); }), fold).features.columns,
      build(whole_program(), table, fold).features.columns);
}

TEST(Leaks, ARowsOwnLabelChangesNoneOfItsFeatures) {
  const Table table = payments(kRows, 2);
  for (const Fold& fold : {fold_where(kRows, trains), in_time_order(fold_where(kRows, trains))}) {
    const Table before = build(whole_program(), table, fold).features;
    for (const uint32_t own : {0, 2, 333, 602}) {
      const Table after =
          build(whole_program(), flip_labels(table, [&](uint32_t row) { return row == own; }), fold).features;
      expect_same(rows_of(after, {own}).columns, rows_of(before, {own}).columns);
    }
  }
}

TEST(Leaks, LaterRowsChangeNoPastFeature) {
  constexpr size_t kMany = 12'000;  // Enough for two levels of runs.
  const Table table = payments(kMany, 3);
  const std::string text = std::string(kRowFeatures).append(kLookingBack);
  const Rows early = fold_where(kMany, [&](uint32_t row) { return table.at("time").view[row] < 131; }).train;
  expect_same(rows_of(build(text, table, {}).features, early).columns,
              build(text, rows_of(table, early), {}).features.columns);
}

TEST(Folds, GiveWhatTheirRowsAloneGive) {
  constexpr size_t kMany = 9000;
  const Table table = payments(kMany, 4);
  const std::string text = std::string(kRowFeatures).append(kAggregates).append("risk = mean(y, by=card, smooth=5)");
  const Fold fold = fold_where(kMany, trains);
  const Built among_others = build(text, table, fold);
  const Built alone = build(text, rows_of(table, fold.train), {all_rows(fold.train.size()), fold.inner});
  expect_same(rows_of(among_others.features, fold.train).columns, alone.features.columns);
  EXPECT_TRUE(among_others.bytes == alone.bytes);
}

TEST(Folds, ShareWhatDoesNotDependOnThem) {
  const Table table = payments(kRows, 5);
  Engine engine(Program("a = mean(amount, by=id, scope=all)\nb = lag(amount)\nc = count()", table, kRoles), table,
                cpu_compute());
  const FoldFeatures first = engine.fit(fold_where(kRows, trains));
  const FoldFeatures second = engine.fit(fold_where(kRows, [](uint32_t row) { return !trains(row); }));
  EXPECT_EQ(first.columns[0].view.data, second.columns[0].view.data);
  EXPECT_EQ(first.columns[1].view.data, second.columns[1].view.data);
  EXPECT_EQ(first.columns[2].view[0], 600);
  EXPECT_EQ(second.columns[2].view[0], 300);
  const std::vector states{first.state, second.state};
  EXPECT_LT(engine.fitted(states, {}).to_bytes().size(), engine.fitted({&first.state, 1}, {}).to_bytes().size() + 100);
  EXPECT_EQ(engine.column("a").rows, kRows);
  EXPECT_THROW(engine.column("c"), InputError);
}

TEST(Threads, DoNotChangeAByte) {
  constexpr size_t kMany = 70'000;
  const Table table = payments(kMany, 6);
  const auto with = [&](int threads) {
    const ThreadScope scope(threads);
    return build(whole_program(), table, fold_where(kMany, trains));
  };
  const Built one = with(1);
  const Built three = with(3);
  expect_same(three.features.columns, one.features.columns);
  EXPECT_TRUE(one.bytes == three.bytes);
}

TEST(InstructionSets, DoNotChangeAByte) {
  constexpr size_t kMany = 6000;
  const Table table = payments(kMany, 10);
  const Isa best = active_isa();
  limit_isa(Isa::kPortable);
  const Built portable = build(whole_program(), table, fold_where(kMany, trains));
  limit_isa(best);
  expect_same(build(whole_program(), table, fold_where(kMany, trains)).features.columns, portable.features.columns);
}

TEST(Statistics, AreTheSameAloneAndInOnePass) {
  constexpr size_t kMany = 9000;
  const Table table = payments(kMany, 11);
  for (const char* options : {"by=id", "by=key(time, card)", "scope=train", "by=card, scope=past, window=9"}) {
    std::string text;
    std::vector<Column> alone;
    for (const char* name : {"std", "max", "count", "mean", "min", "sum"}) {
      const std::string line = fmt::format("{0}_ = {0}(amount, {1})\n", name, options);
      alone.push_back(build(line, table, fold_where(kMany, trains)).features.columns.front());
      text += line;
    }
    expect_same(build(text, table, fold_where(kMany, trains)).features.columns, alone);
  }
}

TEST(Statistics, AreRightForGroupsOfEveryLength) {
  constexpr int kLongest = 200;  // Past three full runs.
  std::vector<int32_t> keys;
  std::vector<int32_t> values;
  std::vector<double> sums;
  std::vector<double> distinct;
  for (int turn = 0; turn < kLongest; ++turn) {
    for (int length = turn + 1; length <= kLongest; ++length) {
      keys.push_back(length);
      values.push_back(turn == 0 ? missing_cell<int32_t>() : std::min(turn, length - turn));
      sums.push_back(length * length >> 2);
      distinct.push_back(length >> 1);
    }
  }
  const Table table{{make_column("k", keys), make_column("x", values)}};
  expect_same(build("s = sum(x, by=k)\nd = nunique(x, by=k)", table, {all_rows(keys.size())}).features.columns,
              {make_column("s", sums), make_column("d", distinct)});
}

TEST(Past, IsTheSameInATableSortedByTime) {
  const Table table = payments(kRows, 12);
  Rows order = all_rows(kRows);
  std::ranges::stable_sort(order, {}, [&](uint32_t row) { return table.at("time").view[row]; });
  const std::string text = std::string(kRowFeatures).append(kLookingBack);
  expect_same(build(text, rows_of(table, order), {}).features.columns,
              rows_of(build(text, table, {}).features, order).columns);
}

TEST(Apply, GivesValidationRowsTheirFeaturesWithAnIdOrWithout) {
  const Table table = numbered(payments(kRows, 7));
  const Rows valid = fold_where(kRows, [](uint32_t row) { return !trains(row); }).train;
  const Table given = without_labels(rows_of(table, valid));
  const Built built = build(whole_program(), table, fold_where(kRows, trains), {"row"});
  expect_same(apply(built, given), rows_of(built.features, valid).columns);
  Table unnumbered = given;
  unnumbered.columns.pop_back();
  expect_same(apply(built, unnumbered), rows_of(built.features, valid).columns);
  expect_same(apply(built, rows_of(given, {5})), rows_of(built.features, {valid[5]}).columns);
  expect_same(apply(built, rows_of(given, {})), rows_of(built.features, {}).columns);
}

TEST(Apply, LetsNewRowsSeeTheHistoryAndEachOther) {
  const Table table = numbered(payments(kRows, 8));
  const std::string text = std::string(kRowFeatures).append(kAggregates).append(kLookingBack).append(kLabelFeatures);
  const Fold old = fold_where(kRows, [&](uint32_t row) { return table.at("time").view[row] < 120; });
  const Rows later = fold_where(kRows, [&](uint32_t row) { return table.at("time").view[row] >= 120; }).train;
  const Built built = build(text, rows_of(table, old.train), {all_rows(old.train.size()), old.inner}, {"row"});
  expect_same(apply(built, rows_of(table, later)), rows_of(build(text, table, old).features, later).columns);
}

TEST(Apply, KnowsARowWhoseIdWasTextInTraining) {
  const std::vector<std::string> ids{"7", "8", "x"};
  const Table table{{make_column("time", std::vector{1, 2, 3}), make_text_column("row", std::vector{0, 1, 2}, ids)}};
  const Built built = build("earlier = count(scope=past)", table, {all_rows(3)}, {"row"});
  const Table given{{make_column("time", std::vector{1, 2, 2, 4}), make_column("row", std::vector{7, 8, 9, 10})}};
  expect_same(apply(built, given), {make_column("earlier", std::vector{0.0, 1.0, 1.0, 4.0})});
}

TEST(Apply, TellsANewWordFromAMissingOneAndTakesAnyStorage) {
  const std::vector<std::string> words{"a", "new"};
  const Table table{
      {make_text_column("w", std::vector{0, -1, -1}, words), make_column("n", std::vector<int8_t>{1, 1, 2})}};
  const Built built = build("by_word = count(by=w)\nby_number = sum(n, by=n)", table, {all_rows(3)});
  const Table given{
      {make_text_column("w", std::vector{1, -1, 0}, words), make_column("n", std::vector{1.5, 2.0, 1.0})}};
  expect_same(apply(built, given), {make_column("by_word", std::vector{0.0, 2.0, 1.0}),
                                    make_column("by_number", std::vector{0.0, 2.0, 2.0})});
  const Table wrong{{make_column("w", std::vector{1.0}), make_column("n", std::vector{1.0})}};
  EXPECT_THROW(apply(built, wrong), InputError);
}

TEST(Bytes, AreRefusedWhenCutAndHarmlessWhenChanged) {
  const Table table = payments(40, 9);
  const std::string text = "a = mode(shop, by=key(card, shop))\nb = mean(y, by=shop, scope=past, delay=1)";
  const std::string bytes = build(text, table, fold_where(40, trains)).bytes;
  EXPECT_TRUE(Fitted::from_bytes(bytes).to_bytes() == bytes);
  size_t refused = 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_THROW(Fitted::from_bytes(bytes.substr(0, at)), InputError);
    Built changed{{}, bytes};
    changed.bytes[at] = static_cast<char>(bytes[at] ^ (1 << at % 8));
    try {
      EXPECT_EQ(apply(changed, table).front().rows, table.rows());
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, bytes.size() / 10);
}

}  // namespace
}  // namespace foldboost::features
