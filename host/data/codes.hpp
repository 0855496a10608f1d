// Words whose spelling says more than their value.
#pragma once

#include <algorithm>
#include <string_view>

#include "data/words.hpp"

namespace foldboost {

/// Digits with a leading zero, such as 007.
inline bool is_padded(std::string_view word) {
  return word.size() > 1 && word[0] == '0' && std::ranges::all_of(word, is_digit);
}

/// `Unnamed: 0` and the like: what pandas calls a column that had no name, which is mostly an index that it saved.
inline bool is_placeholder_name(std::string_view name) {
  constexpr std::string_view kStart = "Unnamed: ";
  return name.size() > kStart.size() && name.starts_with(kStart) && is_digit(name[kStart.size()]);
}

}  // namespace foldboost
