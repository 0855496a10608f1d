#include "train/param_text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace foldboost {
namespace {

template <class T>
std::optional<T> parse(std::string_view text) {
  const std::string word = bare_word(text);
  const char* end = word.data() + word.size();
  T value{};
  const auto [stop, error] = std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

}  // namespace

std::vector<std::string> list_items(std::string_view text) {
  constexpr std::string_view kBetween = " \t\n,[](){}\"'";
  std::vector<std::string> items;
  for (size_t begin = text.find_first_not_of(kBetween); begin != std::string_view::npos;) {
    const size_t end = text.find_first_of(kBetween, begin);
    items.push_back(bare_word(text.substr(begin, end - begin)));
    begin = text.find_first_not_of(kBetween, end);
  }
  return items;
}

std::string bare_word(std::string_view text) {
  constexpr std::string_view kAround = " \t\n\"'";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kAround)));
  std::string word(text.substr(0, text.find_last_not_of(kAround) + 1));
  for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return word;
}

std::optional<double> to_number(std::string_view text) {
  const auto number = parse<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<int64_t> to_whole_number(std::string_view text) {
  if (const auto whole = parse<int64_t>(text)) return whole;
  const auto number = to_number(text);  // Search libraries hand out 31.0.
  if (number && *number == std::floor(*number) && std::abs(*number) < 1e18) return static_cast<int64_t>(*number);
  return std::nullopt;
}

std::optional<bool> to_bool(std::string_view text) {
  const std::string word = bare_word(text);
  if (word == "true" || word == "1" || word == "+") return true;
  if (word == "false" || word == "0" || word == "-") return false;
  return std::nullopt;
}

}  // namespace foldboost
