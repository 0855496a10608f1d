#include "io/read.hpp"

#include <gmock/gmock.h>

#include <random>

#include "base/error.hpp"
#include "data/csv_writer.hpp"
#include "io/write.hpp"
#include "tests/scratch.hpp"

namespace foldboost {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr int kManyRows = 120'000;  // Several blocks.

std::string csv(const Table& table) {
  std::string result;
  write_csv(table, {}, [&](std::string_view bytes) { result += bytes; });
  return result;
}

/// The table as clean CSV after a letter for each column's kind, or the error.
std::string read(std::string_view bytes, const ReadOptions& options = {}) {
  const Scratch scratch;
  try {
    const Table table = read_table(scratch.write("t.csv", bytes), options);
    std::string kinds;
    for (const Column& column : table.columns) kinds += column.is_text() ? 't' : 'n';
    return kinds + ' ' + csv(table);
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string repeat(std::string_view line, int times = kManyRows) {
  std::string result;
  for (int i = 0; i < times; ++i) result += line;
  return result;
}

TEST(Csv, FilesAsTheyComeEqualTheCleanOne) {
  for (const char* text : {
           "n,x,t,b\n1,1250.5,a,true\n2,,b,false\n",
           "n;x;t;b\n1;1250,5;a;true\n2;;b;false",
           "n;x;t;b\n1;1.250,50;a;true\n2;NA;b;false\n",
           "n,x,t,b\n1,\"1,250.5\",a,true\n2,?,b,false\n",
           "n\tx\tt\tb\r\n1.0\t1.2505e3\ta\tTRUE\r\n2\tNaN\tb\tFalse\r\n",
           "\xef\xbb\xbfn|x|t|b\r1|1250.5|a|true\r2|null|b|false\r",
           "Sales, 2024\n\nn,x,t,b\n1,1250.5,a,true\n\n,,,\n  \n2,,b,false\n\n",
           "n,x,t,b\n1,1250.5,a,true,\n2,,b,false,\n",
           "Sales\nn;x;t;b\r\n1;1250,5;a;true; \r\n2;;b;false;",
           "Unnamed: 0.1,Unnamed: 0,n,x,t,b\n0,0,1,1250.5,a,true\n1,1,2,,b,false\n",
           "Sales,,,\n,,,\nn,x,t,b\n1,1250.5,a,true\n2,,b,false\n",
           "n, x, t, b\n  1, +1250.5 , \"a\", true\n 2,  NA, b, false\n",
           ",\"n\",\"x\",\"t\",\"b\",\n0,\"1\",\"1250.5\",\"a\",\"true\",\n1,\"2\",\"\",\"b\",\"false\",\n",
       }) {
    EXPECT_EQ(read(text), "nntn n,x,t,b\n1,1250.5,a,1\n2,,b,0\n") << text;
  }
}

TEST(Csv, WhatComesFarDownAColumnCounts) {
  EXPECT_TRUE(read("a,b\n" + repeat("1,\n") + "1.5,x\n") == "nt a,b\n" + repeat("1,\n") + "1.5,x\n");
  EXPECT_TRUE(read("a;b\n" + repeat("1;2\n") + "1,5;2\n") == "nn a,b\n" + repeat("1,2\n") + "1.5,2\n");
  EXPECT_TRUE(read("a,b\n" + repeat("01,1\n") + "P,1\n1.0,1\n1,1\n", {.categorical = {"a"}}) ==
              "tn a,b\n" + repeat("01,1\n") + "P,1\n1,1\n1,1\n");
  const std::string quoted = "a,b\n" + repeat("1,\"x\ny\"\n");
  EXPECT_TRUE(read(quoted) == "nt " + quoted);
}

TEST(Csv, IdsComeBackAsGiven) {
  const ReadOptions options{.exact = {"id"}};
  EXPECT_EQ(read("id,x\n007,1\n7,1\n1.0,1\nNA,1\n1e3,1\n", options), "tn id,x\n007,1\n7,1\n1.0,1\nNA,1\n1e3,1\n");
  EXPECT_EQ(read("id,x\n9007199254740993,1\n", options), "nn id,x\n9007199254740993,1\n");
  EXPECT_EQ(read("key\n18446744073709551615\n18446744073709551614\n"),
            "t key\n18446744073709551615\n18446744073709551614\n");
}

TEST(Csv, CodesAndLabelsKeepTheirSpelling) {
  const std::string codes = "a,b\n007,007\n7,7\n1.0,1\n1,1\nNA,1\n";
  EXPECT_EQ(read(codes, {.categorical = {"a"}}), "tn a,b\n007,7\n7,7\n1,1\n1,1\n,1\n");
  EXPECT_EQ(read(codes, {.labels = {"a"}}), "tn a,b\n007,7\n7,7\n1,1\n1,1\n,1\n");
  EXPECT_EQ(read("a\n0\n0.5\n10\n", {.categorical = {"a"}}), "n a\n0\n0.5\n10\n");
  EXPECT_EQ(read("a\nTRUE\ntrue\nFalse\n", {.labels = {"a"}}), "t a\nTRUE\nTRUE\nFalse\n");
  const std::string late = "a\n" + repeat("7\n", 2 * kManyRows) + "007\n";
  EXPECT_TRUE(read(late, {.categorical = {"a"}}) == "t " + late);
}

TEST(Csv, AnOptionKeepsAColumnThatPandasNamed) {
  EXPECT_EQ(read("Unnamed: 0,x\n5,1\n", {.exact = {"Unnamed: 0"}}), "nn Unnamed: 0,x\n5,1\n");
  EXPECT_EQ(read("Unnamed: 0,x\n5,1\n", {.labels = {"Unnamed: 0"}}), "nn Unnamed: 0,x\n5,1\n");
}

TEST(Csv, ASeparatorAfterEachRowHidesNoHeaderAndNoValue) {
  EXPECT_EQ(read("a,b\nx,y,\nz,,\n"), "tt a,b\nx,y\nz,\n");
  EXPECT_THAT(read("a,b\n" + repeat("1,2,\n") + "1,2,3\n"), AllOf(HasSubstr("line 120002"), HasSubstr("3 fields")));
}

TEST(Csv, AmbiguityNamesTheLineAndTheOptionThatSettlesIt) {
  EXPECT_THAT(read("39,x\n40,y\n"), AllOf(HasSubstr("line 1"), HasSubstr("--no-header")));
  EXPECT_EQ(read("39,x\n40,y\n", {.header_line = 0}), "nt column_1,column_2\n39,x\n40,y\n");
  EXPECT_EQ(read("0,1\n4,5\n", {.header_line = 1}), "nn 0,1\n4,5\n");

  const std::string stray = "a,b\n1,\"x\ny\"\n\n" + repeat("2,z\n") + "oops,z\n";
  EXPECT_THAT(read(stray), AllOf(HasSubstr("line 120005"), HasSubstr("'oops'"), HasSubstr("--categorical")));
  EXPECT_EQ(read("a\n1\noops\n-999.0\n", {.spelling = {.missing = {"oops", "-999"}}}), "n a\n1\n\"\"\n\"\"\n");
  EXPECT_THAT(read("a\n$1\n$2.50\n"), HasSubstr("'$1' in column 'a' is not a number"));
  EXPECT_THAT(read("a;b\n1,234;1\n"), AllOf(HasSubstr("line 2"), HasSubstr("--decimal")));

  EXPECT_THAT(read("t\n02/01/1970\n", {.numeric = {"t"}}), AllOf(HasSubstr("line 2"), HasSubstr("--date-order")));
  EXPECT_EQ(read("t\n02/01/1970\n13/01/1970\n", {.numeric = {"t"}}), "n t\n86400\n1036800\n");

  EXPECT_THAT(read("a\nx\ncaf\xe9\n"), AllOf(HasSubstr("line 3"), HasSubstr("--encoding")));
  EXPECT_TRUE(read("a\n" + repeat("caf\xe9\n"), {.encoding = "cp1252"}) == "t a\n" + repeat("café\n"));
}

TEST(Csv, FaultsAndLimitsAreNamed) {
  EXPECT_THAT(read("a,b\r\n" + repeat("1,2\r\n") + "\r\n1,2,3\r\n"), HasSubstr("line 120003"));
  EXPECT_THAT(read("a,b\n1,2\n3\n4,5\n"), AllOf(HasSubstr("line 3"), HasSubstr("1 field,")));
  EXPECT_THAT(read("a,b\n1,x\n2,\"y\n3,z\n"), AllOf(HasSubstr("line 3"), HasSubstr("quote")));
  EXPECT_THAT(read("id,x\n1,2\n2,3\nTotal,5\n", {.exact = {"id"}}), AllOf(HasSubstr("line 4"), HasSubstr("totals")));
  EXPECT_THAT(read("a,a\n1,2\n"), HasSubstr("two columns named 'a'"));
  EXPECT_THAT(read(""), HasSubstr("is empty"));
  EXPECT_THAT(read(repeat("a,") + "a\n"), HasSubstr("the limit is 100000"));
  EXPECT_THAT(read("a\nb\n" + std::string(17 << 20, 'x')), AllOf(HasSubstr("line 3"), HasSubstr("16 MiB")));
}

TEST(Csv, FollowsTheTrainingTable) {
  const std::vector<std::string> words = {"01", "P"};
  const ReadOptions options{.wanted = {"id_01", "x"},
                            .expected = {make_text_column("id_01", {}, words), make_column("x", std::vector{1.0})}};
  EXPECT_EQ(read("junk,x,id-01\n1,NA,01\noops,2,02\n", options), "nt x,id_01\n,01\n2,02\n");
}

TEST(Files, EveryFormatKeepsEveryValueAndRefusesHalfAFile) {
  std::mt19937_64 random(0);
  std::vector<double> any(20'000);
  std::vector<double> cents(any.size());
  std::vector<int32_t> indices(any.size());
  for (size_t i = 0; i < any.size(); ++i) {
    any[i] = bits_as<double>(random());
    cents[i] = static_cast<double>(random() % 10'000'000) / 100;
    indices[i] = static_cast<int32_t>(random() % 5) - 1;
  }
  const std::vector<std::string> words = {"=sum(a)", "a,\"b\"", "政府", "x\ny"};
  const Table table{{make_column("any", any), make_column("cents", cents), make_text_column("-t", indices, words)}};
  const Scratch scratch;
  for (const char* name : {"t.csv", "t.csv.gz", "t.parquet", "t.arrow"}) {
    write_table(scratch / name, table);
    EXPECT_TRUE(csv(read_table(scratch / name)) == csv(table)) << name;
    if (std::string_view(name) == "t.csv") continue;
    const std::string bytes = scratch.read(name);
    EXPECT_THAT(read(bytes.substr(0, bytes.size() / 2)), HasSubstr("cannot read")) << name;
  }
}

}  // namespace
}  // namespace foldboost
