#include "train/params.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"

namespace foldboost {
namespace {

void expect_refused(const ParamList& params, const std::string& words) {
  EXPECT_THAT([&] { parse_params(params); }, testing::ThrowsMessage<InputError>(testing::HasSubstr(words)));
}

TEST(Params, AliasesAndSpellings) {
  const Params params = parse_params({{"n_estimators", "7.0"},
                                      {"eta", "+3e-2"},
                                      {"num_leaves", "oops"},
                                      {"max_leaves", " 9 "},
                                      {"extra_trees", "True"},
                                      {"loss", "'softmax'"},
                                      {"num_class", "3"},
                                      {"metric", "['map@2', 'multi_error']"},
                                      {"interaction_constraints", "[[0, 1], [2]]"}});
  EXPECT_EQ(params.stop.num_iterations, 7);
  EXPECT_EQ(params.tree.learning_rate, 0.03);
  EXPECT_EQ(params.tree.num_leaves, 9);
  EXPECT_TRUE(params.tree.extra_trees);
  EXPECT_THAT(params.metrics, testing::ElementsAre(Metric::kMapAtK, Metric::kMultiError));
  EXPECT_EQ(params.loss.eval_at, 2);
  EXPECT_EQ(params.interaction_constraints, (std::vector<std::vector<int>>{{0, 1}, {2}}));
  EXPECT_EQ(describe_params(parse_params(describe_params(params))), describe_params(params));
}

TEST(Params, DefaultsFollowTheObjective) {
  EXPECT_EQ(parse_params({{"objective", "binary"}}).metrics, std::vector{Metric::kAuc});
  EXPECT_EQ(parse_params({{"objective", "binary"}}).tree.max_delta_step, 10);
  EXPECT_EQ(parse_params({{"objective", "binary"}, {"max_delta_step", "0"}}).tree.max_delta_step, 0);
  EXPECT_EQ(parse_params({{"objective", "mae"}}).metrics, std::vector{Metric::kL1});
  EXPECT_EQ(parse_params({}).tree.max_delta_step, 0);
  EXPECT_TRUE(parse_params({{"metric", "None"}}).metrics.empty());
}

TEST(Params, NothingIsIgnoredInSilence) {
  expect_refused({{"reg_lamdba", "1"}}, "did you mean 'reg_lambda'?");
  expect_refused({{"linear_tree", "true"}}, "linear_tree=true is not supported");
  expect_refused({{"boosting", "dart"}}, "boosting=dart is not supported");
  expect_refused({{"objective", "lambdarank"}}, "objective=lambdarank is not supported");
  expect_refused({{"num_leaves", "1"}}, "a whole number from 2 to 131072");
  expect_refused({{"num_iterations", "1e12"}}, "num_iterations");
  expect_refused({{"learning_rate", "nan"}}, "learning_rate");
  expect_refused({{"learning_rate", "0,1"}}, "learning_rate");
  expect_refused({{"scale_pos_weight", "3"}}, "objective=binary");
  expect_refused({{"objective", "binary"}, {"metric", "multi_error"}}, "does not suit");
  expect_refused({{"boosting", "goss"}, {"subsample", "0.5"}}, "goss");
  EXPECT_NO_THROW(parse_params({{"linear_tree", "False"}, {"tree_learner", "serial"}, {"force_col_wise", "true"}}));
}

TEST(Params, EveryNameMeansOneThing) {
  for (const ParamInfo& info : param_infos()) {
    for (const std::string& alias : info.aliases) EXPECT_EQ(canonical_param(alias), info.name);
    EXPECT_EQ(canonical_param(info.name), info.name);
  }
}

}  // namespace
}  // namespace foldboost
