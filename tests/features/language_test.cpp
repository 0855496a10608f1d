#include <gmock/gmock.h>

#include "base/error.hpp"
#include "tests/features/cases.hpp"

namespace foldboost::features {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

std::string error_of(const std::string& text, const Roles& roles = kRoles) {
  try {
    const Program program(text, payments(1, 0), roles, "my.features");
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

std::vector<std::string> names_of(const std::vector<Field>& fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

TEST(Language, ShowsTheLineACaretAndTheNearestName) {
  EXPECT_EQ(error_of("# Totals\r\n\r\ngröße = sum(amuont, by=card)\r\n"),
            "my.features, line 3: unknown column 'amuont'; did you mean 'amount'?\n"
            "  größe = sum(amuont, by=card)\n"
            "              ^");
}

TEST(Language, NamesEachMistake) {
  const std::pair<std::string, std::string> cases[] = {
      {"a = maen(amount)", "did you mean 'mean'?"},
      {"a = mean(amount, bye=card)", "did you mean 'by'?"},
      {"scope al", "did you mean 'all'?"},
      {"a = (1 + 2", "expected ')'"},
      {"a = 1 +", "expected a value"},
      {"a = card = 1", "to compare, write =="},
      {"a = 1 < card < 3", "do not chain"},
      {"a = 'open", "never closed"},
      {"a = 1e999", "out of range"},
      {"amount = 1", "already a column"},
      {"a = 1\na = 2", "already a feature"},
      {"a = shop + 1", "needs a number"},
      {"a = lower(card)", "needs text"},
      {"a = shop == 1", "cannot mix"},
      {"a = abs(1, 2)", "takes 1 argument, not 2"},
      {"a = sum(amount, window=3)", "needs scope=past"},
      {"a = sum(amount, scope=past, window=card)", "constant"},
      {"a = sum(amount, scope=past, delay=-1)", "not negative"},
      {"a = lag(amount, rows=0)", "whole number from 1"},
      {"a = lag(amount, period=card, back=0)", "whole number from 1"},
      {"a = count(by='card')", "without quotes"},
      {"a = bucket(amount, 2, 1)", "above the one before"},
      {"a = extract(shop, '(')", "not a regular expression"},
      {"a = abs(cols('*'))", "put {} in the name"},
      {"{}_a = 1", "needs cols()"},
      {"{}_a = cols('z*')", "no column matches"},
      {"a = " + std::string(100'000, '(') + "1", "nested more than 200"},
      {"a = " + std::string(100'000, '-') + "1", "nested more than 200"},
      {std::string(2'000'000, '\n'), "longer than"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(error_of(text), HasSubstr(message));
  EXPECT_THAT(error_of("a = lag(amount)", {"y"}), HasSubstr("--time"));
}

TEST(Language, RefusesEveryRouteForALabel) {
  const std::string risk = "_r = mean(y, by=card)\n_p = mean(y, scope=past, delay=1)\n";
  const std::pair<std::string, std::string> cases[] = {
      {"a = y", "only inside an aggregate"},
      {"_a = y * 2", "only inside an aggregate"},
      {"a = row_sum(cols('y', 'card'))", "only inside an aggregate"},
      {"a = key(y, card)", "only inside an aggregate"},
      {"a = sum(y, by=card) - y", "only inside an aggregate"},
      {"a = count(by=y)", "grouped by the target"},
      {"a = mean(amount, by=[card, y > 0])", "grouped by the target"},
      {"a = frequency(y)", "grouped by the target"},
      {"a = lag(amount, period=y)", "grouped by the target"},
      {"a = mean(y, scope=all)", "scope all may not"},
      {"scope all\na = mean(y)", "scope all may not"},
      {"a = mean(y, scope=past)", "needs delay="},
      {"a = lag(y)", "needs delay="},
      {risk + "a = mean(_r, by=shop)", "its own label"},
      {risk + "a = mean(y - _r, by=shop)", "its own label"},
      {risk + "a = count(by=floor(_r * 10))", "its own label"},
      {risk + "a = lag(_r)", "its own label"},
      {risk + "a = mean(_p, scope=all)", "its own label"},
      {risk + "a = mean(y * _p)", "its own label"},
      {risk + "a = lag(_p + _r)", "its own label"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(error_of(text), HasSubstr(message)) << text;
}

TEST(Language, ListsWhatItReadsAndGives) {
  const Program program(R"(
    _unused = time
    {}_n = count(cols("[ay]*", "ratio"), by=card)  # A pattern never matches the target,
    {}_m = cols("*_n") / cols("amount", "id")      # and matches features only if no column fits.
    `odd name` = mean(y, by=shop))",
                        payments(1, 0), kRoles);
  EXPECT_THAT(names_of(program.outputs()), ElementsAre("amount_n", "ratio_n", "amount_n_m", "ratio_n_m", "odd name"));
  EXPECT_THAT(names_of(program.inputs()), UnorderedElementsAre("amount", "card", "id", "shop"));
  EXPECT_THAT(names_of(program.reads()), UnorderedElementsAre("time", "amount", "card", "ratio", "id", "y", "shop"));
  EXPECT_TRUE(program.needs_inner_folds());
}

/// Splices pieces of a valid program into its lines. What compiles must also run, store and apply.
TEST(Language, SurvivesMutatedPrograms) {
  constexpr size_t kRows = 70;
  constexpr size_t kFolds[] = {0};
  const std::string all = whole_program() + "\n";
  const Table table = payments(kRows, 1);
  const Fold fold = fold_where(kRows, [](uint32_t row) { return row % 5 != 0; });
  const auto word_edge = [&](size_t at) { return std::min(all.size() - 1, all.find_first_of(" (),=\n", at)); };
  size_t compiled = 0;
  for (uint32_t trial = 0; trial < 30'000; ++trial) {
    auto random = [&, draws = uint64_t{0}](size_t count) mutable { return derive(trial, ++draws) % count; };
    const size_t at = trial % 4 == 0 ? 1 + random(all.size() - 1) : word_edge(1 + random(all.size() - 1));
    const size_t from = word_edge(random(all.size()));
    const size_t begin = all.rfind('\n', at - 1) + 1;
    const size_t end = all.find('\n', at);
    const size_t resume = std::min(end, word_edge(at + random(8)));
    const std::string text = "_uid = key(card, shop)\n" + all.substr(begin, at - begin) +
                             all.substr(from, word_edge(from + random(14)) - from) + all.substr(resume, end - resume);
    std::optional<Program> program;
    try {
      program.emplace(text, table, kRoles);
    } catch (const InputError& error) {
      ASSERT_THAT(error.what(), testing::EndsWith("^")) << text;
      continue;
    }
    ++compiled;
    SCOPED_TRACE(text);
    Engine engine(*program, table, cpu_compute());
    const FoldFeatures built = engine.fit(fold);
    const Fitted fitted = Fitted::from_bytes(engine.fitted({&built.state, 1}, table.names()).to_bytes());
    const Rows valid{0, 5, 10, 15};
    expect_same(fitted.apply(rows_of(table, valid), kFolds, cpu_compute()).front(),
                rows_of({built.columns}, valid).columns);
  }
  EXPECT_GT(compiled, 500);
}

}  // namespace
}  // namespace foldboost::features
