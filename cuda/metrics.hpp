// The metrics of every scored set of a batch, after a round.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cuda/profile.hpp"
#include "train/trainer.hpp"

namespace foldboost::gpu {

/// Where one fit's state lies on the device. The addresses stay the same for as long as the trainer lives.
struct MetricPlaces {
  const Progress* progress = nullptr;  // A finished fit may be skipped: its values are not read.
  std::vector<const double*> scores;   // Of each set: raw scores, [output][row].
  double* values = nullptr;            // To be written: [scored set][metric].
};

class Metrics {
 public:
  /// Uploads what it needs of the plans, and takes all its memory. There is one MetricPlaces for each plan.
  Metrics(Context& context, std::span<const FitPlan> plans, std::span<const MetricPlaces> places);
  ~Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;

  /// Queues all the work, in launches whose number does not grow with the fits. A Graph can record it.
  /// `cost` is null unless profiling.
  void enqueue(Context& context, Cost* cost) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foldboost::gpu
