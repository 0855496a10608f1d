#include "tests/reference/cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/forest_bytes.hpp"

namespace foldboost::reference {
namespace {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  double normal() { return std::normal_distribution()(engine_); }
  bool chance(double p) { return std::bernoulli_distribution(p)(engine_); }
  int between(int low, int high) { return std::uniform_int_distribution(low, high)(engine_); }
  std::string among(std::initializer_list<const char*> words) {
    return words.begin()[between(0, static_cast<int>(words.size()) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

template <class T, class Draw>
Column drawn_column(const std::string& name, size_t rows, double missing, Dice& dice, const Draw& draw) {
  std::vector<T> cells(rows);
  for (T& cell : cells) cell = dice.chance(missing) ? missing_cell<T>() : static_cast<T>(draw());
  return make_column(name, std::move(cells));
}

Column random_column(const std::string& name, ColumnKind kind, size_t rows, Dice& dice) {
  const double missing = dice.chance(0.5) ? 0 : 0.15;
  switch (kind) {
    case ColumnKind::kContinuous:
      return drawn_column<double>(name, rows, missing, dice,
                                  [&] { return dice.normal() * (dice.chance(0.01) ? kInfinity : 1); });
    case ColumnKind::kFewValued:
      return drawn_column<int8_t>(name, rows, missing, dice,
                                  [&, top = dice.between(-1, 9)] { return dice.between(-2, top); });
    case ColumnKind::kMostlyMissing:
      return drawn_column<float>(name, rows, 0.88, dice, [&] { return dice.normal(); });
    case ColumnKind::kMostlyZero:
      return drawn_column<int16_t>(name, rows, missing / 5, dice,
                                   [&] { return dice.chance(0.9) ? 0 : dice.between(-3, 3); });
    case ColumnKind::kText: {
      std::vector<std::string> words(dice.between(1, 14));
      for (size_t i = 0; i < words.size(); ++i) words[i] = fmt::format("word {}", i);
      std::vector<int32_t> indices(rows);
      for (int32_t& index : indices)
        index = dice.chance(missing) ? -1 : dice.between(0, static_cast<int>(words.size()) - 1);
      return make_text_column(name, indices, words);
    }
    case ColumnKind::kManyCategories:
      return drawn_column<int64_t>(name, rows, missing, dice,
                                   [&] { return 7 * dice.between(0, static_cast<int>(rows / 8)); });
    default:
      return drawn_column<int32_t>(name, rows, dice.chance(0.5) ? 0 : 1, dice, [] { return 5; });
  }
}

double random_label(const LossSettings& loss, double signal) {
  if (loss.num_class > 1) return static_cast<int>(std::abs(signal) * 2) % loss.num_class;
  switch (loss.objective) {
    case Objective::kBinary:
      return signal > 0.3 ? 1 : 0;
    case Objective::kCrossEntropy:
      return 1 / (1 + std::exp(-signal));
    case Objective::kPoisson:
    case Objective::kTweedie:
      return std::floor(std::exp(signal / 2));
    default:
      return signal;
  }
}

ParamList random_loss(Dice& dice) {
  const std::string objective =
      dice.among({"binary", "binary", "binary", "multiclass", "multiclass", "regression", "regression", "l1", "huber",
                  "quantile", "poisson", "tweedie", "cross_entropy"});
  ParamList params{{"objective", objective}};
  if (objective == "multiclass") {
    params.emplace_back("num_class", dice.among({"2", "3", "4"}));
    params.emplace_back("metric", dice.among({"multi_logloss", "multi_error,map@2"}));
  } else if (objective == "binary") {
    params.emplace_back("metric", dice.among({"auc", "auc,binary_logloss", "average_precision,binary_error"}));
    if (dice.chance(0.3)) params.emplace_back("scale_pos_weight", dice.among({"3", "5000"}));
    if (dice.chance(0.2)) params.emplace_back("neg_bagging_fraction", "0.6");
    if (dice.chance(0.2)) params.emplace_back("sigmoid", "0.7");
  } else if (dice.chance(0.3)) {
    params.emplace_back("metric", "rmse,l1");
  }
  return params;
}

ParamList random_params(Dice& dice) {
  ParamList params = random_loss(dice);
  const auto maybe = [&](double chance, const char* name, std::initializer_list<const char*> values) {
    if (dice.chance(chance)) params.emplace_back(name, dice.among(values));
  };
  maybe(1, "num_iterations", {"2", "3", "4"});
  maybe(1, "learning_rate", {"0.1", "0.5", "1"});
  maybe(1, "num_leaves", {"2", "5", "12", "40"});
  maybe(1, "min_data_in_leaf", {"0", "1", "5", "20"});
  maybe(1, "seed", {"0", "1", "-7"});
  maybe(0.8, "min_data_per_group", {"1", "10"});
  maybe(0.8, "cat_smooth", {"0", "2"});
  maybe(0.3, "max_cat_threshold", {"1", "3", "100"});
  maybe(0.2, "max_cat_to_onehot", {"1", "50"});
  maybe(0.3, "max_depth", {"1", "3", "5"});
  maybe(0.3, "lambda_l1", {"0.5"});
  maybe(0.3, "lambda_l2", {"2"});
  maybe(0.2, "min_gain_to_split", {"1"});
  maybe(0.2, "min_sum_hessian_in_leaf", {"0", "3"});
  maybe(0.2, "max_delta_step", {"0", "0.3"});
  maybe(0.2, "path_smooth", {"5"});
  maybe(0.15, "extra_trees", {"true"});
  maybe(0.4, "bagging_fraction", {"0.7", "0.3"});
  maybe(0.2, "bagging_freq", {"2"});
  maybe(0.4, "feature_fraction", {"0.5", "0.8"});
  maybe(0.2, "feature_fraction_bynode", {"0.5"});
  maybe(0.5, "max_bin", {"2", "16", "256", "257", "1000"});
  maybe(0.3, "min_data_in_bin", {"1"});
  maybe(0.2, "bin_construct_sample_cnt", {"100"});
  maybe(0.3, "early_stopping_round", {"1"});
  maybe(0.15, "interaction_constraints", {"[0,1],[1,2]", "[0],[1],[2]"});
  maybe(0.1, "boost_from_average", {"false"});
  if (dice.chance(0.15))
    params.insert(params.end(), {{"boosting", "goss"}, {"bagging_freq", "0"}, {"learning_rate", "0.9"}});
  return params;
}

void add_weights_and_outliers(Case& made, const LossSettings& loss, Dice& dice) {
  const bool weights = dice.chance(0.35);
  const bool init_scores = dice.chance(0.15);
  for (Targets& set : made.targets) {
    for (size_t row = 0; weights && row < set.labels.size(); ++row) set.weights.push_back(dice.between(0, 12) * 0.3);
    while (init_scores && set.init_scores.size() < set.labels.size() * loss.num_class)
      set.init_scores.push_back(dice.normal());
  }
  if (weights && dice.chance(0.4)) made.targets[0].weights[3] = 1e4;
  if (loss.objective == Objective::kL2 && dice.chance(0.4)) {
    made.targets[0].labels[5] = 1e6;
    made.params.emplace_back("boost_from_average", "false");
  }
}

std::string bytes_of(const Forest& forest) {
  ByteWriter writer;
  write_forest(writer, forest);
  return writer.take();
}

}  // namespace

std::string Case::describe() const {
  std::string text = fmt::format("{} rows, {} columns:", targets[0].labels.size(), request.categorical.size());
  for (const auto& [name, value] : params) text += fmt::format(" {}={}", name, value);
  return text;
}

Case make_case(uint64_t seed, const Shape& shape, const ParamList& params) {
  Dice dice(seed);
  Case made{.targets = {{}, {}}, .params = params};
  std::vector<Column> columns;
  std::vector<double> signal(shape.rows);
  for (const ColumnKind kind : shape.columns) {
    const Column& column =
        columns.emplace_back(random_column(fmt::format("c{}", columns.size()), kind, shape.rows, dice));
    made.request.categorical.push_back(kind == ColumnKind::kText || kind == ColumnKind::kManyCategories);
    const double phase = dice.normal();
    for (size_t row = 0; row < shape.rows; ++row) {
      const double value = column.view[row];
      const double effect = std::isfinite(value) ? std::sin(1.7 * value + phase) : phase / 2;
      signal[row] += effect * (signal[row] > 0 ? 1 : -0.7) * 2 / std::sqrt(static_cast<double>(shape.columns.size()));
    }
  }
  made.request.sets = {{columns, {}}, {columns, {}}};
  const LossSettings loss = parse_params(params).loss;
  for (uint32_t row = 0; row < shape.rows; ++row) {
    const size_t set = row % 4 == 2 ? 1 : 0;
    made.request.sets[set].rows.push_back(row);
    // The first rows hold both classes, in both sets.
    made.targets[set].labels.push_back(
        random_label(loss, row < 16 ? (row / 4 % 2 == 0 ? 1 : -1) : signal[row] + dice.normal() / 2));
  }
  return made;
}

Case random_case(uint64_t seed) {
  Dice dice(~seed);
  Shape shape{static_cast<size_t>(dice.chance(0.1) ? dice.between(2400, 3000) : dice.between(40, 600))};
  const bool sparse = dice.chance(0.15);
  for (int c = sparse ? 45 : dice.between(3, 12); c > 0; --c) {
    shape.columns.push_back(static_cast<ColumnKind>(sparse && c > 7 ? dice.between(2, 3) : dice.between(0, 6)));
  }
  Case made = make_case(seed, shape, random_params(dice));
  const LossSettings loss = parse_params(made.params).loss;
  add_weights_and_outliers(made, loss, dice);
  if (loss.objective != Objective::kL1 && loss.objective != Objective::kQuantile && dice.chance(0.2)) {
    std::string signs;
    for (const bool categorical : made.request.categorical)
      signs += fmt::format("{},", categorical ? 0 : dice.between(-1, 1));
    made.params.emplace_back("monotone_constraints", signs);
  }
  if (dice.chance(0.15)) {
    made.request.sets.push_back(made.request.sets[0]);
    made.targets.push_back(made.targets[0]);
  }
  made.score_training = dice.chance(0.2);
  made.first_round = dice.chance(0.2) ? 7 : 0;
  return made;
}

Case single_column_case(std::vector<double> x, std::vector<double> labels, const ParamList& params) {
  Rows rows = all_rows(x.size());
  return {{{{{make_column("x", std::move(x))}, std::move(rows)}}, {false}}, {{std::move(labels)}}, params};
}

std::vector<Fit> make_fits(Backend& backend, const std::vector<Case>& cases) {
  std::vector<BinRequest> requests;
  std::vector<Fit> fits;
  for (const Case& one : cases) {
    fits.push_back({nullptr, one.targets, parse_params(one.params), one.score_training, one.first_round});
    requests.emplace_back(one.request).settings = fits.back().params.bins;
  }
  const auto binned = backend.bin(requests);
  for (size_t i = 0; i < fits.size(); ++i) fits[i].data = binned[i];
  return fits;
}

std::vector<FitResult> train(Backend& backend, const std::vector<Case>& cases) {
  Batch batch(backend, make_fits(backend, cases));
  batch.run({});
  std::vector<FitResult> results;
  results.reserve(cases.size());
  for (size_t i = 0; i < cases.size(); ++i) results.push_back(batch.take_result(i));
  return results;
}

std::string difference(const FitResult& a, const FitResult& b) {
  for (size_t t = 0; t < std::min(a.forest.trees.size(), b.forest.trees.size()); ++t) {
    const Tree& first = a.forest.trees[t];
    const Tree& second = b.forest.trees[t];
    for (size_t i = 0; i < std::min(first.nodes.size(), second.nodes.size()); ++i) {
      const auto words = [i](const Tree& tree) {
        return fmt::format("input {} at {} gains {} on {} rows", tree.nodes[i].input, tree.nodes[i].threshold,
                           tree.node_gains[i], tree.node_stats[i].count);
      };
      if (words(first) != words(second))
        return fmt::format("tree {}, node {}: {}, against {}", t, i, words(first), words(second));
    }
    if (first.leaf_values != second.leaf_values) return fmt::format("the leaves of tree {}", t);
  }
  if (bytes_of(a.forest) != bytes_of(b.forest)) return "the models' bytes";
  if (a.valid_scores != b.valid_scores) return "the validation scores";
  return a.curves != b.curves ? "the learning curves" : "";
}

}  // namespace foldboost::reference
