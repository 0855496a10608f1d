#include "features/language/text.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <optional>

#include "data/dates.hpp"
#include "data/words.hpp"

namespace foldboost::features {
namespace {

using Word = std::optional<std::string>;

template <class Change>
Column words_from(const Dictionary& words, const Change& change) {
  std::vector<std::string> results;
  std::vector<int32_t> indices;
  for (const std::string& word : words) {
    Word result = change(word);
    indices.push_back(result ? static_cast<int32_t>(results.size()) : -1);
    if (result) results.push_back(std::move(*result));
  }
  return make_text_column("", indices, results);
}

template <class Change>
Column numbers_from(const Dictionary& words, const Change& change) {
  std::vector<double> results(words.size());
  std::ranges::transform(words, results.begin(), change);
  return make_column("", std::move(results));
}

Word piece(std::string_view word, std::string_view separator, int64_t index) {
  std::vector<std::string_view> pieces;
  for (size_t end = 0; end != std::string_view::npos;
       word.remove_prefix(std::min(word.size(), end + separator.size()))) {
    end = word.find(separator);
    pieces.push_back(word.substr(0, end));
  }
  if (index < 0) index += std::ssize(pieces);
  return index >= 0 && index < std::ssize(pieces) ? Word(pieces[index]) : std::nullopt;
}

Column extracted(const Dictionary& words, const std::string& pattern, int group) {
  const RE2 regex(pattern, RE2::Quiet);
  std::vector<re2::StringPiece> groups(group + 1);
  return words_from(words, [&](const std::string& word) {
    const bool found = regex.Match(word, 0, word.size(), RE2::UNANCHORED, groups.data(), group + 1);
    return found && groups[group].data() != nullptr ? Word(std::string(groups[group].data(), groups[group].size()))
                                                    : std::nullopt;
  });
}

/// The node's words are those to replace, and then, if it gives text, their replacements.
Column mapped(const Node& node, const Dictionary& words) {
  const size_t cases = node.type == Type::kText ? node.words.size() / 2 : node.words.size();
  std::map<std::string_view, size_t> known;
  for (size_t i = 0; i < cases; ++i) known.emplace(node.words[i], i);
  const auto case_of = [&](const std::string& word) { return known.contains(word) ? known.at(word) : cases; };
  if (node.type == Type::kText) {
    return words_from(words, [&](const std::string& word) {
      const size_t at = cases + case_of(word);
      return at < node.words.size() ? Word(node.words[at]) : std::nullopt;
    });
  }
  return numbers_from(words, [&](const std::string& word) {
    const size_t at = case_of(word);
    return at < node.numbers.size() ? static_cast<double>(node.numbers[at]) : kMissing;
  });
}

/// By the first of strptime's formats that takes the whole word and gives a day that exists.
double seconds_of(const std::string& word, std::span<const std::string> formats) {
  using namespace std::chrono;
  constexpr int kYearZero = 1900;
  constexpr int kEpochYear = 1970;
  if (formats.empty()) return parse_date(word).value_or(kMissing);
  for (const std::string& format : formats) {
    std::tm parts{.tm_mday = 1, .tm_year = kEpochYear - kYearZero};
    if (strptime(word.c_str(), format.c_str(), &parts) != word.c_str() + word.size()) continue;
    const year_month_day date = year(parts.tm_year + kYearZero) / (parts.tm_mon + 1) / parts.tm_mday;
    const seconds time = hours(parts.tm_hour) + minutes(parts.tm_min) + seconds(parts.tm_sec - parts.tm_gmtoff);
    if (date.ok()) return static_cast<double>((sys_days(date).time_since_epoch() + time).count());
  }
  return kMissing;
}

}  // namespace

Column map_words(const Node& node, const Dictionary& words) {
  using Text = const std::string&;
  const auto index = [&] { return static_cast<int>(node.numbers.front()); };
  switch (node.text_op) {
    case TextOp::kSplit:
      return words_from(words, [&](Text word) { return piece(word, node.words.front(), index()); });
    case TextOp::kLower:
      return words_from(words, ascii_lower);
    case TextOp::kExtract:
      return extracted(words, node.words.front(), index());
    case TextOp::kContains:
      return numbers_from(words, [&](Text word) { return word.contains(node.words.front()) ? 1 : 0; });
    case TextOp::kMap:
      return mapped(node, words);
    case TextOp::kNumber:
      return numbers_from(words, [](Text word) { return parse_number(word).value_or(kMissing); });
    default:
      return numbers_from(words, [&](Text word) { return seconds_of(word, node.words); });
  }
}

int pattern_groups(const std::string& pattern, std::string& problem) {
  const RE2 regex(pattern, RE2::Quiet);
  problem = regex.error();
  return regex.NumberOfCapturingGroups();
}

}  // namespace foldboost::features
