// LightGBM's text model format, both ways.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "model/forest.hpp"

namespace foldboost {

/// LightGBM takes only small whole numbers as categories, and forbids some characters in names. Any other input is
/// *coded*: the exported model takes a category's position in a list. Those lists are in the model too, where
/// LightGBM applies them by itself to the category columns of a pandas frame.
inline constexpr uint32_t kUsualCodeLimit = 1U << 16;

/// A split takes a bit for every number up to its highest category, so numbers from `code_limit` on are coded.
std::string to_lightgbm(const Forest& forest, uint32_t code_limit = kUsualCodeLimit);

/// JSON that goes with that model: "inputs", our names in its order; "names", from each name that had to change to its
/// new one; and "categories", from each coded input's name to its list.
std::string lightgbm_maps(const Forest& forest, uint32_t code_limit = kUsualCodeLimit);

/// The forest in a text model, whose categories are LightGBM's codes. A damaged file, or one with a feature that we
/// lack, is an InputError.
Forest from_lightgbm(std::string_view text);

/// The parts of a node's decision_type. Its MissingRule, numbered as ours, is in the bits above these.
inline constexpr int kCategoricalBit = 1;
inline constexpr int kDefaultLeftBit = 2;
inline constexpr int kMissingRuleShift = 2;

struct LightGbmObjective {
  std::string_view name;
  Objective objective;
};

/// Those from "gamma" on we cannot train, but they predict as one of ours does.
inline constexpr std::array<LightGbmObjective, 15> kLightGbmObjectives{{
    {"regression", Objective::kL2},
    {"binary", Objective::kBinary},
    {"multiclass", Objective::kMulticlass},
    {"regression_l1", Objective::kL1},
    {"huber", Objective::kHuber},
    {"quantile", Objective::kQuantile},
    {"poisson", Objective::kPoisson},
    {"tweedie", Objective::kTweedie},
    {"cross_entropy", Objective::kCrossEntropy},
    {"custom", Objective::kCustom},
    {"gamma", Objective::kTweedie},
    {"fair", Objective::kCustom},
    {"mape", Objective::kCustom},
    {"lambdarank", Objective::kCustom},
    {"rank_xendcg", Objective::kCustom},
}};

}  // namespace foldboost
