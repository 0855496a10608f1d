#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "features/features.hpp"
#include "train/backend.hpp"

namespace foldboost {

/// Where trees are trained and features are built.
struct Device {
  std::shared_ptr<Backend> backend;
  std::shared_ptr<features::Compute> compute;
};

/// "auto" takes the first usable GPU, or else the CPU. "cuda" or "cuda:N" without that GPU is an InputError.
Device open_device(std::string_view name);

/// The N of each cuda:N that can be opened.
std::vector<int> usable_gpus();

/// For people: what was built in, which GPUs are usable, and if none, why.
std::string describe_devices();

}  // namespace foldboost
