#include "cpu/trainer.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/parallel.hpp"
#include "cpu/grower.hpp"
#include "train/metrics.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kScoresPerCopy = 32768;
constexpr size_t kScoresPerFill = 262144;  // A huge page, which only one thread at a time can clear.

/// Working memory that is lent out, so that there is only as much as is in use at once.
template <class T>
class Lender {
 public:
  template <class Use>
  void lend(const Use& use) {
    std::unique_ptr<T> item;
    if (const std::scoped_lock lock(mutex_); !free_.empty()) {
      item = std::move(free_.back());
      free_.pop_back();
    }
    if (!item) item = std::make_unique<T>();
    use(*item);
    const std::scoped_lock lock(mutex_);
    free_.push_back(std::move(item));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> free_;
};

class FitState {
 public:
  explicit FitState(const FitPlan& plan)
      : plan_(plan),
        matrix_(static_cast<const Matrix&>(*plan.data)),
        scores_(outputs() * matrix_.padded_rows),
        forecasts_(outputs()) {
    for (size_t k = 0; k < outputs(); ++k) {
      parallel_ranges(matrix_.padded_rows, kScoresPerFill, [&](size_t begin, size_t end) {
        std::fill_n(scores_of(k, 0) + begin, end - begin, plan.base_scores[k]);
      });
      for (size_t set = 0; set < plan.sets.size(); ++set) {
        const std::vector<double>& given = plan.sets[set].init_scores;
        for (size_t row = 0; row < given.size() / outputs(); ++row) scores_of(k, set)[row] = given[row * outputs() + k];
      }
    }
  }

  /// Where a thread is idle, a round is scored from a copy of its scores while the next one grows.
  void run(int rounds, RoundGradients& gradients, Lender<Grower>& growers, FitNews& news) {
    bool grown = false;
    for (; rounds > 0 && !progress.finished; --rounds) {
      const int round = progress.rounds;
      if (!grown) grow_round(round, gradients, growers, news.trees);
      grown = rounds > 1 && !progress.may_finish(plan_.params.stop) && idle_threads() > 0 && copy_scored_sets();
      parallel_for(grown ? 2 : 1, [&](size_t task) {
        if (grown && task == 0) return grow_round(round + 1, gradients, growers, news.trees);
        score_round(grown ? copied_ : scores_, news.metrics);
      });
    }
  }

  std::vector<double> scores(size_t set) const { return by_row(scores_, set); }

  Progress progress;
  std::vector<double> best_scores;
  std::vector<Gradient> custom;

 private:
  size_t outputs() const { return plan_.base_scores.size(); }
  size_t place_of(size_t output, size_t set) const { return output * matrix_.padded_rows + matrix_.set_begin[set]; }
  double* scores_of(size_t output, size_t set) const { return &scores_[place_of(output, set)]; }

  std::vector<double> by_row(const Buffer<double>& scores, size_t set) const {
    const size_t rows = matrix_.set_rows.at(set);
    std::vector<double> result(rows * outputs());
    for (size_t k = 0; k < outputs(); ++k) {
      const double* from = &scores[place_of(k, set)];
      for (size_t row = 0; row < rows; ++row) result[row * outputs() + k] = from[row];
    }
    return result;
  }

  /// Returns whether there is any.
  bool copy_scored_sets() {
    bool any = false;
    for (size_t set = 0; set < plan_.sets.size(); ++set) {
      if (!plan_.sets[set].scored) continue;
      any = true;
      copied_.reserve(scores_.size());
      parallel_ranges(matrix_.set_rows[set], kScoresPerCopy, [&](size_t begin, size_t end) {
        for (size_t k = 0; k < outputs(); ++k)
          std::copy_n(scores_of(k, set) + begin, end - begin, &copied_[place_of(k, set) + begin]);
      });
    }
    return any;
  }

  void grow_round(int own_round, RoundGradients& gradients, Lender<Grower>& growers, std::vector<GrownTree>& trees) {
    if (plan_.params.loss.objective == Objective::kCustom && custom.empty()) {
      throw std::logic_error("a custom objective needs gradients before its first round");
    }
    const int round = plan_.first_round + own_round;
    gradients.compute(plan_, round, scores_.data(), custom);
    const size_t first = trees.size();
    trees.resize(first + outputs());
    parallel_for(outputs(), [&](size_t k) {
      growers.lend([&](Grower& grower) {
        trees[first + k] = grower.grow(plan_, gradients, round, static_cast<int>(k), scores_of(k, 0), forecasts_[k]);
      });
    });
  }

  void score_round(const Buffer<double>& scores, std::vector<double>& values) {
    const Params& params = plan_.params;
    double watched = 0;
    for (size_t set = 0; set < plan_.sets.size(); ++set) {
      if (!plan_.sets[set].scored) continue;
      const ScoreView view{&scores[place_of(0, set)], 1, matrix_.padded_rows, true};
      for (const Metric metric : params.metrics)
        values.push_back(compute_metric(metric, params.loss, plan_.sets[set], view));
      if (set == 1) watched = values[values.size() - params.metrics.size()];
    }
    const bool stopping = params.stop.early_stopping_round > 0;
    if (progress.observe(params.stop, stopping && is_maximised(params.metrics[0]), watched) && stopping)
      best_scores = by_row(scores, 1);
  }

  const FitPlan& plan_;
  const Matrix& matrix_;
  Buffer<double> scores_;  // [output][padded row]
  Buffer<double> copied_;  // The same, but only the scored sets' pages are touched.
  std::vector<Forecast> forecasts_;
};

class CpuTrainer final : public Trainer {
 public:
  explicit CpuTrainer(std::span<const FitPlan> plans) : fits_(plans.begin(), plans.end()) {}

  std::vector<FitNews> advance(int rounds) override {
    std::vector<FitNews> news(fits_.size());
    parallel_for(fits_.size(), [&](size_t i) {
      gradients_.lend([&](RoundGradients& gradients) { fits_[i].run(rounds, gradients, growers_, news[i]); });
      news[i].progress = fits_[i].progress;
    });
    return news;
  }

  void stop(size_t fit) override { fits_[fit].progress.finished = true; }
  std::vector<double> scores(size_t fit, size_t set) override { return fits_.at(fit).scores(set); }
  std::vector<double> best_scores(size_t fit) override { return fits_[fit].best_scores; }

  void set_gradients(size_t fit, std::span<const float> gradients, std::span<const float> hessians) override {
    fits_[fit].custom.resize(gradients.size());
    for (size_t i = 0; i < gradients.size(); ++i) fits_[fit].custom[i] = {gradients[i], hessians[i]};
  }

 private:
  std::vector<FitState> fits_;
  Lender<RoundGradients> gradients_;
  Lender<Grower> growers_;
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(std::span<const FitPlan> plans) { return std::make_unique<CpuTrainer>(plans); }

}  // namespace foldboost::cpu
