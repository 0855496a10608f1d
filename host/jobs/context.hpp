// Where a job runs, and how it talks to its caller.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/parallel.hpp"
#include "jobs/device.hpp"

namespace foldboost {

struct JobProgress {
  std::string stage;      // "features", "bin", "train" or "predict".
  double fraction = 0;    // Of all the job's rounds. Folds that stop early make it jump.
  size_t first_fold = 0;  // The folds in hand, from 0.
  size_t end_fold = 0;
  size_t folds = 0;
  int round = 0;
  std::string metric;
  std::optional<double> score;  // The mean of the latest scores of the folds begun so far.
};

/// Seconds by stage, in order of first use.
using Timings = std::vector<std::pair<std::string, double>>;

/// Make it, use it and destroy it on one thread, which is also the one that the callbacks are called on.
class Context {
 public:
  /// Reads `device`, `num_threads` and `verbosity`, and checks every name in the list.
  explicit Context(const ParamList& params);

  /// On a device that is open already.
  Context(const ParamList& params, Device device);

  const Device& device() const { return device_; }
  Backend& backend() const { return *device_.backend; }
  const std::shared_ptr<features::Compute>& compute() const { return device_.compute; }
  int verbosity() const { return settings_.verbosity; }

  /// Is told of what was decided for the user.
  std::function<void(const std::string&)> note = [](const std::string& /*message*/) {};

  /// Is called between stages, and several times a second in training. It may throw, to end the job.
  std::function<void(const JobProgress&)> progress = [](const JobProgress& /*state*/) {};

  /// Adds the time since the last lap, or since the context was made, to a stage.
  void lap(const std::string& stage);
  const Timings& seconds() const { return seconds_; }

 private:
  std::chrono::steady_clock::time_point last_lap_ = std::chrono::steady_clock::now();
  Timings seconds_;
  Params settings_;
  ThreadScope threads_;
  Device device_;
};

}  // namespace foldboost
