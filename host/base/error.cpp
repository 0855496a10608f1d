#include "base/error.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace foldboost {
namespace {

constexpr size_t kLongestCompared = 256;

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

/// Swapping two neighbours counts as one edit, as it is the commonest slip.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, size_t{0});
  std::vector<size_t> above;
  for (size_t i = 0; i < a.size(); ++i) {
    const std::vector<size_t> two_above = std::exchange(above, row);
    ++row[0];
    for (size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({above[j] + (same_letter(a[i], b[j]) ? 0 : 1), row[j] + 1, above[j + 1] + 1});
      const bool swapped = i > 0 && j > 0 && same_letter(a[i], b[j - 1]) && same_letter(a[i - 1], b[j]);
      if (swapped) row[j + 1] = std::min(row[j + 1], two_above[j - 1] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view name, std::span<const std::string> known) {
  name = name.substr(0, kLongestCompared);
  size_t least = std::max<size_t>(2, name.size() / 2) + 1;
  const std::string* nearest = nullptr;
  for (const std::string& candidate : known) {
    const size_t distance = edit_distance(name, std::string_view(candidate).substr(0, kLongestCompared));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? fmt::format("; did you mean '{}'?", *nearest) : "";
}

}  // namespace foldboost
