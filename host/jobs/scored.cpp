#include "jobs/scored.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "data/builders.hpp"
#include "data/cells.hpp"
#include "data/convert.hpp"
#include "data/words.hpp"
#include "jobs/task.hpp"

namespace foldboost {
namespace {

/// The target of a run with two classes may have each in several cases.
Column in_case_of(const Column& target, const Names& classes) {
  if (!target.is_text() || classes.size() != 2) return target;
  Names words = *target.dictionary;
  for (std::string& word : words) {
    const auto found = std::ranges::find(classes, ascii_lower(word), ascii_lower);
    if (found != classes.end() && !std::ranges::contains(classes, word)) word = *found;
  }
  return respell(target, std::move(words));
}

/// Each row's place among the classes, or NaN; with no classes, the numbers.
std::vector<double> labels_of(const Column& target, const Names& classes) {
  if (classes.empty()) return numbers_of(to_numbers(target, {}, locate_rows("the run's scored rows")));
  const Rows places = all_rows(classes.size());
  const Column named = make_text_column(target.name, std::vector<int32_t>(places.begin(), places.end()), classes);
  std::vector<double> class_of_word(named.dictionary->size());
  for (const uint32_t k : places) class_of_word[static_cast<size_t>(named.view[k])] = k;

  const Column spelt = conform({{in_case_of(target, classes)}}, {&named, 1}).columns.front();
  std::vector<double> labels = numbers_of(recode(spelt, named.dictionary));
  for (double& label : labels) label = is_missing(label) ? label : class_of_word[static_cast<size_t>(label)];
  return labels;
}

}  // namespace

Params scoring_params(const Run& run) {
  Params params = parse_params(run.model.params);
  if (params.metrics.empty()) throw InputError("{} has no metric", run.name);
  return params;
}

std::vector<double> last_columns(const Table& table, size_t count) {
  std::vector<double> matrix(table.rows() * count);
  const auto columns = std::span(table.columns).last(count);
  for (size_t row = 0; row < table.rows(); ++row) {
    for (size_t k = 0; k < count; ++k) matrix[row * count + k] = columns[k].view[row];
  }
  return matrix;
}

const Column* id_column(const Table& table, const Model& model) {
  return !model.id.empty() && table.columns.front().name == model.id ? &table.columns.front() : nullptr;
}

void require_same_cells(const Column& ours, const Column& theirs, std::string_view fault) {
  if (ours.rows != theirs.rows) throw InputError("{}: there are {} rows against {}", fault, ours.rows, theirs.rows);
  const bool numbers = !ours.is_text() && !theirs.is_text();
  for (size_t row = 0; row < ours.rows; ++row) {
    if (numbers && exact_value(ours, row) == exact_value(theirs, row)) continue;
    if (cell_text(ours, row) == cell_text(theirs, row)) continue;
    throw InputError("{}: in row {}, '{}' is '{}' against '{}'", fault, row + 1, ours.name, cell_text(ours, row),
                     cell_text(theirs, row));
  }
}

ScoredRows::ScoredRows(const Run& run) : folds(run.model.folds.size()) {
  if (!run.oof) throw InputError("{} scored no rows", run.name);
  const Params params = scoring_params(run);
  loss = params.loss;
  metric = params.metrics.front();
  const auto columns = std::span(run.oof->columns).last(outputs() + 2);  // The fold, the target and the predictions.
  target = columns[1];
  targets.labels = labels_of(target, run.model.classes);
  if (const Column* weight = run.oof_details ? run.oof_details->find(kWeightColumn) : nullptr) {
    targets.weights = numbers_of(*weight);
  }
  predictions = last_columns(*run.oof, outputs());

  for (uint32_t row = 0; row < target.rows; ++row) {
    const double number = columns[0].view[row];
    if (is_missing(number)) continue;
    const auto fold = std::ranges::find(run.model.folds, number, &FoldModel::number);
    const auto own = std::span(predictions).subspan(row * outputs(), outputs());
    if (fold == run.model.folds.end() || is_missing(targets.labels[row]) ||
        !std::ranges::all_of(own, [](double value) { return std::isfinite(value); })) {
      throw InputError("row {} of the scored rows of {} has a fold, a target or a prediction that cannot be that run's",
                       row + 1, run.name);
    }
    folds[fold - run.model.folds.begin()].push_back(row);
    rows.push_back(row);
  }
}

double ScoredRows::score(std::span<const uint32_t> some) const {
  return evaluate(metric, loss, take_rows(predictions, outputs(), some), take(targets, some));
}

double ScoredRows::score_or_missing(std::span<const uint32_t> some) const {
  try {
    return score(some);
  } catch (const InputError&) {
    return kMissing;
  }
}

}  // namespace foldboost
