// One worker's part in a sweep: it keeps a task's features and bins on its device, and trains the trials that it is
// given. Which trials to try and which to prune is Optuna's business (host/python/foldboost/sweeps).
//
// A trial is a fit for each fold and seed. The trials that are waiting start together, as one batch. A batch takes no
// new fits, so the places that its trials leave go to another batch, which runs beside it.
#pragma once

#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jobs/task.hpp"

namespace foldboost {

struct SweepLimits {
  int trials_at_once = 0;  // 0 leaves it to the device and its memory.
  int most_leaves = 0;     // The largest num_leaves of any trial, if that is searched.
};

/// A trial has reached a checkpoint, where it may be pruned; or has ended, with fold scores or with an error.
struct TrialNews {
  int trial = 0;
  int round = 0;
  double score = kMissing;  // The mean over the folds. At the end it is cross_validate()'s, to the last bit.
  bool ended = false;
  std::vector<double> fold_scores;
  std::string error;
};

/// For one thread at a time. After an exception it is good only for destroying.
class Sweep {
 public:
  /// Builds every fold's features and bins. The context need not outlive this call.
  Sweep(Context& context, Task task, const JobOptions& options, const SweepLimits& limits = {});

  /// How many more trials it would start now.
  size_t room() const;

  /// Queues a trial, whose parameters go after the job's. If they are faulty, that is its news.
  void add(int trial, const ParamList& params);

  /// Ends a trial without news, as when it is pruned.
  void drop(int trial);

  /// Trains until there is news or no trial is left, or for about that long. The news depends on the calls made, and
  /// never on the clock.
  std::vector<TrialNews> advance(double seconds);

 private:
  struct Trial {
    int number = 0;
    Params params;
    bool alone = false;  // It was in a batch that failed, and now runs with no other, to find which was the cause.
    bool ended = false;
  };

  /// Trials that started together.
  struct Group {
    std::vector<Trial> trials;
    std::unique_ptr<Batch> batch;
    int rounds = 0;
    std::optional<std::string> failure;
    bool out_of_memory = false;
  };

  struct Binning {
    BinSettings settings;
    std::vector<std::shared_ptr<const BinnedData>> folds;
  };

  template <class Work>
  static void attempt(Group& group, const Work& work);

  size_t fits_per_trial() const { return folds_.size() * seeds_; }
  bool on_host() const { return device_.backend->device() == kHost; }
  const Binning& binning(const BinSettings& settings);
  void start_waiting();
  void train_step();
  void report(Group& group);
  void recover(Group& group);
  TrialNews conclude(Group& group, size_t place);
  double running_mean(const Group& group, size_t place) const;

  Device device_;
  ParamList params_;
  Params base_;
  int seeds_;
  size_t fitting_;  // Trials that memory holds. One that has ended keeps its share until its batch ends.
  size_t width_;    // Trials that train at once.

  std::vector<PreparedFold> folds_;   // Without their bins.
  std::vector<BinRequest> requests_;  // Each fold's columns and features, for other binning parameters.
  std::list<Binning> binnings_;       // The last used first.

  std::deque<Trial> waiting_;
  std::list<Group> groups_;
  std::vector<TrialNews> news_;
};

}  // namespace foldboost
