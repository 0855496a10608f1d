// The one table of parameters, behind parsing, help and the docs.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "train/params.hpp"

namespace foldboost {

/// How one parameter's text becomes part of a Params, and back.
struct ParamField {
  std::string values;                                   // What is accepted, in words.
  std::function<bool(Params&, std::string_view)> read;  // False if the text is not accepted.
  std::function<std::string(const Params&)> write;      // As JSON.
};

struct ParamRow {
  std::string name;
  std::string aliases;  // Separated by spaces.
  ParamField field;
  std::string help;
  bool shapes_model = true;
  std::string default_note;  // For a default that depends on the objective.
};

std::span<const ParamRow> param_table();

/// An option of LightGBM's that we lack. It is refused unless it is set to `harmless`, its default there.
struct LackedParam {
  std::string_view names;  // The main name and its aliases, separated by spaces.
  std::string_view harmless;
};

std::span<const LackedParam> lacked_params();

/// Options that steer only LightGBM's internals, separated by spaces.
std::string_view inert_param_names();

}  // namespace foldboost
