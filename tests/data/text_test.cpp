#include <gmock/gmock.h>

#include <array>
#include <random>
#include <set>

#include "base/error.hpp"
#include "data/arrow_import.hpp"
#include "data/builders.hpp"
#include "data/convert.hpp"
#include "data/csv_writer.hpp"

namespace foldboost {
namespace {

Column text(const std::string& name, const std::vector<std::string>& words) {
  const Rows rows = all_rows(words.size());
  return make_text_column(name, std::vector<int32_t>(rows.begin(), rows.end()), words);
}

std::string csv(const std::vector<Column>& columns, const std::vector<std::string>& exact = {}) {
  std::string result;
  write_csv({columns}, exact, [&](std::string_view bytes) { result += bytes; });
  return result;
}

TEST(NumberBuilder, KeepsEveryValueInAStorageThatBlocksDoNotChange) {
  const std::vector<double> pool = {0,    127, -128, 32767,     40000,   16777217, -2147483648.0,
                                    1e18, 0.5, 0.1,  kInfinity, kMissing};
  std::mt19937 random(0);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<double> values(1 + random() % 4);
    for (double& value : values) value = pool[random() % pool.size()];
    NumberBuilder at_once;
    NumberBuilder singly;
    at_once.append(values);
    for (const double& value : values) singly.append(std::span(&value, 1));
    ASSERT_EQ(singly.view().storage, at_once.view().storage);
    for (size_t i = 0; i < values.size(); ++i) ASSERT_EQ(sort_key(singly.view()[i]), sort_key(values[i]));
  }
}

TEST(NumberBuilder, TakesTheNarrowestStorage) {
  for (const auto& [value, storage] : {std::pair{127.0, Storage::kInt8},
                                       {-128, Storage::kInt16},
                                       {32768, Storage::kInt32},
                                       {3e9, Storage::kInt64},
                                       {0.5, Storage::kFloat32},
                                       {0.1, Storage::kFloat64}}) {
    NumberBuilder builder;
    builder.append(std::vector{1.0, kMissing, value});
    EXPECT_EQ(builder.view().storage, storage) << value;
  }
}

TEST(Dates, EverySpellingGivesTheSameSeconds) {
  constexpr double kDate = 1706659200;  // date -ud 2024-01-31 +%s
  for (const char* word :
       {"2024-01-31", "2024/1/31", "20240131", "31.01.2024", "1/31/24", "31 Jan 2024", "31-Jan-24", "January 31, 2024",
        "2024-01-31T00:00:00Z", "2024-01-31 05:30:00+0530", "2024-01-30 19:00-05:00", "1/31/2024 12:00 AM"}) {
    EXPECT_EQ(parse_date(word), kDate) << word;
  }
  EXPECT_EQ(parse_date("2024-01-31 1:00:01.5 PM"), kDate + 13 * 3600 + 1.5);
  EXPECT_EQ(parse_date("Jan-1970"), 0);
  EXPECT_EQ(parse_date("02/01/1970", DateOrder::kDayFirst), 86400);
  for (const char* word : {"01/02/2024", "2023-02-29", "1-Dec", "2024.5", "2024-01-31 25:00", "2024-01-31x", ""}) {
    EXPECT_EQ(parse_date(word), std::nullopt) << word;
  }
}

TEST(Conform, MatchesNamesKindsAndSpellings) {
  const std::vector<Column> expected = {text("id_01", {"1.0", "007", "P"}), make_column("n", std::vector{1.0}),
                                        text("day", {"1970-01-02"}), text("code", {"007", "TRUE"})};
  const Table given{{text("N", {"2.5", "NA"}), make_column("id-01", std::vector{1.0, 7.0}),
                     make_column("day", std::vector{86400.0, 5.0}), text("code", {"7", "true"})}};
  EXPECT_EQ(csv(conform(given, expected).columns), "n,id_01,day,code\n2.5,1.0,1970-01-02,7\n,007,5,TRUE\n");
  EXPECT_THROW(conform({{text("n", {"1", "oops"})}}, expected), InputError);
  EXPECT_THAT(match_names({"id-01", "ID_01"}, expected), testing::ElementsAre("id-01", "ID_01"));
}

TEST(CsvWriter, GuardsFormulasButKeepsIdsUsable) {
  const std::vector<std::string> words = {"=1+1", "-x7Q", "@f(1)", "-1", "a,\"b\"", "'=x"};
  EXPECT_EQ(csv({text("id", words), text("=name", words)}, {"id"}),
            "id,'=name\n'=1+1,'=1+1\n-x7Q,'-x7Q\n'@f(1),'@f(1)\n-1,-1\n\"a,\"\"b\"\"\",\"a,\"\"b\"\"\"\n''=x,''=x\n");
}

TEST(ArrowStream, CarriesATableThereAndBack) {
  const std::vector<Column> columns = {
      text("t", {"b", "a", "b"}), make_column("x", std::vector{0.1, kMissing, 1e5}),
      make_column("i", std::vector<int64_t>{9007199254740993, missing_cell<int64_t>(), 0})};
  ArrowArrayStream stream;
  export_arrow({columns}, &stream);
  EXPECT_EQ(csv(import_arrow(&stream).columns), "t,x,i\nb,0.1,9007199254740993\na,,\nb,100000,0\n");
  EXPECT_EQ(stream.release, nullptr);
}

TEST(TextBuilder, TellsApartAndSortsWordsOfAnyLengthAndBytes) {
  std::mt19937 random(1);
  const std::string letters("\0a\xff", 3);
  std::vector<std::string> words(80'000);
  TextBuilder builder;
  for (std::string& word : words) {
    word.assign(std::array{0, 0, 0, 5, 16, 300}[random() % 6], 'p');
    for (size_t left = 1 + random() % 12; left > 0; --left) word += letters[random() % letters.size()];
    builder.append(std::array{builder.intern(word)});
  }
  const Column column = std::move(builder).finish("words");
  const std::set<std::string> distinct(words.begin(), words.end());
  ASSERT_TRUE(std::ranges::equal(*column.dictionary, distinct));
  for (size_t row = 0; row < words.size(); ++row) {
    ASSERT_EQ((*column.dictionary)[static_cast<size_t>(column.view[row])], words[row]);
  }
}

}  // namespace
}  // namespace foldboost
