#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "data/builders.hpp"
#include "data/convert.hpp"
#include "data/words.hpp"

namespace foldboost {
namespace {

std::string loose_name(std::string_view name) {
  std::string result = ascii_lower(name);
  std::erase_if(result, [](char c) { return c == '-' || c == '_' || c == ' ' || c == '.'; });
  return result;
}

/// The number that a word stands for, as to_text would spell it, or nothing. 007 is not 7, but 7 may have been 007.
std::string meaning(std::string_view word, DateOrder order) {
  std::string result;
  if (const auto integer = parse_integer(word)) {
    append_number(result, *integer);
  } else if (const auto truth = parse_boolean(word)) {
    result += *truth ? '1' : '0';
  } else if (const auto number = is_long_integer(word) ? std::nullopt : parse_number(word)) {
    append_number(result, *number);
  } else if (const auto date = parse_date(word, order)) {
    append_number(result, *date);
  }
  return result;
}

/// Whether the word is a code, such as 007, 1.10 or 1e3, that another spelling of its number would not stand for.
bool is_code(std::string_view word, std::string_view number) {
  return parse_number(word) && word != number && !(parse_integer(word) && word.starts_with(std::string(number) + '.'));
}

Column respell_like(const Column& given, const Dictionary& known, DateOrder order) {
  Column column = to_text(given);
  if (std::ranges::includes(known, *column.dictionary)) return column;
  std::unordered_map<std::string, const std::string*> by_meaning;
  for (const std::string& word : known) {
    std::string key = meaning(word, order);
    if (!key.empty() && !(given.is_text() && is_code(word, key))) by_meaning.emplace(std::move(key), &word);
  }
  std::vector<std::string> words = *column.dictionary;
  for (std::string& word : words) {
    if (by_meaning.empty() || std::ranges::binary_search(known, word)) continue;
    const std::string key = meaning(word, order);
    const auto found = by_meaning.find(key);
    if (found != by_meaning.end() && !is_code(word, key)) word = *found->second;
  }
  return respell(column, std::move(words));
}

}  // namespace

std::vector<std::string> match_names(std::vector<std::string> names, std::span<const Column> expected) {
  struct Match {
    std::vector<std::string*> given;
    std::vector<const std::string*> wanted;
  };
  if (std::ranges::equal(names, expected, {}, {}, &Column::name)) return names;
  const std::unordered_set<std::string> present(names.begin(), names.end());
  std::unordered_set<std::string_view> known;
  std::unordered_map<std::string, Match> matches;
  for (const Column& column : expected) {
    if (known.insert(column.name).second && !present.contains(column.name)) {
      matches[loose_name(column.name)].wanted.push_back(&column.name);
    }
  }
  for (std::string& name : names) {
    if (!known.contains(name)) matches[loose_name(name)].given.push_back(&name);
  }
  for (auto& [key, match] : matches) {
    if (match.given.size() == 1 && match.wanted.size() == 1) *match.given[0] = *match.wanted[0];
  }
  return names;
}

Column conform(const Column& column, const Column& expected, const Spelling& spelling, const Locate& locate) {
  return expected.is_text() ? respell_like(column, *expected.dictionary, spelling.date_order)
                            : to_numbers(column, spelling, locate);
}

Table conform(Table table, std::span<const Column> expected, const Spelling& spelling) {
  std::unordered_map<std::string_view, const Column*> by_name;
  for (const Column& column : expected) by_name.emplace(column.name, &column);
  std::vector<std::string> names = match_names(table.names(), expected);
  const Locate locate = locate_rows(table.source);
  for (size_t i = 0; i < names.size(); ++i) {
    Column& column = table.columns[i];
    column.name = std::move(names[i]);
    const auto found = by_name.find(column.name);
    if (found != by_name.end()) column = conform(column, *found->second, spelling, locate);
  }
  return table;
}

}  // namespace foldboost
