// Commands that need Python's libraries. The executable parses their options and reads their files, and then becomes
// the Python beside it, or else the one on the PATH, in which foldboost/_handoff.py calls main() of the named module.
#pragma once

#include <span>
#include <string>

#include "jobs/options.hpp"

namespace foldboost::cli {

/// Calls foldboost.MODULE.main(words).
[[noreturn]] void hand_to_python(const std::string& module, std::span<const std::string> words);

/// Calls foldboost.MODULE.main(words, job). The tables go as Arrow IPC, in files that have no name and so cannot be
/// left behind.
[[noreturn]] void hand_to_python(const std::string& module, std::span<const std::string> words,
                                 const JobOptions& options, const JobTables& tables);

}  // namespace foldboost::cli
