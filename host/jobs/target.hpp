// From the target's values to an objective and numeric labels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jobs/options.hpp"

namespace foldboost {

struct Target {
  Names classes;               // As in Model.
  std::vector<double> labels;  // As in Targets.
  ParamList inferred;          // The parameters that follow from it, which go before the user's.
  Column column;               // What features read: 0 and 1 for two classes, and otherwise the values as given.
};

/// An InputError, with the row, for a missing or infinite label.
void check_labels(const Column& target, std::string_view source);

/// An InputError, with the row, unless every weight is finite and not negative.
void check_weights(const Column& weight, std::string_view source);

void check_times(const Column& time, std::string_view source);

/// Takes the objective from the user's parameters, or else from the values.
Target encode_target(const Column& target, const std::string& positive, const ParamList& params);

/// Target::column alone, which needs no objective.
Column target_for_features(const Column& target, const std::string& positive);

/// Whether a column has the target's values wherever it has any, on enough rows for that to be no accident.
bool is_copy_of(const Column& column, const Column& target);

}  // namespace foldboost
