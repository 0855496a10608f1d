// What a command shows: notes and progress on stderr, and results on stdout.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "jobs/context.hpp"
#include "jobs/run.hpp"

namespace foldboost::cli {

void print_note(const std::string& message);

/// Names the device, and shows the context's notes from now on.
void announce(Context& context);

/// Shows a context's progress while it lives: on a terminal as a bar, and in a log as a line now and then.
class ProgressBar {
 public:
  explicit ProgressBar(Context& context);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

 private:
  using Clock = std::chrono::steady_clock;

  void show(const JobProgress& progress);
  std::string time_left(double fraction) const;

  Context& context_;
  bool on_terminal_;
  Clock::time_point start_ = Clock::now();
  std::optional<Clock::time_point> last_shown_;
};

/// A line for each fold, and then the mean and the pooled score.
void print_scores(const Run& run);

}  // namespace foldboost::cli
