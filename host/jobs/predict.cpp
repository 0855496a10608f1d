#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "data/convert.hpp"
#include "jobs/average.hpp"
#include "jobs/jobs.hpp"
#include "jobs/outputs.hpp"
#include "jobs/tables.hpp"
#include "model/shap.hpp"

namespace foldboost {
namespace {

constexpr size_t kFewRows = 20'000;  // For more, preparing the trees takes too small a share to be worth keeping them.

std::vector<Names> keys_for(const Model& model, const PredictOptions& options, size_t joins) {
  const bool as_in_training = options.on.empty() && (joins == model.join_keys.size() || model.id.empty());
  return join_keys(as_in_training ? model.join_keys : options.on, joins, model.id);
}

void require_columns(const Table& table, const Model& model, size_t joins) {
  std::unordered_set<std::string_view> present;
  for (const Column& column : table.columns) present.insert(column.name);
  for (const Column& field : model.schema) {
    if (present.contains(field.name)) continue;
    if (joins >= model.join_keys.size()) table.at(field.name);
    throw InputError("{} has no column '{}'; the model was trained with {} --join, and is given {}", table.source,
                     field.name, model.join_keys.size(), joins);
  }
}

/// A row of the features' history is known by its id, which must be of the kind that it was. Words cannot all become
/// numbers, so such ids are left out, and the rows are known by their other columns.
Table with_known_ids(Table table, const features::Fitted& fitted) {
  for (const features::Field& field : fitted.identity()) {
    const auto column = std::ranges::find(table.columns, field.name, &Column::name);
    if (column == table.columns.end()) continue;
    if (field.is_text) {
      *column = to_text(*column);
    } else if (column->is_text()) {
      table.columns.erase(column);
    }
  }
  return table;
}

/// The rows' columns in the order of the forests' inputs.
RowSet input_rows(const Model& model, const Table& raw, std::span<const Column> features, size_t rows) {
  std::unordered_map<std::string_view, const Column*> by_name;
  for (const Column& column : features) by_name.emplace(column.name, &column);
  for (const Column& column : raw.columns) by_name.emplace(column.name, &column);
  RowSet set{.rows = all_rows(rows)};
  for (const Input& input : model.folds.front().forests.front().inputs) set.columns.push_back(*by_name.at(input.name));
  return set;
}

std::vector<double> fold_contributions(const Context& context, const FoldModel& fold, RowSet set) {
  for (Column& column : set.columns) column = context.backend().download(column);
  Average average;
  for (const Forest& forest : fold.forests) {
    average.add(shap_values(forest, InputReader(forest, set.columns, set.rows.size()), set.rows));
  }
  return average.take();
}

Table contribution_table(const Model& model, const std::optional<Column>& ids, std::vector<double> values) {
  const Forest& forest = model.folds.front().forests.front();
  Names names;
  for (size_t k = 0; k < forest.outputs(); ++k) {
    const std::string prefix = forest.outputs() > 1 ? model.classes[k] + ":" : "";
    for (const Input& input : forest.inputs) names.push_back(prefix + input.name);
    names.push_back(prefix + "expected_value");
  }
  Table table;
  if (ids) table.columns.push_back(*ids);
  add_matrix(table, std::move(values), names);
  return table;
}

}  // namespace

Table predict(Context& context, const Model& model, Source rows, const PredictOptions& options) {
  std::vector<size_t> folds(model.folds.size());
  std::ranges::iota(folds, size_t{0});
  if (options.fold) folds = {model.fold_index(*options.fold)};

  if (options.top_k) {
    if (options.contributions) throw InputError("--top-k does not go with --contributions");
    check_top_k(*options.top_k, model.classes, model.folds.front().forests.front().outputs());
  }

  const size_t joins = rows.joins.size();
  Table table = join_all(context, std::move(rows), keys_for(model, options, joins));
  const size_t count = table.rows();
  respell(table, Names{model.id});
  std::optional<Column> ids;
  if (const Column* id = table.find(model.id)) ids = context.backend().download(*id);
  table = apply_schema(std::move(table), model.schema);
  require_columns(table, model, joins);
  if (!model.extra_flag.empty()) set_column(table, constant_column(model.extra_flag, count, 0));

  std::vector<std::vector<Column>> features(folds.size());
  if (model.features)
    features =
        model.features->apply(with_known_ids(on_host(context, table), *model.features), folds, context.compute());
  context.lap("features");

  const bool keep = count <= kFewRows && context.backend().device() == kHost &&
                    std::ranges::all_of(table.columns, [](const Column& column) { return column.device == kHost; });
  Average average;
  for (size_t i = 0; i < folds.size(); ++i) {
    context.progress({.stage = "predict"});
    const FoldModel& fold = model.folds[folds[i]];
    const RowSet set = input_rows(model, table, std::exchange(features[i], {}), count);
    average.add(options.contributions ? fold_contributions(context, fold, set)
                                      : predict_fold(context.backend(), fold, set, keep));
  }
  context.lap("predict");
  if (options.contributions) return contribution_table(model, ids, average.take());
  const Table predictions = submission(model, ids, average.take());
  return options.top_k ? top_classes(predictions, model.classes, *options.top_k) : predictions;
}

}  // namespace foldboost
