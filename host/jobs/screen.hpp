// Finds the inputs that will not hold up in later data, with one tiny model for each input and question.
#pragma once

#include <string>

#include "jobs/context.hpp"
#include "jobs/options.hpp"

namespace foldboost {

inline constexpr double kUsualMostDrift = 0.7;
inline constexpr std::string_view kScreenedColumn = "feature";
inline constexpr std::string_view kVerdictColumn = "drop";

struct Screening {
  /// A row for each input, the worst first. With a time: first_block, the score where the input's model was trained,
  /// and last_block. With test rows: drift, the AUC of telling them from training rows. `drop` has the reason, if any.
  Table table;
  Names drop;
  std::string metric;
  double chance = kMissing;  // The last block's score for a constant prediction.
};

/// Time cuts the rows into options.folds.folds + 1 blocks. Parameters override those of the tiny models.
Screening screen(Context& context, JobTables tables, JobOptions options, double most_drift = kUsualMostDrift);

}  // namespace foldboost
