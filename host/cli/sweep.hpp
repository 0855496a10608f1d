#pragma once

#include "cli/arguments.hpp"

namespace foldboost::cli {

Command sweep_command();

}  // namespace foldboost::cli
