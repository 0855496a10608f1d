#include "jobs/explain.hpp"

#include <algorithm>

#include "jobs/jobs.hpp"
#include "jobs/tables.hpp"

namespace foldboost {
namespace {

constexpr size_t kSampleRows = 500;

Table input_values(const Context& context, const Model& model, size_t fold, const Table& rows) {
  Table known = apply_schema(rows, model.schema);
  if (!model.extra_flag.empty()) set_column(known, constant_column(model.extra_flag, rows.rows(), 0));
  if (model.features) {
    const auto built = model.features->apply(known, {&fold, 1}, context.compute());
    for (const Column& column : built.front()) set_column(known, context.backend().download(column));
  }
  Table values;
  for (const Input& input : model.folds[fold].forests.front().inputs) values.columns.push_back(known.at(input.name));
  return values;
}

}  // namespace

Rows sample_rows(size_t first, size_t count) {
  Rows rows(std::min(count, kSampleRows));
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<uint32_t>(first + i * count / rows.size());
  return rows;
}

std::vector<Explanation> explain_sample(Context& context, const Run& run) {
  std::vector<Explanation> explanations;
  if (!run.sample || !run.has_model()) return explanations;
  const Model& model = run.model;
  const Column& folds = run.sample->columns.back();
  for (size_t k = 0; k < model.folds.size(); ++k) {
    Rows own = all_rows(folds.rows);
    std::erase_if(own, [&](uint32_t row) { return folds.view[row] != model.folds[k].number; });
    if (own.empty()) continue;
    Table rows = *run.sample;
    rows.columns.pop_back();
    for (Column& column : rows.columns) column = take(column, own);

    Table contributions = predict(context, model, {rows}, {.fold = model.folds[k].number, .contributions = true});
    if (rows.find(model.id) != nullptr) contributions.columns.erase(contributions.columns.begin());
    explanations.push_back({input_values(context, model, k, rows), std::move(contributions)});
  }
  return explanations;
}

}  // namespace foldboost
