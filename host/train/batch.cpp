#include "train/batch.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/vectors.hpp"
#include "train/assemble.hpp"
#include "train/metrics.hpp"
#include "train/plan.hpp"

namespace foldboost {
namespace {

constexpr double kSecondsPerReport = 0.25;
constexpr double kFastestStepGrowth = 8;
constexpr double kMostRoundsPerStep = 4096;

void record(const FitPlan& plan, const FitNews& news, FitStatus& status) {
  for (const GrownTree& grown : news.trees) status.forest.trees.push_back(assemble_tree(plan, grown));
  const size_t metrics = plan.params.metrics.size();
  for (auto value = news.metrics.begin(); value != news.metrics.end();) {
    for (size_t curve = 0; curve < status.curves.size(); ++curve) {
      if (plan.sets[curve / metrics].scored) status.curves[curve].push_back(*value++);
    }
  }
  status.best_round = news.progress.best_round;
  status.finished = status.finished || news.progress.finished;
}

}  // namespace

struct Batch::State {
  std::vector<FitPlan> plans;
  std::vector<FitStatus> status;
  std::unique_ptr<Trainer> trainer;
};

Batch::Batch(Backend& backend, std::vector<Fit> fits) : state_(std::make_unique<State>()) {
  state_->plans.resize(fits.size());
  state_->status.resize(fits.size());
  parallel_for(fits.size(), [&](size_t i) {
    const FitPlan& plan = state_->plans[i] = plan_fit(std::move(fits[i]));
    state_->status[i].forest = empty_forest(plan);
    state_->status[i].curves.resize(plan.sets.size() * plan.params.metrics.size());
  });
  state_->trainer = backend.start(state_->plans);
}

Batch::~Batch() = default;

std::span<const FitStatus> Batch::status() const { return state_->status; }

bool Batch::finished() const { return std::ranges::all_of(state_->status, &FitStatus::finished); }

void Batch::advance(int rounds) {
  if (finished()) return;
  const std::vector<FitNews> news = state_->trainer->advance(rounds);
  parallel_for(news.size(), [&](size_t i) { record(state_->plans[i], news[i], state_->status[i]); });
}

void Batch::run(const std::function<void()>& report) {
  for (int rounds = 1; !finished();) {
    const auto start = std::chrono::steady_clock::now();
    advance(rounds);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    const double growth = std::min(kSecondsPerReport / taken.count(), kFastestStepGrowth);
    rounds = static_cast<int>(std::clamp(rounds * growth, 1.0, kMostRoundsPerStep));
    if (report) report();
  }
}

void Batch::stop(size_t fit) {
  state_->status.at(fit).finished = true;
  state_->trainer->stop(fit);
}

std::vector<double> Batch::scores(size_t fit, size_t set) { return state_->trainer->scores(fit, set); }

void Batch::set_gradients(size_t fit, std::span<const float> gradients, std::span<const float> hessians) {
  const FitPlan& plan = state_->plans.at(fit);
  const size_t wanted = plan.sets[0].labels.size() * plan.base_scores.size();
  for (const auto values : {gradients, hessians}) {
    if (values.size() != wanted) {
      throw InputError("the objective must give {} gradients and as many hessians, not {}", wanted, values.size());
    }
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
      throw InputError("the objective gave a gradient or a hessian that is missing or infinite");
    }
  }
  state_->trainer->set_gradients(fit, gradients, hessians);
}

FitResult Batch::take_result(size_t fit) {
  const FitPlan& plan = state_->plans.at(fit);
  FitStatus& status = state_->status[fit];
  FitResult result{std::move(status.forest), std::move(status.curves)};
  result.forest.trees.resize(status.best_round * result.forest.outputs());
  if (plan.sets.size() > 1) {
    const bool kept = plan.params.stop.early_stopping_round > 0 && status.best_round > 0;
    result.valid_scores = kept ? state_->trainer->best_scores(fit) : scores(fit, 1);
  }
  return result;
}

double evaluate(Metric metric, const LossSettings& loss, std::span<const double> predictions, const Targets& targets) {
  const SetPlan set =
      plan_set({copy_of(targets.labels), copy_of(targets.weights)}, loss, {&metric, 1}, "the scored set");
  if (predictions.size() != set.labels.size() * loss.num_class) {
    throw InputError("there are {} predictions for {} labels", predictions.size(), set.labels.size());
  }
  return compute_metric(metric, loss, set, {predictions.data(), static_cast<size_t>(loss.num_class), 1, false});
}

bool higher_is_better(Metric metric) { return is_maximised(metric); }

}  // namespace foldboost
