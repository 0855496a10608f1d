// What a single word means.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace foldboost {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline std::string_view trimmed(std::string_view word) {
  while (!word.empty() && (word.front() == ' ' || word.front() == '\t')) word.remove_prefix(1);
  while (!word.empty() && (word.back() == ' ' || word.back() == '\t')) word.remove_suffix(1);
  return word;
}

/// With A to Z in lower case.
std::string ascii_lower(std::string_view word);

/// Whether the word stands for a missing number: NA, N/A, NaN, null, None, ? and the like, in any case.
bool is_missing_word(std::string_view word);

/// True or false, in any case.
std::optional<bool> parse_boolean(std::string_view word);

/// A number with a decimal point and perhaps a sign, an exponent or padding; or an infinity. NaN is not one.
std::optional<double> parse_number(std::string_view word);

/// A whole number that fits 64 bits, which may end in .0
std::optional<int64_t> parse_integer(std::string_view word);

/// Whether the word is all digits and too many for 64 bits. A double would merge it with its neighbours.
bool is_long_integer(std::string_view word);

/// "1.234,5" or "1 234,5" as "1234.5", for the decimal mark given. Empty if digits are grouped other than in threes.
std::string plain_spelling(std::string_view word, char decimal);

/// Appends the shortest text that reads back as the same number.
void append_number(std::string& text, double value);
void append_number(std::string& text, int64_t value);

}  // namespace foldboost
