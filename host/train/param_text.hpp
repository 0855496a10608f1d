// Parameter values as people and programs write them: JSON, Python's repr, or LightGBM's bare lists.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace foldboost {

/// The pieces of a list, without brackets, quotes or spaces.
std::vector<std::string> list_items(std::string_view text);

/// One word in lower case, without quotes or spaces around it.
std::string bare_word(std::string_view text);

std::optional<double> to_number(std::string_view text);
std::optional<int64_t> to_whole_number(std::string_view text);
std::optional<bool> to_bool(std::string_view text);

}  // namespace foldboost
