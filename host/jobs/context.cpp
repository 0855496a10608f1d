#include "jobs/context.hpp"

#include <algorithm>

namespace foldboost {
namespace {

/// The other parameters cannot be checked until the target is known.
Params run_settings(const ParamList& params) {
  ParamList chosen;
  for (const auto& param : params) {
    const std::string name = canonical_param(param.first);
    if (name == "device" || name == "num_threads" || name == "verbosity") chosen.push_back(param);
  }
  return parse_params(chosen);
}

}  // namespace

Context::Context(const ParamList& params) : Context(params, {}) { device_ = open_device(settings_.device); }

Context::Context(const ParamList& params, Device device)
    : settings_(run_settings(params)), threads_(settings_.num_threads), device_(std::move(device)) {}

void Context::lap(const std::string& stage) {
  const auto now = std::chrono::steady_clock::now();
  auto entry = std::ranges::find(seconds_, stage, &Timings::value_type::first);
  if (entry == seconds_.end()) entry = seconds_.emplace(entry, stage, 0);
  entry->second += std::chrono::duration<double>(now - std::exchange(last_lap_, now)).count();
}

}  // namespace foldboost
