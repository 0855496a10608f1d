// What the tests of the executable cannot reach: shared folds, callbacks, and damage behind a valid checksum.
#include "jobs/jobs.hpp"

#define XXH_INLINE_ALL
#include <gmock/gmock.h>
#include <xxhash.h>

#include <random>

#include "base/error.hpp"
#include "data/cells.hpp"
#include "jobs/task.hpp"

namespace foldboost {
namespace {

constexpr size_t kRows = 150;
constexpr int kMutations = 4000;

Table payments() {
  std::mt19937 random(1);
  std::vector<int32_t> times(kRows);
  std::vector<int32_t> shops(kRows);
  std::vector<double> amounts(kRows);
  std::vector<int8_t> labels(kRows);
  for (size_t row = 0; row < kRows; ++row) {
    times[row] = static_cast<int32_t>(row / 2);
    shops[row] = static_cast<int32_t>(random() % 3);
    amounts[row] = static_cast<double>(random() % 100);
    labels[row] = amounts[row] + 40 * shops[row] + static_cast<double>(random() % 60) > 120 ? 1 : 0;
  }
  return {{make_column("time", times), make_text_column("shop", shops, Names{"books", "food", "games"}),
           make_column("amount", amounts), make_column("fraud", labels)}};
}

JobOptions job() {
  return {
      .data = {.target = "fraud",
               .time = "time",
               .features = "risk = mean(fraud, by=shop)\nspent = sum(amount, by=shop, scope=past)\n"},
      .folds = {.folds = 2},
      .params = {{"device", "cpu"}, {"num_iterations", "3"}, {"min_data_in_leaf", "5"}, {"bagging_fraction", "0.8"}},
      .seeds = 2};
}

void put_checksum(std::string& bytes) {
  const size_t summed = bytes.size() - sizeof(uint64_t);
  const uint64_t checksum = XXH3_64bits(bytes.data(), summed);
  std::memcpy(&bytes[summed], &checksum, sizeof checksum);
}

TEST(Jobs, TrialsOnSharedFoldsInOneBatchScoreAsCrossValidationDoes) {
  const JobOptions options = job();
  Context context(options.params);
  Task task = cross_validation_task(context, {{payments()}}, options);
  const std::vector<PreparedFold> folds = prepare_folds(context, task, 0, task.folds.size(), {});
  std::vector<JobOptions> trials(2, options);
  trials[0].params.emplace_back("num_leaves", "2");
  trials[1].params.emplace_back("lambda_l2", "5");
  std::vector<Fit> fits;
  for (const JobOptions& trial : trials) {
    for (const PreparedFold& fold : folds) {
      std::ranges::move(make_fits(fold, task_params(task, trial.params), trial.seeds), std::back_inserter(fits));
    }
  }
  Batch batch(context.backend(), std::move(fits));
  batch.run({});

  size_t next = 0;
  for (const JobOptions& trial : trials) {
    std::vector<double> scores;
    for (const PreparedFold& fold : folds) {
      const std::vector<FitResult> results{batch.take_result(next), batch.take_result(next + 1)};
      next += results.size();
      scores.push_back(score_fold(fold, task_params(task, trial.params), results).score);
    }
    EXPECT_EQ(scores, cross_validate(context, {{payments()}}, trial).fold_scores);
  }
}

TEST(Jobs, ProgressRisesToOneAndMayEndTheJob) {
  Context context(job().params);
  std::vector<double> fractions;
  context.progress = [&](const JobProgress& progress) {
    if (progress.stage == "train") fractions.push_back(progress.fraction);
  };
  cross_validate(context, {{payments()}}, job());
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_DOUBLE_EQ(fractions.back(), 1);

  context.progress = [](const JobProgress& progress) {
    if (progress.round > 0) throw std::domain_error("stop");
  };
  EXPECT_THROW(cross_validate(context, {{payments()}}, job()), std::domain_error);
}

TEST(ModelFile, ReadsBackToTheSameBytesAndPredictions) {
  Context context(job().params);
  const Model model = cross_validate(context, {{payments()}}, job()).model;
  const Model loaded = model_from_bytes(model_to_bytes(model));
  EXPECT_EQ(model_to_bytes(loaded), model_to_bytes(model));
  EXPECT_EQ(numbers_of(predict(context, loaded, {payments()}).at("fraud")),
            numbers_of(predict(context, model, {payments()}).at("fraud")));
}

TEST(ModelFile, EveryCutAndEveryChangedByteIsRefused) {
  Context context(job().params);
  const std::string bytes = model_to_bytes(train(context, {{payments()}}, job()).model);
  for (size_t at = 0; at < bytes.size(); at += at < 64 ? 1 : 13) {
    ASSERT_THROW(model_from_bytes(bytes.substr(0, at)), InputError) << at;
    std::string changed = bytes;
    changed[at] = static_cast<char>(changed[at] ^ 1);
    ASSERT_THROW(model_from_bytes(changed), InputError) << at;
  }
}

TEST(ModelFile, DamageBehindAValidChecksumIsRefusedOrHarmless) {
  Context context(job().params);
  const Table rows = payments();
  const std::string bytes = model_to_bytes(cross_validate(context, {{rows}}, job()).model);
  std::mt19937 random(2);
  int refused = 0;
  for (int i = 0; i < kMutations; ++i) {
    std::string changed = bytes;
    for (int k = 0; k <= i % 3; ++k) {
      char& byte = changed[random() % changed.size()];
      byte = static_cast<char>(i % 2 == 0 ? random() : byte + 1);
    }
    put_checksum(changed);
    try {
      ASSERT_EQ(predict(context, model_from_bytes(changed), {rows}, {.contributions = i % 8 == 0}).rows(), kRows);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, kMutations / 10);
}

}  // namespace
}  // namespace foldboost
