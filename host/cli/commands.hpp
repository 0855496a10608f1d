#pragma once

#include <vector>

#include "cli/arguments.hpp"

namespace foldboost::cli {

std::vector<Command> commands();

}  // namespace foldboost::cli
