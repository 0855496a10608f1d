#include "jobs/teacher.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "data/cells.hpp"
#include "jobs/jobs.hpp"
#include "jobs/scored.hpp"

namespace foldboost {
namespace {

void check_model(const Task& task, const Run& teacher, const JobRows& rows) {
  if (!teacher.has_model()) throw InputError("--teacher needs a run with a model, and {} has none", teacher.name);
  if (teacher.model.classes != task.model.classes ||
      teacher.model.folds.front().forests.front().outputs() != task.outputs) {
    throw InputError("the teacher, {}, predicts other classes than this run's", teacher.name);
  }
  for (const Column& field : teacher.model.schema) {
    if (rows.labelled.front().find(field.name) != nullptr) continue;
    throw InputError("the teacher needs the column '{}', which {} lacks", field.name, rows.labelled.front().source);
  }
  if (task.row_options.extra.is_set() && rows.labelled.size() == rows.first_extra) {
    throw InputError("--extra-below and --extra-above need --extra");
  }
  if (task.row_options.pseudo.is_set() && !rows.test) throw InputError("--pseudo-below and --pseudo-above need --test");
}

void check_folds(const Task& task, const Run& teacher) {
  const std::string fault =
      fmt::format("the teacher, {}, must have this run's rows and folds, or it has learnt the labels that are scored",
                  teacher.name);
  if (!teacher.oof) throw InputError("{}: it scored no rows", fault);
  const ScoredRows scored(teacher);
  require_same_cells(task.scored.columns.back(), scored.target, fault);
  const Column* ours = id_column(task.scored, task.model);
  const Column* theirs = id_column(*teacher.oof, teacher.model);
  if (ours != nullptr && theirs != nullptr) require_same_cells(*ours, *theirs, fault);

  if (scored.folds.size() != task.folds.size()) {
    throw InputError("{}: it has {} folds, not {}", fault, scored.folds.size(), task.folds.size());
  }
  for (size_t k = 0; k < task.folds.size(); ++k) {
    if (!std::ranges::equal(task.folds[k].valid, scored.folds[k], {}, {},
                            [&](uint32_t row) { return row + task.first_scored; })) {
      throw InputError("{}: fold {} scores other rows", fault, task.fold_numbers[k]);
    }
  }
}

/// One fold of a teacher, or without a number, the mean of all.
struct Adviser {
  Context& context;
  const Model& model;
  size_t outputs;
  std::optional<int> fold;

  /// [row][output]. As in training, extra rows are missing where they have no column.
  std::vector<double> predictions(Table table) const {
    const size_t rows = table.rows();
    for (const Column& field : model.schema) {
      if (table.find(field.name) == nullptr) table.columns.push_back(missing_column(field.name, rows));
    }
    return last_columns(predict(context, model, {std::move(table)}, {.fold = fold}), outputs);
  }
};

/// Returns how many extra rows the fold keeps.
size_t choose_extra(const Adviser& adviser, const Task& task, const JobRows& rows, Fold& fold) {
  const size_t first = task.first_scored + task.scored.rows();
  const size_t outputs = task.outputs;
  std::vector<bool> chosen;
  for (const Table& extra : std::span(rows.labelled).subspan(rows.first_extra)) {
    const std::vector<double> predictions = adviser.predictions(extra);
    for (size_t row = 0; row < extra.rows(); ++row) {
      const size_t own_class = outputs > 1 ? static_cast<size_t>(task.targets.labels[first + chosen.size()]) : 0;
      chosen.push_back(task.row_options.extra.passes(predictions[row * outputs + own_class]));
    }
  }
  std::erase_if(fold.train, [&](uint32_t row) { return row >= first && !chosen[row - first]; });
  return std::ranges::count_if(fold.train, [first](uint32_t row) { return row >= first; });
}

PseudoLabels label_test_rows(const Adviser& adviser, const Task& task, const Table& test) {
  const Cut& cut = task.row_options.pseudo;
  const size_t outputs = task.outputs;
  const std::vector<double> predictions = adviser.predictions(test);
  PseudoLabels pseudo;
  for (size_t row = 0; row < test.rows(); ++row) {
    const auto own = std::span(predictions).subspan(row * outputs, outputs);
    const auto highest = std::ranges::max_element(own);
    if (!cut.passes(*highest)) continue;
    pseudo.rows.push_back(task.test_rows[row]);
    const bool positive = cut.above && *highest > *cut.above;
    pseudo.labels.push_back(outputs > 1 ? static_cast<double>(highest - own.begin()) : positive ? 1 : 0);
  }
  return pseudo;
}

std::string count_range(std::span<const size_t> counts) {
  const auto [least, most] = std::ranges::minmax(counts);
  return least == most ? std::to_string(least) : fmt::format("{} to {}", least, most);
}

}  // namespace

void follow_teacher(Context& context, Task& task, const Run& teacher, const JobRows& rows) {
  check_model(task, teacher, rows);
  const bool scores_rows = !task.folds.front().valid.empty();
  if (scores_rows) check_folds(task, teacher);

  std::vector<size_t> extra_counts;
  std::vector<size_t> pseudo_counts;
  for (size_t k = 0; k < task.folds.size(); ++k) {
    Adviser adviser{context, teacher.model, task.outputs};
    if (scores_rows) adviser.fold = teacher.model.folds[k].number;
    if (task.row_options.extra.is_set()) extra_counts.push_back(choose_extra(adviser, task, rows, task.folds[k]));
    if (task.row_options.pseudo.is_set() && rows.test) {
      pseudo_counts.push_back(task.pseudo.emplace_back(label_test_rows(adviser, task, *rows.test)).rows.size());
    }
  }
  if (!extra_counts.empty()) {
    context.note(fmt::format("the teacher chose {} extra rows for each fold", count_range(extra_counts)));
  }
  if (!pseudo_counts.empty()) {
    context.note(fmt::format("the teacher labelled {} test rows for each fold", count_range(pseudo_counts)));
  }
}

}  // namespace foldboost
