#include "train/param_fields.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace foldboost {
namespace {

// Names in the order of their enumerations. The first of each is the main one.
constexpr auto kObjectives = std::to_array<std::string_view>({
    "regression regression_l2 l2 mean_squared_error mse l2_root root_mean_squared_error rmse",
    "binary",
    "multiclass softmax",
    "regression_l1 l1 mean_absolute_error mae",
    "huber",
    "quantile",
    "poisson",
    "tweedie",
    "cross_entropy xentropy",
    "custom none null na",
});

constexpr auto kMetrics = std::to_array<std::string_view>({
    "auc",
    "average_precision",
    "binary_logloss binary",
    "binary_error",
    "cross_entropy xentropy",
    "multi_logloss multiclass softmax",
    "multi_error",
    "map mean_average_precision",
    "l2 mean_squared_error mse regression_l2 regression",
    "rmse root_mean_squared_error l2_root",
    "l1 mean_absolute_error mae regression_l1",
    "huber",
    "quantile",
    "poisson",
    "tweedie",
});

template <class Enum>
std::optional<Enum> named(std::span<const std::string_view> names, std::string_view word) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (std::ranges::contains(list_items(names[i]), word)) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

std::string main_name(std::string_view names) { return std::string(names.substr(0, names.find(' '))); }

std::string main_names(std::span<const std::string_view> names) {
  std::vector<std::string> firsts;
  for (const std::string_view each : names) firsts.push_back(main_name(each));
  return fmt::format("{}", fmt::join(firsts, ", "));
}

std::string quoted(std::string_view word) { return fmt::format("\"{}\"", word); }

bool read_whole_numbers(std::string_view text, Range range, std::vector<int>& numbers) {
  numbers.clear();
  for (const std::string& item : list_items(text)) {
    const auto number = to_whole_number(item);
    if (!number || !range.holds(static_cast<double>(*number))) return false;
    numbers.push_back(static_cast<int>(*number));
  }
  return true;
}

bool read_eval_at(Params& params, std::string_view text) {
  std::vector<int> places;
  if (!read_whole_numbers(text, {1, 1e6}, places) || places.size() != 1) return false;
  params.loss.eval_at = places[0];
  return true;
}

bool read_metrics(Params& params, std::string_view text) {
  params.metrics.clear();
  for (std::string item : list_items(text)) {
    if (named<Objective>(kObjectives, item) == Objective::kCustom) continue;  // The same words say "no metric".
    if (item.starts_with("map@") && read_eval_at(params, item.substr(4))) item = "map";
    const auto metric = named<Metric>(kMetrics, item);
    if (!metric) return false;
    if (!std::ranges::contains(params.metrics, *metric)) params.metrics.push_back(*metric);
  }
  return true;
}

bool read_class_weights(Params& params, std::string_view text) {
  params.class_weights.clear();
  params.balance_classes = bare_word(text) == "balanced";
  if (params.balance_classes) return true;
  for (const std::string& item : list_items(text)) {
    const auto weight = to_number(item);
    if (!weight || *weight < 0) return false;
    params.class_weights.push_back(*weight);
  }
  return true;
}

bool read_interactions(Params& params, std::string_view text) {
  params.interaction_constraints.clear();
  while (!text.empty()) {
    const size_t length = std::min(text.find_first_of("])"), text.size() - 1) + 1;
    std::vector<int> group;
    if (!read_whole_numbers(text.substr(0, length), {0, 1e9}, group)) return false;
    if (!group.empty()) params.interaction_constraints.push_back(std::move(group));
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace

std::string objective_name(Objective objective) { return main_name(kObjectives[static_cast<size_t>(objective)]); }
std::string metric_name(Metric metric) { return main_name(kMetrics[static_cast<size_t>(metric)]); }

ParamField objective_field() {
  return {"one of " + main_names(kObjectives),
          [](Params& params, std::string_view text) {
            const auto objective = named<Objective>(kObjectives, bare_word(text));
            params.loss.objective = objective.value_or(params.loss.objective);
            return objective.has_value();
          },
          [](const Params& params) { return quoted(objective_name(params.loss.objective)); }};
}

ParamField metric_field() {
  return {"none, or a list of " + main_names(kMetrics), read_metrics, [](const Params& params) {
            std::vector<std::string> names;
            names.reserve(params.metrics.size());
            for (const Metric metric : params.metrics) names.push_back(quoted(metric_name(metric)));
            return fmt::format("[{}]", fmt::join(names, ","));
          }};
}

ParamField boosting_field() {
  return {"gbdt or goss",
          [](Params& params, std::string_view text) {
            const std::string word = bare_word(text);
            params.sampling.goss = params.sampling.goss || word == "goss";
            return word == "gbdt" || word == "gbrt" || word == "goss";
          },
          [](const Params&) { return quoted("gbdt"); }};
}

ParamField sample_strategy_field() {
  return {"bagging or goss",
          [](Params& params, std::string_view text) {
            params.sampling.goss = params.sampling.goss || bare_word(text) == "goss";
            return bare_word(text) == "goss" || bare_word(text) == "bagging";
          },
          [](const Params& params) { return quoted(params.sampling.goss ? "goss" : "bagging"); }};
}

ParamField class_weight_field() {
  return {"balanced, or a list of numbers from 0", read_class_weights, [](const Params& params) {
            return params.balance_classes ? quoted("balanced") : fmt::format("{}", params.class_weights);
          }};
}

ParamField eval_at_field() {
  return {"one whole number from 1", read_eval_at,
          [](const Params& params) { return std::to_string(params.loss.eval_at); }};
}

ParamField monotone_field() {
  return {"a list of -1, 0 and 1",
          [](Params& params, std::string_view text) {
            return read_whole_numbers(text, {-1, 1}, params.monotone_constraints);
          },
          [](const Params& params) { return fmt::format("{}", params.monotone_constraints); }};
}

ParamField interaction_field() {
  return {"lists of input numbers, such as [0,1],[2,3]", read_interactions,
          [](const Params& params) { return fmt::format("{}", params.interaction_constraints); }};
}

ParamField device_field() {
  return {"auto, cpu, cuda or cuda:N",
          [](Params& params, std::string_view text) {
            const std::string word = bare_word(text);
            params.device = word == "gpu" ? "cuda" : word;
            return params.device == "auto" || params.device == "cpu" || params.device == "cuda" ||
                   (word.starts_with("cuda:") && to_whole_number(word.substr(5)).value_or(-1) >= 0);
          },
          [](const Params& params) { return quoted(params.device); }};
}

}  // namespace foldboost
