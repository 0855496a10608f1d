// How a worker fills its batches. tests/sweeps has the driver, the journal and the clusters.
#include "jobs/sweep.hpp"

#include <gmock/gmock.h>

#include <map>
#include <random>

#include "base/out_of_device_memory.hpp"
#include "cpu/backend.hpp"
#include "jobs/jobs.hpp"
#include "train/trainer.hpp"

namespace foldboost {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr size_t kRows = 300;
constexpr size_t kFitsPerTrial = 6;
constexpr double kNoHurry = 1000;

/// The CPU back end, which can pass for a GPU with little memory, and counts what it is asked to do.
class WatchedBackend final : public Backend {
 public:
  std::string description() const override { return "watched"; }
  int device() const override { return number; }
  Column upload(const Column& column) override { return column; }
  Column download(const Column& column) override { return column; }
  size_t fits_at_once(const FitShape& /*shape*/) const override { return advised_trials * kFitsPerTrial; }
  std::vector<double> predict(const Forest& forest, const RowSet& set) override { return cpu_->predict(forest, set); }

  std::vector<std::shared_ptr<const BinnedData>> bin(std::span<const BinRequest> requests) override {
    ++binnings;
    return cpu_->bin(requests);
  }

  std::unique_ptr<Trainer> start(std::span<const FitPlan> plans) override {
    if (plans.size() > real_trials * kFitsPerTrial) throw OutOfDeviceMemory("the GPU is full");
    batches.push_back(plans.size() / kFitsPerTrial);
    return cpu_->start(plans);
  }

  int number = kHost;
  size_t advised_trials = 100;
  size_t real_trials = 100;
  int binnings = 0;
  std::vector<size_t> batches;  // The trials in each.

 private:
  std::unique_ptr<Backend> cpu_ = make_cpu_backend();
};

Table loans() {
  std::mt19937 random(2);
  std::vector<int32_t> branches(kRows);
  std::vector<double> amounts(kRows);
  std::vector<int8_t> labels(kRows);
  for (size_t row = 0; row < kRows; ++row) {
    branches[row] = static_cast<int32_t>(random() % 7);
    amounts[row] = static_cast<double>(random() % 1000);
    labels[row] = amounts[row] + 90 * branches[row] + static_cast<double>(random() % 900) > 1300 ? 1 : 0;
  }
  return {{make_column("branch", branches), make_column("amount", amounts), make_column("late", labels)}};
}

class SweepTest : public testing::Test {
 protected:
  Sweep make(int trials_at_once) {
    Context context(options_.params, {backend_, features::cpu_compute()});
    return {context, cross_validation_task(context, {{loans()}}, options_), options_, {trials_at_once}};
  }

  foldboost::Run cross_validated(const ParamList& params) const {
    JobOptions options = options_;
    options.params.insert(options.params.end(), params.begin(), params.end());
    Context context(options.params);
    return cross_validate(context, {{loans()}}, options);
  }

  /// Each trial's last news, from feeding them all to the sweep as it has room.
  static std::map<int, TrialNews> train_all(Sweep& sweep, const std::vector<ParamList>& trials) {
    std::map<int, TrialNews> ends;
    for (size_t next = 0; ends.size() < trials.size();) {
      for (size_t room = sweep.room(); room > 0 && next < trials.size(); --room, ++next) {
        sweep.add(static_cast<int>(next), trials[next]);
      }
      for (const TrialNews& news : sweep.advance(kNoHurry)) {
        EXPECT_TRUE(!news.ended || ends.emplace(news.trial, news).second);
      }
    }
    return ends;
  }

