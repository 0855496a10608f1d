#include "data/words.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace foldboost {
namespace {

constexpr size_t kLongestNumber = 32;
constexpr size_t kGroupDigits = 3;

std::string_view without_plus(std::string_view word) {
  return word.size() > 1 && word[0] == '+' && word[1] != '-' ? word.substr(1) : word;
}

/// The length of the mark between groups of digits that the text starts with, or 0.
size_t group_mark_length(std::string_view text, char decimal) {
  for (const std::string_view mark : {decimal == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f"}) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 0;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

template <class T>
void append_chars(std::string& text, T value) {
  std::array<char, kLongestNumber> chars;
  text.append(chars.data(), std::to_chars(chars.data(), chars.data() + chars.size(), value).ptr);
}

}  // namespace

std::string ascii_lower(std::string_view word) {
  std::string result(word);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

bool is_missing_word(std::string_view word) {
  static constexpr std::array<std::string_view, 11> kWords = {"",     "na",   "nan",  "null", "?",  "n/a",
                                                              "#n/a", "none", "<na>", "-nan", "\\n"};
  word = trimmed(word);
  return word.size() <= 4 && std::ranges::contains(kWords, ascii_lower(word));
}

std::optional<bool> parse_boolean(std::string_view word) {
  if (word.size() != 4 && word.size() != 5) return std::nullopt;
  const std::string lower = ascii_lower(word);
  return lower == "true" || lower == "false" ? std::optional(lower == "true") : std::nullopt;
}

std::optional<double> parse_number(std::string_view word) {
  word = without_plus(trimmed(word));
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size() || std::isnan(value)) return std::nullopt;
  return value;
}

std::optional<int64_t> parse_integer(std::string_view word) {
  word = without_plus(trimmed(word));
  int64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || value == std::numeric_limits<int64_t>::min()) return std::nullopt;
  const std::string_view rest = word.substr(static_cast<size_t>(end - word.data()));
  const bool whole = rest.empty() || (rest[0] == '.' && rest.find_first_not_of('0', 1) == std::string_view::npos);
  return whole ? std::optional(value) : std::nullopt;
}

bool is_long_integer(std::string_view word) {
  return word.size() > std::numeric_limits<int64_t>::digits10 && std::ranges::all_of(word, is_digit) &&
         !parse_integer(word);
}

std::string plain_spelling(std::string_view word, char decimal) {
  constexpr std::string_view kMinusSign = "\u2212";
  std::string result;
  if (word.starts_with('-') || word.starts_with(kMinusSign)) {
    result += '-';
    word.remove_prefix(word.starts_with('-') ? 1 : kMinusSign.size());
  }
  word = without_plus(word);
  const std::string_view first = take_digits(word);
  result += first;
  while (const size_t mark = group_mark_length(word, decimal)) {
    word.remove_prefix(mark);
    const std::string_view group = take_digits(word);
    if (first.empty() || first.size() > kGroupDigits || first[0] == '0' || group.size() != kGroupDigits) return {};
    result += group;
  }
  if (word.starts_with(decimal)) {
    result += '.';
    word.remove_prefix(1);
  }
  return result += word;
}

void append_number(std::string& text, double value) {
  constexpr double kLeastWithExponent = 1e16;  // Below it, 100000 is not written as 1e+05.
  const bool whole = std::abs(value) < kLeastWithExponent && value == std::trunc(value);
  whole ? append_chars(text, static_cast<int64_t>(value)) : append_chars(text, value);
}

void append_number(std::string& text, int64_t value) { append_chars(text, value); }

}  // namespace foldboost
