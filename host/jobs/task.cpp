#include "jobs/task.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/error.hpp"
#include "base/vectors.hpp"
#include "data/category_check.hpp"
#include "data/cells.hpp"
#include "data/codes.hpp"
#include "data/convert.hpp"
#include "jobs/copies.hpp"
#include "jobs/explain.hpp"
#include "jobs/rows.hpp"
#include "jobs/tables.hpp"
#include "jobs/target.hpp"
#include "jobs/teacher.hpp"
#include "train/plan.hpp"

namespace foldboost {
namespace {

constexpr int kMostSeeds = 1000;

using std::ranges::contains;

/// Fills in the task's feature inputs and categorical flags, and returns the names of its raw inputs.
Names choose_inputs(const Context& context, Task& task, const Table& train, const features::Program& program,
                    const JobOptions& options) {
  const Names roles = role_names(options.data, options.folds);
  Names names = train.names();
  for (const features::Field& output : program.outputs()) names.push_back(output.name);
  const std::vector<bool> dropped = match_patterns(names, options.data.drop, "--drop");
  const std::vector<bool> categorical = match_patterns(names, options.data.categorical, "--categorical");

  Names raw;
  const size_t columns = train.columns.size();
  for (size_t i = 0; i < names.size(); ++i) {
    if (dropped[i] || (i < columns && contains(roles, names[i]))) continue;
    if (i < columns && !categorical[i] && is_placeholder_name(names[i])) {  // From a frame: files are read without it.
      context.note(fmt::format("{}: column '{}' has no name, and is left out", train.source, names[i]));
      continue;
    }
    if (i < columns && categorical[i]) check_categories_differ(train.columns[i]);
    i < columns ? raw.push_back(names[i]) : task.feature_inputs.push_back(i - columns);
    task.categorical.push_back(categorical[i] ||
                               (i < columns ? train.columns[i].is_text() : program.outputs()[i - columns].is_text));
  }
  if (task.categorical.empty()) throw InputError("{} has no column left to be a model input", train.source);
  return raw;
}

Table named_columns(const Table& table, std::span<const std::string> names) {
  const std::unordered_set<std::string_view> wanted(names.begin(), names.end());
  Table result{.source = table.source};
  std::ranges::copy_if(table.columns, std::back_inserter(result.columns),
                       [&](const Column& column) { return wanted.contains(column.name); });
  return result;
}

/// Batch checks this too, but knows a row only by its place in a fold.
void check_label_range(const Task& task, const LossSettings& loss, std::span<const Table> tables) {
  std::span<const double> labels = task.targets.labels;
  for (const Table& table : tables) {
    if (const auto row = find_first(table.rows(), [&](size_t i) { return label_fault(loss, labels[i]) != nullptr; })) {
      throw InputError("row {} of {}: the target '{}' is {}, and objective={} needs it to be {}", *row + 1,
                       table.source, task.model.target, labels[*row], objective_name(loss.objective),
                       label_fault(loss, labels[*row]));
    }
    labels = labels.subspan(table.rows());
  }
}

void keep_ids(const Context& context, Task& task, const JobRows& rows, const DataOptions& data) {
  const Table& scored = rows.labelled[rows.first_extra - 1];
  if (const Column* id = scored.find(data.id)) task.scored.columns.push_back(context.backend().download(*id));
  task.scored.columns.push_back(scored.at(data.target));
  task.first_scored = rows.first_extra > 1 ? rows.labelled.front().rows() : 0;
  if (!rows.test) return;
  if (!data.id.empty()) task.test_ids = context.backend().download(rows.test->at(data.id));
  task.test_rows = all_rows(rows.test->rows());
  for (uint32_t& row : task.test_rows) row += static_cast<uint32_t>(task.targets.labels.size());
}

/// Where one table's ids are text and the training table's are numbers, all become text.
void reconcile_ids(JobRows& rows, const std::string& id) {
  const auto has_text_id = [&](const Table& table) { return table.find(id) != nullptr && table.at(id).is_text(); };
  if (std::ranges::any_of(rows.labelled, has_text_id) || (rows.test && has_text_id(*rows.test))) {
    set_column(rows.labelled.front(), to_text(rows.labelled.front().at(id)));
  }
}

/// One table of all rows. It has the model's schema, and what the split and the feature engine read.
Table stack_task(const Context& context, Task& task, JobRows rows, const Names& raw_inputs,
                 const features::Program& program, const JobOptions& options) {
  Names required = raw_inputs;
  for (const features::Field& input : program.inputs()) required.push_back(input.name);
  task.model.schema = schema_of(named_columns(rows.labelled.front(), required));
  std::erase_if(task.model.schema, [&](const Column& field) { return field.name == rows.extra_flag; });

  const DataOptions& data = options.data;
  for (const features::Field& read : program.reads()) {
    if (read.name != data.target && !contains(required, read.name)) required.push_back(read.name);
  }
  Names kept = required;
  kept.insert(kept.end(), {data.time, data.uid, options.folds.group});
  task.identity = data.id.empty() ? raw_inputs : Names{data.id};
  if (!data.id.empty() && !program.names().empty() && !contains(kept, data.id)) {
    reconcile_ids(rows, data.id);
    kept.push_back(data.id);
  }
  const std::vector<Column> schema = schema_of(named_columns(rows.labelled.front(), kept));
  return stack_rows(context, std::move(rows), schema, required);
}

/// The labels over all rows of the table, of which the test rows have none.
Column padded(const Column& labels, size_t test_rows) {
  Rows rows = all_rows(labels.rows);
  rows.resize(labels.rows + test_rows, kNoRow);
  return take(labels, rows);
}

/// What a report shows beside the predictions. `table` has all rows.
void keep_details(const Context& context, Task& task, const Table& table, const DataOptions& data) {
  const Rows scored = tabulate<uint32_t>(task.scored.rows(), [&](size_t i) { return task.first_scored + i; });
  if (!data.time.empty()) task.details.columns.emplace_back(take(table.at(data.time), scored)).name = kTimeColumn;
  if (!data.weight.empty())
    task.details.columns.push_back(make_column(kWeightColumn, take(task.targets, scored).weights));

  Names kept = Table{task.model.schema}.names();
  kept.push_back(data.id);
  const Rows sample = sample_rows(task.first_scored, scored.size());
  for (const Column& column : named_columns(table, kept).columns) {
    task.sample.columns.push_back(take(context.backend().download(column), sample));
  }
}

struct Unsplit {
  Task task;
  Column labels;
  std::optional<Column> fold_column;
  std::string source;
  JobRows for_teacher;  // Kept only if there is one.
  std::vector<Copies> copies;
};

Unsplit make_task(Context& context, JobTables tables, const JobOptions& options) {
  const DataOptions& data = options.data;
  if (data.target.empty()) throw InputError("--target is required");
  if (options.seeds < 1 || options.seeds > kMostSeeds) {
    throw InputError("--seeds must be from 1 to {}, not {}", kMostSeeds, options.seeds);
  }
  const bool has_teacher = tables.teacher != nullptr;
  JobRows rows = gather_rows(context, std::move(tables), options);
  Target target = encode_target(stack_column(rows.labelled, data.target), data.positive, options.params);
  const FoldOptions fold_options = resolve_split(options.folds, data.time, !target.classes.empty());

  Unsplit result{.labels = target.column, .source = rows.labelled.front().source};
  Task& task = result.task;
  task.model = {data.target, target.classes, data.id, rows.join_keys, rows.extra_flag};
  task.inferred = target.inferred;
  task.targets.labels = std::move(target.labels);
  if (!data.weight.empty()) task.targets.weights = numbers_of(stack_column(rows.labelled, data.weight));
  const LossSettings loss = task_params(task, options.params).loss;
  check_label_range(task, loss, rows.labelled);
  task.outputs = static_cast<size_t>(loss.num_class);
  check_workflow_options(options, has_teacher, target.classes, task.outputs);
  task.row_options = options.rows;
  task.results = options.results;
  if (task.results.top_k) task.inferred.emplace_back("metric", fmt::format("map@{}", *task.results.top_k));
  if (has_teacher) result.for_teacher = rows;
  keep_ids(context, task, rows, data);
  result.copies = find_copies(context, rows, task.targets.labels, options);

  Table& train = rows.labelled.front();
  if (!fold_options.fold_column.empty()) {
    result.fold_column = context.backend().download(train.at(fold_options.fold_column));
  }
  set_column(train, take(target.column, all_rows(train.rows())));
  const features::Program program(data.features, train, {data.target, data.time}, data.features_source);
  if (!fold_options.group.empty() && !contains(program.names(), fold_options.group)) {
    set_column(train, context.backend().download(train.at(fold_options.group)));
  }
  const bool uid_is_feature = contains(program.names(), data.uid);
  if (!data.uid.empty() && !uid_is_feature) set_column(train, context.backend().download(train.at(data.uid)));
  const Names raw_inputs = choose_inputs(context, task, train, program, options);
  Table table = stack_task(context, task, std::move(rows), raw_inputs, program, options);
  keep_details(context, task, table, data);

  if (!program.names().empty()) {
    table = on_host(context, std::move(table));
    set_column(table, padded(target.column, task.test_rows.size()));
    task.engine.emplace(program, table, context.compute());
    task.needs_inner_folds = program.needs_inner_folds();
  }
  task.splitter =
      make_splitter(fold_options, table, data.time, target.column.rows, program, task.engine ? &*task.engine : nullptr);
  if (!data.uid.empty()) task.uids = number_uids(uid_is_feature ? task.engine->column(data.uid) : table.at(data.uid));
  for (const Column& column : named_columns(table, raw_inputs).columns) {
    task.raw_inputs.push_back(context.backend().upload(column));
  }
  return result;
}

}  // namespace

void check_side(const Task& task, const Rows& rows, const std::string& side) {
  const Targets& targets = task.targets;
  std::optional<double> first;
  for (const uint32_t row : rows) {
    if (!targets.weights.empty() && targets.weights[row] == 0) continue;
    if (task.model.classes.empty() || (first && *first != targets.labels[row])) return;
    first = targets.labels[row];
  }
  if (rows.empty()) throw InputError("there are no {}", side);
  if (!first) throw InputError("all {} have a weight of 0", side);
  throw InputError("the {} have only one class: '{}' is always '{}'{}", side, task.model.target,
                   task.model.classes[static_cast<size_t>(*first)],
                   targets.weights.empty() ? "" : " where the weight is above 0");
}

Task cross_validation_task(Context& context, JobTables tables, const JobOptions& options) {
  if (tables.valid) throw InputError("cross-validation takes no validation table");
  const std::shared_ptr<const Run> teacher = tables.teacher;
  auto [task, labels, fold_column, source, rows, copies] = make_task(context, std::move(tables), options);
  NumberedFolds cut = fold_column ? column_folds(*fold_column, labels.rows, source)
                                  : outer_folds(task.splitter, labels, task.scored.rows());
  task.folds = std::move(cut.folds);
  task.fold_numbers = std::move(cut.numbers);
  leave_out_copies(context, copies, task.first_scored, task.folds);
  if (teacher) follow_teacher(context, task, *teacher, rows);
  for (size_t k = 0; k < task.folds.size(); ++k) {
    check_side(task, task.folds[k].valid, fmt::format("scored rows in fold {}", task.fold_numbers[k]));
    check_side(task, task.folds[k].train, fmt::format("training rows in fold {}", task.fold_numbers[k]));
  }
  context.lap("prepare");
  return std::move(task);
}

Task training_task(Context& context, JobTables tables, const JobOptions& options) {
  const bool has_valid = tables.valid.has_value();
  const std::shared_ptr<const Run> teacher = tables.teacher;
  Unsplit unsplit = make_task(context, std::move(tables), options);
  Task task = std::move(unsplit.task);
  Assignment assignment(task.first_scored, kNeverScored);
  if (has_valid) assignment.resize(task.first_scored + task.scored.rows(), 0);
  task.folds = complement_folds(assignment, task.targets.labels.size(), 1);
  task.fold_numbers = {1};
  leave_out_copies(context, unsplit.copies, task.first_scored, task.folds);
  if (teacher) follow_teacher(context, task, *teacher, unsplit.for_teacher);
  if (has_valid) check_side(task, task.folds.front().valid, "validation rows");
  check_side(task, task.folds.front().train, "training rows");
  context.lap("prepare");
  return task;
}

Params task_params(const Task& task, const ParamList& given) {
  ParamList list = task.inferred;
  list.append_range(given);
  Params params = parse_params(list);
  if (params.metrics.empty())
    throw InputError("a run needs a metric to be scored by; leave `metric` out for the default");
  return params;
}

}  // namespace foldboost