  std::shared_ptr<WatchedBackend> backend_ = std::make_shared<WatchedBackend>();
  JobOptions options_{.data = {.target = "late", .features = "risk = mean(late, by=branch)\n"},
                      .folds = {.folds = 3},
                      .params = {{"device", "cpu"}, {"num_iterations", "45"}, {"bagging_fraction", "0.8"}},
                      .seeds = 2};
};

TEST_F(SweepTest, EveryTrialScoresAsCrossValidationDoes) {
  const std::vector<ParamList> trials{{{"num_leaves", "2"}},
                                      {{"max_bin", "7"}, {"num_iterations", "7"}},
                                      {{"early_stopping_round", "3"}, {"learning_rate", "0.5"}},
                                      {{"max_bin", "7"}, {"seed", "9"}},
                                      {{"min_data_in_bin", "40"}},
                                      {}};
  for (const int device : {kHost, 0}) {
    backend_->number = device;
    backend_->binnings = 0;
    Sweep sweep = make(4);
    for (const auto& [trial, news] : train_all(sweep, trials)) {
      const foldboost::Run run = cross_validated(trials[trial]);
      EXPECT_EQ(news.fold_scores, run.fold_scores) << trial;
      EXPECT_EQ(news.score, run.mean) << trial;
    }
    EXPECT_EQ(backend_->binnings, 3);
  }
}

TEST_F(SweepTest, CheckpointsHaveTheMeanOverTheFolds) {
  options_.seeds = 1;
  Sweep sweep = make(1);
  sweep.add(0, {});
  for (const int round : {20, 40}) {
    const TrialNews news = sweep.advance(kNoHurry).at(0);
    EXPECT_EQ(news.round, round);
    EXPECT_FALSE(news.ended);
    EXPECT_DOUBLE_EQ(news.score, cross_validated({{"num_iterations", std::to_string(round)}}).mean);
  }
  EXPECT_TRUE(sweep.advance(kNoHurry).at(0).ended);
}

TEST_F(SweepTest, APrunedTrialFreesItsPlaceWhileItsBatchGoesOn) {
  Sweep sweep = make(3);
  for (const int trial : {0, 1, 2}) sweep.add(trial, {});
  EXPECT_EQ(sweep.advance(kNoHurry).size(), 3);
  EXPECT_EQ(sweep.room(), 0);
  sweep.drop(1);
  EXPECT_EQ(sweep.room(), 1);
  sweep.add(3, {});

  std::vector<std::pair<int, int>> rounds;
  for (const TrialNews& news : sweep.advance(kNoHurry)) rounds.emplace_back(news.trial, news.round);
  EXPECT_THAT(rounds, ElementsAre(std::pair(0, 40), std::pair(2, 40), std::pair(3, 20)));
  EXPECT_THAT(backend_->batches, ElementsAre(3, 1));
}

TEST_F(SweepTest, AGpuWaitsForHalfABatchAndKeepsWithinItsMemory) {
  backend_->number = 0;
  backend_->advised_trials = 6;
  Sweep sweep = make(4);
  for (const int trial : {0, 1, 2, 3}) sweep.add(trial, {});
  sweep.advance(kNoHurry);
  std::vector<size_t> rooms;
  for (const int trial : {0, 1, 2, 3}) {
    sweep.drop(trial);
    rooms.push_back(sweep.room());
  }
  EXPECT_THAT(rooms, ElementsAre(0, 2, 2, 4));
}

TEST_F(SweepTest, AFaultyTrialFailsAlone) {
  Sweep sweep = make(4);
  auto ends = train_all(sweep, {{}, {{"num_leaves", "1"}}, {{"monotone_constraints", "1"}}, {{"metric", "l2"}}, {}});
  EXPECT_THAT(ends[1].error, HasSubstr("num_leaves"));
  EXPECT_THAT(ends[2].error, HasSubstr("monotone_constraints"));
  EXPECT_THAT(ends[3].error, HasSubstr("scored by auc"));
  for (const int trial : {0, 4}) EXPECT_EQ(ends[trial].score, cross_validated({}).mean);
}

TEST_F(SweepTest, ABatchTooLargeForMemoryIsCutDown) {
  backend_->number = 0;
  backend_->advised_trials = 4;
  backend_->real_trials = 2;
  Sweep sweep = make(0);
  for (const auto& [trial, news] : train_all(sweep, std::vector<ParamList>(6))) EXPECT_EQ(news.error, "") << trial;
  EXPECT_THAT(backend_->batches, ElementsAre(1, 1, 1, 1, 2));

  backend_->real_trials = 0;
  EXPECT_EQ(train_all(sweep, {{}}).at(0).error, "the GPU is full");
}

}  // namespace
}  // namespace foldboost
