#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/settings.hpp"

namespace foldboost {

/// Everything that steers one fit.
struct Params {
  LossSettings loss;
  BinSettings bins;
  TreeSettings tree;
  SamplingSettings sampling;
  StopSettings stop;
  std::vector<Metric> metrics;  // The first one decides early stopping.
  bool boost_from_average = true;
  bool is_unbalance = false;
  double scale_pos_weight = 1;
  bool balance_classes = false;                           // class_weight=balanced
  std::vector<double> class_weights;                      // For each class; or empty.
  std::vector<int> monotone_constraints;                  // -1, 0 or 1 for each input; or empty.
  std::vector<std::vector<int>> interaction_constraints;  // Groups of inputs that may share a branch; or empty.

  // These change no result, and are no part of a model.
  std::string device = "auto";
  int num_threads = 0;
  int verbosity = 1;
};

/// Names and values as the user gave them. A list is written with commas, with or without brackets.
using ParamList = std::vector<std::pair<std::string, std::string>>;

/// The main name for a name or an alias. An unknown one is an InputError.
std::string canonical_param(std::string_view name);

/// Checks the values and fills in the defaults that depend on the objective. Of two values for one parameter, the
/// later wins: a job puts what it inferred (objective, num_class) first, and the user's list after.
Params parse_params(const ParamList& given);

/// Every parameter that can change a model, under its main name, with its value as JSON text. parse_params reads it.
ParamList describe_params(const Params& params);

/// One row of the table behind parsing, help and the docs.
struct ParamInfo {
  std::string name;
  std::vector<std::string> aliases;
  std::string values;  // What is accepted, in words.
  std::string default_value;
  std::string help;
};

std::vector<ParamInfo> param_infos();

/// LightGBM's options that steer only its internals, which are accepted and change nothing.
std::span<const std::string> inert_params();

/// LightGBM's options that are refused by name.
std::span<const std::string> unsupported_params();

/// The objective for a name or an alias. An unknown one is an InputError.
Objective parse_objective(std::string_view name);

std::string objective_name(Objective objective);
std::string metric_name(Metric metric);

}  // namespace foldboost
