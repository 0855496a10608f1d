// A run keeps a small sample of its raw rows, so that a report can show SHAP values with no need of the data.
#pragma once

#include <vector>

#include "jobs/run.hpp"

namespace foldboost {

/// Evenly spaced rows from the `count` that start at `first`.
Rows sample_rows(size_t first, size_t count);

/// One fold's share of the sample. Both tables have a column for each model input, in order.
struct Explanation {
  Table values;
  Table contributions;  // As predict() gives them, without the id.
};

/// Each sampled row is explained by the fold that scored it.
std::vector<Explanation> explain_sample(Context& context, const Run& run);

}  // namespace foldboost
