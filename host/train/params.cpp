#include "train/params.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "core/metric.hpp"
#include "train/param_table.hpp"
#include "train/param_text.hpp"

namespace foldboost {
namespace {

constexpr double kClassificationStepCap = 10;

/// What a name stands for. With neither pointer set, it is inert.
struct Meaning {
  std::string name;
  const ParamRow* row = nullptr;
  const LackedParam* lacked = nullptr;
};

const std::map<std::string, Meaning, std::less<>>& meanings() {
  static const auto all = [] {
    std::map<std::string, Meaning, std::less<>> result;
    for (const ParamRow& row : param_table()) {
      for (const std::string& name : list_items(row.name + " " + row.aliases)) result[name] = {row.name, &row};
    }
    for (const LackedParam& lacked : lacked_params()) {
      const std::vector<std::string> names = list_items(lacked.names);
      for (const std::string& name : names) result[name] = {names[0], nullptr, &lacked};
    }
    for (const std::string& name : inert_params()) result[name] = {name};
    return result;
  }();
  return all;
}

const Meaning& meaning_of(std::string_view name) {
  const auto found = meanings().find(name);
  if (found != meanings().end()) return found->second;
  std::vector<std::string> known;
  for (const auto& [other, meaning] : meanings()) {
    if (meaning.row != nullptr) known.push_back(other);
  }
  throw InputError("unknown parameter '{}'{}", name, suggestion(name, known));
}

bool is_harmless(const LackedParam& lacked, std::string_view text) {
  if (lacked.harmless.empty()) return list_items(text).empty();
  if (const auto number = to_number(lacked.harmless)) return to_number(text) == number;
  if (const auto flag = to_bool(lacked.harmless)) return to_bool(text) == flag;
  return bare_word(text) == lacked.harmless;
}

void read_param(Params& params, std::string_view name, std::string_view text) {
  const Meaning& meaning = meaning_of(name);
  if (meaning.lacked != nullptr && !is_harmless(*meaning.lacked, text)) {
    throw InputError("LightGBM's parameter {}={} is not supported", name, text);
  }
  if (meaning.row != nullptr && !meaning.row->field.read(params, text)) {
    throw InputError("parameter {}={} is not supported: it must be {}", name, text, meaning.row->field.values);
  }
}

/// `spelling` is the objective as it was given: as in LightGBM, "rmse" and "l2" are one loss with two metrics.
std::vector<Metric> default_metrics(Objective objective, std::string_view spelling) {
  if (objective == Objective::kBinary) return {Metric::kAuc};
  Params params;  // Every other objective's name is also its metric's, and "custom" names none.
  read_param(params, "metric", objective == Objective::kL2 ? spelling : objective_name(objective));
  return params.metrics;
}

void require(bool condition, std::string_view message) {
  if (!condition) throw InputError("{}", message);
}

void check_loss(const Params& params) {
  const LossSettings& loss = params.loss;
  const bool binary = loss.objective == Objective::kBinary;
  const bool multiclass = loss.objective == Objective::kMulticlass;
  require(!multiclass || loss.num_class > 1, "objective=multiclass needs num_class of 2 or more");
  require(multiclass || loss.objective == Objective::kCustom || loss.num_class == 1,
          "num_class must be 1 unless the objective is multiclass");
  require(loss.objective != Objective::kQuantile || loss.alpha < 1, "alpha must be below 1 for objective=quantile");
  require(loss.tweedie_variance_power < 2, "tweedie_variance_power must be below 2");
  require(!params.is_unbalance || params.scale_pos_weight == 1, "set is_unbalance or scale_pos_weight, not both");
  require(binary || (!params.is_unbalance && params.scale_pos_weight == 1),
          "is_unbalance and scale_pos_weight need objective=binary; for more classes use class_weight");
  require(binary || multiclass || (!params.balance_classes && params.class_weights.empty()),
          "class_weight needs objective=binary or multiclass");
  require(params.class_weights.empty() || std::ssize(params.class_weights) == std::max(loss.num_class, 2),
          "class_weight needs one number for each class");
  require(binary || loss.sigmoid == 1, "sigmoid needs objective=binary");
  require(!uses_leaf_quantiles(loss.objective) || std::ranges::all_of(params.monotone_constraints, std::logical_not()),
          "monotone_constraints cannot hold with objective=regression_l1 or quantile");
  for (const Metric metric : params.metrics) {
    if (is_multiclass(metric) != (loss.num_class > 1)) {
      throw InputError("metric={} does not suit objective={}", metric_name(metric), objective_name(loss.objective));
    }
    require(metric != Metric::kTweedie || loss.tweedie_variance_power > 1,
            "metric=tweedie needs tweedie_variance_power above 1; at 1, use metric=poisson");
  }
}

void check_sampling(const Params& params) {
  const SamplingSettings& sampling = params.sampling;
  const bool by_class = sampling.pos_bagging_fraction < 1 || sampling.neg_bagging_fraction < 1;
  require(!by_class || params.loss.objective == Objective::kBinary,
          "pos_bagging_fraction and neg_bagging_fraction need objective=binary");
  if (!sampling.goss) return;
  require(sampling.top_rate < 1 && sampling.top_rate + sampling.other_rate <= 1,
          "top_rate and other_rate add up to more than 1");
  require(sampling.bagging_freq == 0 || (sampling.bagging_fraction == 1 && !by_class),
          "goss samples the rows itself: leave the bagging fractions at 1, or set bagging_freq=0");
}

}  // namespace

std::string canonical_param(std::string_view name) { return meaning_of(name).name; }

Params parse_params(const ParamList& given) {
  std::map<std::string, const ParamList::value_type*> last;
  for (const auto& pair : given) last[canonical_param(pair.first)] = &pair;

  Params params;
  for (const auto& [canonical, pair] : last) read_param(params, pair->first, pair->second);
  if (!last.contains("metric") || bare_word(last["metric"]->second).empty()) {
    params.metrics =
        default_metrics(params.loss.objective, last.contains("objective") ? last["objective"]->second : "l2");
  }
  if (!last.contains("max_delta_step") && is_classification(params.loss.objective)) {
    params.tree.max_delta_step = kClassificationStepCap;
  }
  // LightGBM reads a negative value of these as "off".
  params.sampling.bagging_freq = std::max(params.sampling.bagging_freq, 0);
  params.stop.early_stopping_round = std::max(params.stop.early_stopping_round, 0);
  params.num_threads = std::max(params.num_threads, 0);
  check_loss(params);
  check_sampling(params);
  return params;
}

Objective parse_objective(std::string_view name) {
  Params params;
  read_param(params, "objective", name);
  return params.loss.objective;
}

ParamList describe_params(const Params& params) {
  ParamList result;
  for (const ParamRow& row : param_table()) {
    if (row.shapes_model) result.emplace_back(row.name, row.field.write(params));
  }
  return result;
}

std::vector<ParamInfo> param_infos() {
  std::vector<ParamInfo> result;
  for (const ParamRow& row : param_table()) {
    const std::string value = row.default_note.empty() ? bare_word(row.field.write({})) : row.default_note;
    result.push_back({row.name, list_items(row.aliases), row.field.values, value, row.help});
  }
  return result;
}

std::span<const std::string> inert_params() {
  static const std::vector<std::string> names = list_items(inert_param_names());
  return names;
}

std::span<const std::string> unsupported_params() {
  static const auto names = [] {
    std::vector<std::string> result;
    for (const LackedParam& lacked : lacked_params()) result.push_back(list_items(lacked.names)[0]);
    return result;
  }();
  return names;
}

}  // namespace foldboost
