#pragma once

#include <memory>

#include "train/backend.hpp"

namespace foldboost {

/// The CPU back end. It takes its threads from the caller's ThreadScope.
std::unique_ptr<Backend> make_cpu_backend();

}  // namespace foldboost
