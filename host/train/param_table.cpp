#include "train/param_table.hpp"

#include <array>

#include "core/bins.hpp"
#include "train/param_fields.hpp"

namespace foldboost {
namespace {

constexpr Range kAny{-kInfinity};
constexpr Range kFromOne{1};
constexpr Range kPositive{0, kInfinity, true};
constexpr Range kFraction{0, 1, true};

#define FIELD(member, ...) plain_field([](auto& params) -> auto& { return params.member; } __VA_OPT__(, ) __VA_ARGS__)

std::vector<ParamRow> make_table() {
  // clang-format off
  return {
    {"objective", "objective_type app application loss", objective_field(),
     "The loss to minimise.", true, "regression, or in a job what the target calls for"},
    {"num_class", "num_classes", FIELD(loss.num_class, {1, 10'000}), "The number of classes, for multiclass."},
    {"metric", "metrics metric_types", metric_field(),
     "What is computed every round. The first decides early stopping. map@7 sets eval_at too.", true,
     "auc for binary, else the objective's own"},
    {"num_iterations", "num_iteration n_iter num_tree num_trees num_round num_rounds nrounds num_boost_round n_estimators max_iter",
     FIELD(stop.num_iterations, kFromOne), "Rounds of boosting."},
    {"early_stopping_round", "early_stopping_rounds early_stopping n_iter_no_change", FIELD(stop.early_stopping_round, kAny),
     "Stop a fit after this many rounds without a better score, and keep its best round. 0 never stops early."},
    {"early_stopping_min_delta", "", FIELD(stop.early_stopping_min_delta), "How much better a score must be to count."},
    {"learning_rate", "shrinkage_rate eta", FIELD(tree.learning_rate, kPositive), "What each leaf's value is multiplied by."},
    {"seed", "random_seed random_state", FIELD(sampling.seed, kAny), "Seeds every random draw of training."},

    {"num_leaves", "num_leaf max_leaves max_leaf max_leaf_nodes", FIELD(tree.num_leaves, {2, 131'072}),
     "The most leaves in a tree."},
    {"max_depth", "", FIELD(tree.max_depth, kAny), "The greatest depth of a leaf. 0 or less is no limit."},
    {"min_data_in_leaf", "min_data_per_leaf min_data min_child_samples min_samples_leaf", FIELD(tree.min_data_in_leaf),
     "The fewest rows in a leaf, estimated from hessians as in LightGBM."},
    {"min_sum_hessian_in_leaf", "min_sum_hessian_per_leaf min_sum_hessian min_hessian min_child_weight",
     FIELD(tree.min_sum_hessian_in_leaf), "The least sum of hessians in a leaf."},
    {"min_gain_to_split", "min_split_gain", FIELD(tree.min_gain_to_split), "A split must gain more than this."},
    {"lambda_l1", "reg_alpha l1_regularization", FIELD(tree.lambda_l1), "L1 penalty on leaf values."},
    {"lambda_l2", "reg_lambda lambda l2_regularization", FIELD(tree.lambda_l2), "L2 penalty on leaf values."},
    {"max_delta_step", "max_tree_output max_leaf_output", FIELD(tree.max_delta_step, kAny),
     "Caps a leaf's value, before the learning rate. 0 is no cap, which can diverge on rare classes.", true,
     "10 for classification, else 0"},
    {"path_smooth", "", FIELD(tree.path_smooth), "Pulls a leaf towards its parent, with the weight of this many rows."},
    {"extra_trees", "extra_tree", FIELD(tree.extra_trees), "Try only one random threshold for each input at a node."},
    {"extra_seed", "", FIELD(sampling.extra_seed, kAny), "Mixed with seed for extra_trees."},
    {"monotone_constraints", "mc monotone_constraint monotonic_cst", monotone_field(),
     "For each input, 1 if the prediction may only rise with it, -1 if only fall."},
    {"interaction_constraints", "", interaction_field(),
     "The inputs on one branch must all be in one group. An input in no group is not used."},

    {"bagging_fraction", "sub_row subsample bagging", FIELD(sampling.bagging_fraction, kFraction),
     "The share of rows that a round sees."},
    {"pos_bagging_fraction", "pos_sub_row pos_subsample pos_bagging", FIELD(sampling.pos_bagging_fraction, kFraction),
     "The share of positive rows, for binary. This pair replaces bagging_fraction."},
    {"neg_bagging_fraction", "neg_sub_row neg_subsample neg_bagging", FIELD(sampling.neg_bagging_fraction, kFraction),
     "The share of negative rows, for binary."},
    {"bagging_freq", "subsample_freq", FIELD(sampling.bagging_freq, kAny),
     "Rounds between new samples of rows. 0 turns row sampling off."},
    {"bagging_seed", "bagging_fraction_seed", FIELD(sampling.bagging_seed, kAny), "Mixed with seed for row sampling."},
    {"boosting", "boosting_type boost", boosting_field(), "goss is short for data_sample_strategy=goss."},
    {"data_sample_strategy", "", sample_strategy_field(),
     "goss keeps the rows with the largest gradients and a weighted sample of the rest."},
    {"top_rate", "", FIELD(sampling.top_rate, kFraction), "The share of rows that goss keeps for their gradients."},
    {"other_rate", "", FIELD(sampling.other_rate, kFraction), "The share of rows that goss draws at random."},
    {"feature_fraction", "sub_feature colsample_bytree", FIELD(sampling.feature_fraction, kFraction),
     "The share of inputs that a tree sees."},
    {"feature_fraction_bynode", "sub_feature_bynode colsample_bynode", FIELD(sampling.feature_fraction_bynode, kFraction),
     "The share of the tree's inputs that a node sees."},
    {"feature_fraction_seed", "", FIELD(sampling.feature_fraction_seed, kAny), "Mixed with seed for sampling inputs."},

    {"max_bin", "max_bins", FIELD(bins.max_bin, {2, kMostBins}),
     "The most bins of a numeric input, the one for missing values included."},
    {"min_data_in_bin", "", FIELD(bins.min_data_in_bin, kFromOne),
     "The fewest sampled rows in a bin. Rarer categories count as missing."},
    {"bin_construct_sample_cnt", "subsample_for_bin", FIELD(bins.bin_construct_sample_cnt, kFromOne),
     "How many training rows the bins are chosen from."},
    {"max_cat_to_onehot", "", FIELD(tree.max_cat_to_onehot, kFromOne),
     "A categorical input with at most this many bins is split one category against the rest."},
    {"max_cat_threshold", "", FIELD(tree.max_cat_threshold, kFromOne), "The most categories on a split's left side."},
    {"min_data_per_group", "", FIELD(tree.min_data_per_group, kFromOne),
     "The fewest rows between two sets of categories that are tried."},
    {"cat_smooth", "", FIELD(tree.cat_smooth), "Damps small categories, and leaves out those with fewer rows."},
    {"cat_l2", "", FIELD(tree.cat_l2), "Added to lambda_l2 for a split on a set of categories."},

    {"boost_from_average", "", FIELD(boost_from_average), "Start from the best constant rather than from 0."},
    {"scale_pos_weight", "", FIELD(scale_pos_weight, kPositive), "Multiplies the gradients of positive rows, for binary."},
    {"is_unbalance", "unbalance unbalanced_sets", FIELD(is_unbalance),
     "Weights the rarer class up to the other's size, for binary."},
    {"class_weight", "", class_weight_field(),
     "Multiplies the training weights of each class, in the classes' order. balanced makes their totals equal."},
    {"sigmoid", "", FIELD(loss.sigmoid, kPositive), "The slope of the logistic link, for binary."},
    {"alpha", "", FIELD(loss.alpha, kPositive), "The quantile, or where the Huber loss turns linear."},
    {"poisson_max_delta_step", "", FIELD(loss.poisson_max_delta_step, kPositive), "Damps the steps of poisson."},
    {"tweedie_variance_power", "", FIELD(loss.tweedie_variance_power, {1, 2}), "From Poisson at 1 to just below gamma at 2."},
    {"multi_error_top_k", "", FIELD(loss.multi_error_top_k, kFromOne),
     "multi_error counts a row as right if its class is among this many of the likeliest."},
    {"eval_at", "ndcg_eval_at ndcg_at map_eval_at map_at", eval_at_field(), "The k of map, over a row's likeliest classes."},

    {"device", "device_type", device_field(), "Where to train. The model is the same.", false},
    {"num_threads", "num_thread nthread nthreads n_jobs", FIELD(num_threads, kAny),
     "CPU threads; 0 or less is all that are available. The model is the same.", false},
    {"verbosity", "verbose", FIELD(verbosity, kAny), "Below 0, print nothing but errors.", false},
  };
  // clang-format on
}

constexpr auto kLacked = std::to_array<LackedParam>({
    {"task task_type", "train"},
    {"tree_learner tree tree_type tree_learner_type", "serial"},
    {"linear_tree linear_trees", "false"},
    {"linear_lambda", "0"},
    {"use_missing", "true"},
    {"zero_as_missing", "false"},
    {"max_bin_by_feature", ""},
    {"forcedbins_filename", ""},
    {"forcedsplits_filename fs forced_splits_filename forced_splits_file forced_splits", ""},
    {"monotone_constraints_method monotone_constraining_method mc_method", "basic"},
    {"monotone_penalty monotone_splits_penalty ms_penalty mc_penalty", "0"},
    {"feature_contri feature_contrib fc fp feature_penalty", ""},
    {"cegb_tradeoff", "1"},
    {"cegb_penalty_split", "0"},
    {"cegb_penalty_feature_lazy", ""},
    {"cegb_penalty_feature_coupled", ""},
    {"drop_rate rate_drop", "0.1"},
    {"max_drop", "50"},
    {"skip_drop", "0.5"},
    {"xgboost_dart_mode", "false"},
    {"uniform_drop", "false"},
    {"refit_decay_rate", "0.9"},
    {"reg_sqrt", "false"},
    {"fair_c", "1"},
    {"bagging_by_query", "false"},
    {"lambdarank_truncation_level", "30"},
    {"lambdarank_norm", "true"},
    {"lambdarank_position_bias_regularization", "0"},
    {"label_gain", ""},
    {"auc_mu_weights", ""},
    {"top_k topk", "20"},
    {"num_machines num_machine", "1"},
    {"machines workers nodes", ""},
    {"num_gpu", "1"},
    {"snapshot_freq save_period", "-1"},
    {"pred_early_stop", "false"},
    {"categorical_feature cat_feature categorical_column cat_column categorical_features", ""},
    {"gpu_device_id", "0"},
});

}  // namespace

std::span<const ParamRow> param_table() {
  static const std::vector<ParamRow> table = make_table();
  return table;
}

std::span<const LackedParam> lacked_params() { return kLacked; }

std::string_view inert_param_names() {
  return "force_col_wise force_row_wise deterministic histogram_pool_size hist_pool_size is_enable_sparse is_sparse "
         "enable_sparse sparse enable_bundle is_enable_bundle bundle feature_pre_filter pre_partition two_round "
         "two_round_loading use_two_round_loading precise_float_parser data_random_seed data_seed drop_seed "
         "objective_seed use_quantized_grad num_grad_quant_bins quant_train_renew_leaf stochastic_rounding gpu_use_dp "
         "gpu_platform_id first_metric_only metric_freq output_freq is_provide_training_metric training_metric "
         "is_training_metric train_metric silent is_pre_partition save_binary is_save_binary is_save_binary_file";
}

}  // namespace foldboost
