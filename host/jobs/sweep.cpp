#include "jobs/sweep.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>

#include "base/error.hpp"
#include "base/out_of_device_memory.hpp"
#include "jobs/outputs.hpp"

namespace foldboost {
namespace {

constexpr int kRoundsPerStep = 10;
constexpr int kFirstCheckpoint = 20;  // The others double it, so that a long trial costs the driver little.
constexpr size_t kMostBinnings = 4;

// A wider batch keeps the device busier, but its trials are chosen and pruned without each other's results.
constexpr size_t kFitsPerThread = 4;
constexpr size_t kFitsPerGpu = 64;

bool is_checkpoint(int round) {
  return round % kFirstCheckpoint == 0 && std::has_single_bit(static_cast<unsigned>(round / kFirstCheckpoint));
}

size_t less(size_t from, size_t taken) { return from - std::min(from, taken); }

TrialNews failed(int trial, std::string error) { return {.trial = trial, .ended = true, .error = std::move(error)}; }

}  // namespace

Sweep::Sweep(Context& context, Task task, const JobOptions& options, const SweepLimits& limits)
    : device_(context.device()),
      params_(task.inferred),
      base_(task_params(task, options.params)),
      seeds_(options.seeds) {
  params_.append_range(options.params);

  const size_t fits = task.folds.size() * seeds_;
  const FitShape shape{task.targets.labels.size(), task.categorical.size(), base_.loss.num_class,
                       std::max(limits.most_leaves, base_.tree.num_leaves)};
  const size_t busy = on_host() ? kFitsPerThread * thread_count() : kFitsPerGpu;
  const auto asked = static_cast<size_t>(std::max(limits.trials_at_once, 0));
  fitting_ = std::max({context.backend().fits_at_once(shape) / fits, asked, size_t{1}});
  width_ = asked > 0 ? asked : std::min((busy + fits - 1) / fits, fitting_);

  folds_ = prepare_folds(context, task, 0, task.folds.size(), base_.bins, &requests_);
  Binning& first = binnings_.emplace_back(Binning{base_.bins});
  for (PreparedFold& fold : folds_) {
    first.folds.push_back(std::move(fold.data));
    fold.state.reset();
    fold.test = {};
  }
}

size_t Sweep::room() const {
  if (std::ranges::any_of(waiting_, &Trial::alone)) return 0;
  size_t training = waiting_.size();
  size_t held = waiting_.size();
  for (const Group& group : groups_) {
    if (group.trials.front().alone) return 0;
    training += std::ranges::count(group.trials, false, &Trial::ended);
    held += group.trials.size();
  }
  // On a GPU each batch costs its own launches, so a new one waits until it can be large.
  const size_t places = std::min(less(width_, training), less(fitting_, held));
  return on_host() || 2 * places >= width_ ? places : 0;
}

void Sweep::add(int trial, const ParamList& params) {
  ParamList list = params_;
  list.append_range(params);
  try {
    Params parsed = parse_params(list);
    if (parsed.metrics.empty() || parsed.metrics.front() != base_.metrics.front()) {
      throw InputError("every trial must be scored by {}", metric_name(base_.metrics.front()));
    }
    waiting_.push_back({trial, std::move(parsed)});
  } catch (const InputError& error) {
    news_.push_back(failed(trial, error.what()));
  }
}

void Sweep::drop(int trial) {
  std::erase_if(waiting_, [&](const Trial& each) { return each.number == trial; });
  for (Group& group : groups_) {
    const size_t place = std::ranges::find(group.trials, trial, &Trial::number) - group.trials.begin();
    if (place == group.trials.size()) continue;
    group.trials[place].ended = true;
    for (size_t i = 0; i < fits_per_trial(); ++i) group.batch->stop(place * fits_per_trial() + i);
  }
  groups_.remove_if([](const Group& group) { return std::ranges::all_of(group.trials, &Trial::ended); });
}

std::vector<TrialNews> Sweep::advance(double seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (news_.empty() && !(waiting_.empty() && groups_.empty())) {
    start_waiting();
    train_step();
    for (Group& group : groups_) group.failure ? recover(group) : report(group);
    groups_.remove_if([](const Group& group) { return std::ranges::all_of(group.trials, &Trial::ended); });
    if (std::chrono::steady_clock::now() >= deadline) break;
  }
  return std::exchange(news_, {});
}

/// Catches what a trial's parameters can cause. Any other fault is the worker's, and no reason to fail a trial.
template <class Work>
void Sweep::attempt(Group& group, const Work& work) {
  try {
    if (!group.failure) work();
  } catch (const InputError& error) {
    group.failure = error.what();
  } catch (const OutOfDeviceMemory& error) {
    group.failure = error.what();
    group.out_of_memory = true;
  } catch (const std::bad_alloc&) {
    group.failure = "out of memory";
    group.out_of_memory = true;
  }
}

const Sweep::Binning& Sweep::binning(const BinSettings& settings) {
  const auto found = std::ranges::find(binnings_, settings, &Binning::settings);
  if (found != binnings_.end()) {
    binnings_.splice(binnings_.begin(), binnings_, found);
  } else {
    while (binnings_.size() >= std::min(kMostBinnings, fitting_)) binnings_.pop_back();
    for (BinRequest& request : requests_) request.settings = settings;
    binnings_.push_front({settings, device_.backend->bin(requests_)});
  }
  return binnings_.front();
}

void Sweep::start_waiting() {
  if (waiting_.empty() || (waiting_.front().alone && !groups_.empty())) return;
  Group& group = groups_.emplace_back();
  const auto end = waiting_.front().alone ? waiting_.begin() + 1 : waiting_.end();
  group.trials.assign(waiting_.begin(), end);
  waiting_.erase(waiting_.begin(), end);

  attempt(group, [&] {
    std::vector<Fit> fits;
    for (const Trial& trial : group.trials) {
      const Binning& bins = binning(trial.params.bins);
      for (size_t k = 0; k < folds_.size(); ++k) {
        for (Fit& fit : make_fits(folds_[k], trial.params, seeds_)) {
          fit.data = bins.folds[k];
          fits.push_back(std::move(fit));
        }
      }
    }
    group.batch = std::make_unique<Batch>(*device_.backend, std::move(fits));
  });
}

void Sweep::train_step() {
  const auto step = [](Group& group) {
    attempt(group, [&] { group.batch->advance(kRoundsPerStep); });
    group.rounds += kRoundsPerStep;
  };
  if (on_host()) {  // All batches' fits share the threads. A GPU's back end serves one thread.
    parallel_for(groups_.size(), [&](size_t i) { step(*std::next(groups_.begin(), static_cast<ptrdiff_t>(i))); });
  } else {
    std::ranges::for_each(groups_, step);
  }
}

void Sweep::report(Group& group) {
  for (size_t place = 0; place < group.trials.size(); ++place) {
    Trial& trial = group.trials[place];
    if (trial.ended) continue;
    const auto fits = group.batch->status().subspan(place * fits_per_trial(), fits_per_trial());
    trial.ended = std::ranges::all_of(fits, &FitStatus::finished);
    if (trial.ended) {
      news_.push_back(conclude(group, place));
    } else if (is_checkpoint(group.rounds)) {
      news_.push_back({trial.number, group.rounds, running_mean(group, place)});
    }
  }
}

void Sweep::recover(Group& group) {
  const bool was_alone = group.trials.front().alone;
  if (group.out_of_memory && !was_alone) fitting_ = width_ = (width_ + 1) / 2;
  for (Trial& trial : group.trials) {
    if (std::exchange(trial.ended, true)) continue;
    if (was_alone) {
      news_.push_back(failed(trial.number, group.failure.value_or("")));
    } else {
      waiting_.push_front({trial.number, trial.params, true});
    }
  }
}

TrialNews Sweep::conclude(Group& group, size_t place) {
  const Trial& trial = group.trials[place];
  TrialNews news{.trial = trial.number, .ended = true, .fold_scores = std::vector<double>(folds_.size())};
  std::vector<FitResult> results;
  for (size_t i = 0; i < fits_per_trial(); ++i) {
    results.push_back(group.batch->take_result(place * fits_per_trial() + i));
    news.round = std::max(news.round, static_cast<int>(results.back().forest.rounds()));
  }
  parallel_for(folds_.size(), [&](size_t k) {
    news.fold_scores[k] = score_fold(folds_[k], trial.params, std::span(results).subspan(k * seeds_, seeds_)).score;
  });
  news.score = variation_of(news.fold_scores).mean;
  return std::isfinite(news.score) ? news : failed(trial.number, "its score is not a finite number");
}

double Sweep::running_mean(const Group& group, size_t place) const {
  const size_t watched = group.trials[place].params.metrics.size();  // The first metric of set 1.
  std::vector<double> scores;
  for (const FitStatus& fit : group.batch->status().subspan(place * fits_per_trial(), fits_per_trial())) {
    const std::vector<double>& curve = fit.curves[watched];
    scores.push_back(fit.finished ? curve[fit.best_round - 1] : curve.back());
  }
  return variation_of(scores).mean;
}

}  // namespace foldboost
