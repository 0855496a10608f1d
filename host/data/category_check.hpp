#pragma once

#include "data/column.hpp"

namespace foldboost {

/// Trees hold a category as a double, so this refuses a host column with two integers that round to the same one.
void check_categories_differ(const Column& column);

}  // namespace foldboost
