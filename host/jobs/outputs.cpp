#include "jobs/outputs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/predict.hpp"
#include "jobs/average.hpp"
#include "model/importance.hpp"

namespace foldboost {
namespace {

size_t outputs_of(const Model& model) { return model.folds.front().forests.front().outputs(); }

Column likeliest_classes(const Model& model, std::span<const double> predictions) {
  const size_t classes = model.classes.size();
  std::vector<int32_t> likeliest(predictions.size() / classes);
  for (size_t row = 0; row < likeliest.size(); ++row) {
    const auto own = predictions.subspan(row * classes, classes);
    likeliest[row] = static_cast<int32_t>(std::ranges::max_element(own) - own.begin());
  }
  return make_text_column(model.target, likeliest, model.classes);
}

/// One measure of each input in each fold.
struct ByFold {
  std::vector<std::vector<double>> of_input;

  void add_fold(std::span<const double> values) {
    of_input.resize(values.size());
    for (size_t i = 0; i < values.size(); ++i) of_input[i].push_back(values[i]);
  }

  Column column(std::string name, double Variation::* part) const {
    std::vector<double> cells(of_input.size());
    std::ranges::transform(of_input, cells.begin(), [&](const auto& values) { return variation_of(values).*part; });
    return make_column(std::move(name), std::move(cells));
  }
};

}  // namespace

std::vector<double> predict_fold(Backend& backend, const FoldModel& fold, const RowSet& rows, bool keep) {
  Average average;
  for (size_t i = 0; i < fold.forests.size(); ++i) {
    const Forest& forest = fold.forests[i];
    std::vector<double> scores =
        keep ? fold.predictors.of(fold.forests, i).scores({forest, rows.columns, rows.rows.size()}, rows.rows)
             : backend.predict(forest, rows);
    apply_link(forest.loss, scores);
    average.add(std::move(scores));
  }
  return average.take();
}

void add_column(Table& table, Column column) {
  while (table.find(column.name) != nullptr) column.name += '_';
  table.columns.push_back(std::move(column));
}

void add_matrix(Table& table, std::vector<double> matrix, std::span<const std::string> names) {
  const Column whole = make_column("", std::move(matrix));
  const auto width = static_cast<int64_t>(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    const double* first = static_cast<const double*>(whole.view.data) + (whole.rows == 0 ? 0 : i);
    add_column(table, {names[i], whole.rows / names.size(), {first, width, Storage::kFloat64}, whole.owner});
  }
}

void add_predictions(Table& table, const Model& model, std::vector<double> predictions) {
  Names names{"prediction"};
  if (outputs_of(model) > 1) {
    names = model.classes;
    for (std::string& name : names) name.insert(0, "prediction_");
  }
  add_matrix(table, std::move(predictions), names);
}

Table submission(const Model& model, const std::optional<Column>& ids, std::vector<double> predictions) {
  Table table;
  if (ids) table.columns.push_back(*ids);
  if (outputs_of(model) == 1) {
    add_column(table, make_column(model.target, std::move(predictions)));
  } else {
    add_column(table, likeliest_classes(model, predictions));
    add_predictions(table, model, std::move(predictions));
  }
  return table;
}

Table importance_table(const Model& model) {
  ByFold gains;
  ByFold splits;
  for (const FoldModel& fold : model.folds) {
    Average gain;
    Average count;
    for (const Forest& forest : fold.forests) {
      Importance found = importance(forest);
      gain.add(std::move(found.gain));
      count.add({found.splits.begin(), found.splits.end()});
    }
    gains.add_fold(gain.take());
    splits.add_fold(count.take());
  }

  Names names;
  for (const Input& input : model.folds.front().forests.front().inputs) names.push_back(input.name);
  std::vector<int32_t> indices(names.size());
  std::ranges::iota(indices, 0);
  Table table{{make_text_column("feature", indices, names), gains.column("gain", &Variation::mean),
               splits.column("splits", &Variation::mean), gains.column("gain_std", &Variation::deviation),
               splits.column("splits_std", &Variation::deviation)}};

  Rows order = all_rows(names.size());
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t row) { return table.columns[1].view[row]; });
  for (Column& column : table.columns) column = take(column, order);
  return table;
}

Variation variation_of(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / count)};
}

}  // namespace foldboost
