// Between the boosting loop and a back end. A plan is a fit with everything worked out that both back ends would
// otherwise each work out. In a round, for each unfinished fit, a trainer:
//
//   1. computes each training row's gradients (core/loss.hpp), times row_weights;
//   2. draws the bag and each tree's columns (core/sampling.hpp), and rounds the gradients (core/rounding.hpp);
//   3. grows one tree for each output (core/split.hpp, core/growth.hpp);
//   4. where uses_leaf_quantiles(), replaces the leaves' values (core/ranked.hpp);
//   5. adds leaf_output() to the score of every row of every set;
//   6. computes the metrics of the scored sets, and calls Progress::observe (core/metric.hpp).
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/growth.hpp"
#include "core/metric.hpp"
#include "train/backend.hpp"
#include "train/class_rows.hpp"

namespace foldboost {

struct SetPlan {
  std::vector<double> labels;
  std::vector<double> weights;         // For the metrics; or empty.
  std::vector<int64_t> fixed_weights;  // The same as integers, whose total is below 2^53; or empty.
  std::vector<double> init_scores;     // [row][output]. Where empty, scores start from the base scores.
  SetTotals totals;
  ClassRows by_class;  // Empty unless a metric ranks.
  bool scored = false;
};

struct FitPlan {
  std::shared_ptr<const BinnedData> data;
  Params params;  // early_stopping_round is positive only if set 1 is scored. Categorical columns are not monotone.
  std::vector<SetPlan> sets;
  std::vector<float> row_weights;  // Of the training rows, class weights included; or empty.
  std::vector<double> base_scores;
  Precision precision = Precision::kOneDigit;
  int first_round = 0;
  std::vector<int32_t> usable_columns;  // Rising. There may be none.
  std::vector<int8_t> monotone;         // For each column.
  bool any_monotone = false;
  uint32_t group_words = 0;             // 0 without interaction constraints.
  std::vector<uint32_t> column_groups;  // [column][group_words]
};

/// The root is branch 0; the others may be in any order. A branch whose `left` is -1 is a leaf, so a split that was
/// dropped has had `left` reset. Branches that the root does not reach are ignored.
struct GrownTree {
  std::vector<Branch> branches;
  std::vector<uint16_t> category_bins;  // See Split::first_category; in any order within a split.
  Scale scale;
};

/// What a fit did during one call of advance().
struct FitNews {
  std::vector<GrownTree> trees;  // [round][output]
  std::vector<double> metrics;   // [round][scored set][metric]
  Progress progress;
};

class Trainer {
 public:
  Trainer() = default;
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  virtual ~Trainer() = default;

  /// Runs each unfinished fit for that many rounds, or until its Progress is finished. Returns news of every fit.
  virtual std::vector<FitNews> advance(int rounds) = 0;

  /// Marks a fit's Progress as finished.
  virtual void stop(size_t fit) = 0;

  /// A set's raw scores, [row][output].
  virtual std::vector<double> scores(size_t fit, size_t set) = 0;

  /// Set 1's raw scores after the best round. Asked only of a fit whose early_stopping_round is positive.
  virtual std::vector<double> best_scores(size_t fit) = 0;

  /// Replaces step 1 of the next round, for Objective::kCustom. [row][output], all finite.
  virtual void set_gradients(size_t fit, std::span<const float> gradients, std::span<const float> hessians) = 0;
};

}  // namespace foldboost
