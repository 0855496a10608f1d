#pragma once

#include <vector>

#include "tests/reference/cases.hpp"

namespace foldboost {

/// The back end under test.
std::unique_ptr<Backend> make_backend();

/// How many random cases this back end has time for.
uint64_t random_case_count();

/// Trains the cases as one batch, and expects of each what the naive trainer gives for it alone.
std::vector<FitResult> expect_as_naive(const std::vector<reference::Case>& cases);

}  // namespace foldboost
