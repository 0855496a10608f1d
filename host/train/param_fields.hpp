// The kinds of value that a parameter can take.
#pragma once

#include <fmt/format.h>

#include <limits>

#include "train/param_table.hpp"
#include "train/param_text.hpp"

namespace foldboost {

/// Accepted numbers: from `low`, or if `open` from just above it, to `high`.
struct Range {
  double low = 0;
  double high = kInfinity;
  bool open = false;

  bool holds(double value) const { return (open ? value > low : value >= low) && value <= high; }
  std::string words() const {
    if (low == -kInfinity) return "";
    return fmt::format(" {} {}", open ? "above" : "from", low) + (high == kInfinity ? "" : fmt::format(" to {}", high));
  }
};

/// A number or a flag. `at` gives its place in a Params, constant or not.
template <class At>
ParamField plain_field(At at, Range range = {}) {
  using T = std::remove_reference_t<std::invoke_result_t<At, Params&>>;
  const auto write = [at](const Params& params) { return fmt::format("{}", at(params)); };
  const auto read = [at, range](Params& params, std::string_view text) {
    if constexpr (std::is_same_v<T, bool>) {
      const auto value = to_bool(text);
      return value && (at(params) = *value, true);
    } else if constexpr (std::is_integral_v<T>) {
      const auto value = to_whole_number(text);
      return value && std::in_range<T>(*value) && range.holds(static_cast<double>(*value)) &&
             (at(params) = static_cast<T>(*value), true);
    } else {
      const auto value = to_number(text);
      return value && range.holds(*value) && (at(params) = *value, true);
    }
  };
  if (std::is_same_v<T, bool>) return {"true or false", read, write};
  return {(std::is_integral_v<T> ? "a whole number" : "a number") + range.words(), read, write};
}

ParamField objective_field();
ParamField metric_field();
ParamField boosting_field();
ParamField sample_strategy_field();
ParamField class_weight_field();
ParamField eval_at_field();
ParamField monotone_field();
ParamField interaction_field();
ParamField device_field();

}  // namespace foldboost
