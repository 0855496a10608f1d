// Text functions, which run on the host, once for each distinct word.
#pragma once

#include "features/language/graph.hpp"

namespace foldboost::features {

/// A kText node's result for each word.
Column map_words(const Node& node, const Dictionary& words);

/// How many groups a regular expression has. Sets `problem` if it is not valid.
int pattern_groups(const std::string& pattern, std::string& problem);

}  // namespace foldboost::features
