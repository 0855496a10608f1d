#pragma once

#include <span>
#include <string>

#include "data/column.hpp"

namespace foldboost {

/// The words' positions, in the byte order of the words.
Rows word_order(std::span<const std::string> words);

}  // namespace foldboost
