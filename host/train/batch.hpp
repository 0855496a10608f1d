// The boosting loop over a batch of fits. Folds, seeds and trials are fits; one model is a batch of one.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "train/backend.hpp"

namespace foldboost {

/// What is known about the rows of one set, in the set's order.
struct Targets {
  std::vector<double> labels;       // 0 or 1 for binary; the class's index for multiclass.
  std::vector<double> weights;      // Or empty.
  std::vector<double> init_scores;  // [row][output], or empty. They are no part of the forest.
};

struct Fit {
  std::shared_ptr<const BinnedData> data;
  std::vector<Targets> targets;  // One for each of the data's sets.
  Params params;
  bool score_training = false;  // Whether to compute the metrics on set 0 as well.
  int first_round = 0;          // Rounds that an earlier model had, so that continued training draws new samples.
};

/// A fit so far. Early stopping watches the first metric on set 1.
struct FitStatus {
  Forest forest;                            // Every round trained.
  std::vector<std::vector<double>> curves;  // [set * metrics + metric][round]; empty for a set that is not scored.
  int best_round = 0;                       // Counted from 1. Without early stopping, the last round.
  bool finished = false;
};

struct FitResult {
  Forest forest;  // Cut to the best round.
  std::vector<std::vector<double>> curves;
  std::vector<double> valid_scores;  // Raw scores of set 1 at the best round, [row][output]; or empty.
};

class Batch {
 public:
  /// Checks labels, weights and parameters against each other, and throws InputError.
  Batch(Backend& backend, std::vector<Fit> fits);
  ~Batch();
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  std::span<const FitStatus> status() const;
  bool finished() const;

  /// Trains each unfinished fit for that many more rounds, or until it finishes.
  void advance(int rounds);

  /// Trains to the end, calling `report` several times a second. It may call stop(), or throw.
  void run(const std::function<void()>& report);

  /// Finishes a fit now, as when a trial is pruned.
  void stop(size_t fit);

  /// A set's current raw scores, [row][output].
  std::vector<double> scores(size_t fit, size_t set);

  /// The next round's gradients and hessians for Objective::kCustom, [row][output], weights already applied.
  void set_gradients(size_t fit, std::span<const float> gradients, std::span<const float> hessians);

  /// Moves the forest and curves out of a finished fit.
  FitResult take_result(size_t fit);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A metric of predictions after the link, [row][output], such as those pooled over folds.
double evaluate(Metric metric, const LossSettings& loss, std::span<const double> predictions, const Targets& targets);

bool higher_is_better(Metric metric);

}  // namespace foldboost
