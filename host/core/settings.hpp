// The parameters that formulas read, as plain data that a kernel can take. Names and defaults are LightGBM's;
// train/param_table.cpp has their meaning, aliases and ranges.
#pragma once

#include "core/portable.hpp"

namespace foldboost {

enum class Objective : uint8_t {
  kL2,
  kBinary,
  kMulticlass,
  kL1,
  kHuber,
  kQuantile,
  kPoisson,
  kTweedie,
  kCrossEntropy,
  kCustom,  // The caller supplies each round's gradients.
};

enum class Metric : uint8_t {
  kAuc,
  kAveragePrecision,
  kBinaryLogLoss,
  kBinaryError,
  kCrossEntropy,
  kMultiLogLoss,
  kMultiError,
  kMapAtK,
  kL2,
  kRmse,
  kL1,
  kHuber,
  kQuantile,
  kPoisson,
  kTweedie,  // The last: a table is indexed by these.
};

struct LossSettings {
  Objective objective = Objective::kL2;
  int num_class = 1;  // Also the number of trees in a round, and of scores for a row.
  double sigmoid = 1;
  double alpha = 0.9;
  double poisson_max_delta_step = 0.7;
  double tweedie_variance_power = 1.5;
  int multi_error_top_k = 1;
  int eval_at = 5;
};

struct BinSettings {
  int max_bin = 255;
  int min_data_in_bin = 3;
  int bin_construct_sample_cnt = 200'000;

  bool operator==(const BinSettings&) const = default;
};

struct TreeSettings {
  double learning_rate = 0.1;
  int num_leaves = 31;
  int max_depth = -1;
  int min_data_in_leaf = 20;
  double min_sum_hessian_in_leaf = 1e-3;
  double min_gain_to_split = 0;
  double lambda_l1 = 0;
  double lambda_l2 = 0;
  double max_delta_step = 0;
  double path_smooth = 0;
  int max_cat_to_onehot = 4;
  int max_cat_threshold = 32;
  int min_data_per_group = 100;
  double cat_smooth = 10;
  double cat_l2 = 10;
  bool extra_trees = false;
};

struct SamplingSettings {
  int64_t seed = 0;
  int64_t bagging_seed = 3;
  int64_t feature_fraction_seed = 2;
  int64_t extra_seed = 6;
  double bagging_fraction = 1;
  double pos_bagging_fraction = 1;
  double neg_bagging_fraction = 1;
  int bagging_freq = 1;
  bool goss = false;
  double top_rate = 0.2;
  double other_rate = 0.1;
  double feature_fraction = 1;
  double feature_fraction_bynode = 1;
};

struct StopSettings {
  int num_iterations = 100;
  int early_stopping_round = 0;
  double early_stopping_min_delta = 0;
};

}  // namespace foldboost
