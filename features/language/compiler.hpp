#pragma once

#include "features/language/graph.hpp"

namespace foldboost::features {

inline constexpr size_t kLongestProgram = size_t{1} << 20;

/// Fills in the nodes, definitions and outputs of a graph that has its text, roles and schema.
void compile(Graph& graph, std::string_view source);

}  // namespace foldboost::features
