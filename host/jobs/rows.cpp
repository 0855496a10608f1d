#include "jobs/rows.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/error.hpp"
#include "data/cells.hpp"
#include "data/convert.hpp"
#include "data/join.hpp"
#include "jobs/tables.hpp"
#include "jobs/target.hpp"

namespace foldboost {
namespace {

void require_rows(const Table& table) {
  if (table.rows() == 0) throw InputError("{} has no rows", table.source);
}

Table select(Table table, std::span<const Column> schema) {
  std::unordered_set<std::string_view> wanted;
  for (const Column& field : schema) wanted.insert(field.name);
  std::erase_if(table.columns, [&](const Column& column) { return !wanted.contains(column.name); });
  return table;
}

/// Whether the table has all the columns that a join would bring.
bool is_joined(Table table, const Table& right) {
  const Names names = right.names();
  respell(table, names);
  return std::ranges::all_of(names, [&](const std::string& name) { return table.find(name) != nullptr; });
}

/// A validation or test table with its own joins, or else with those of the training table. Those suit a table of
/// cards or shops, but a table of the training rows' details would leave these rows blank, and is refused.
Table join_like_training(const Context& context, Source source, const Source& train, std::span<const Names> keys,
                         std::span<const std::string> roles, std::string_view option) {
  require_rows(source.table);
  if (!source.joins.empty()) {
    if (source.joins.size() == keys.size()) return join_all(context, std::move(source), keys, roles);
    throw InputError("{} is given {} times and --join {}; give one for each", option, source.joins.size(), keys.size());
  }
  Table table = std::move(source.table);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (is_joined(table, train.joins[i])) continue;
    const size_t own_columns = table.columns.size();
    table = join_all(context, {std::move(table), {train.joins[i]}}, keys.subspan(i, 1), roles);
    const auto has_values = [](const Column& column) { return find_row(column, std::not_fn(is_missing)).has_value(); };
    if (std::ranges::none_of(std::span(table.columns).subspan(own_columns), has_values)) {
      throw InputError("no row of {} has a match in {}; name its own table with {}", table.source,
                       train.joins[i].source, option);
    }
  }
  return table;
}

void drop_label_copies(const Context& context, Table& table, size_t own_columns, std::span<const std::string> roles,
                       const std::string& target) {
  const Column labels = table.at(target);
  const auto joined = table.columns.begin() + static_cast<ptrdiff_t>(own_columns);
  const auto kept_end = std::remove_if(joined, table.columns.end(), [&](const Column& column) {
    if (std::ranges::contains(roles, column.name) || !is_copy_of(column, labels)) return false;
    context.note(fmt::format("the joined column '{}' is a copy of the target, and is left out", column.name));
    return true;
  });
  table.columns.erase(kept_end, table.columns.end());
}

Table training_table(const Context& context, Source source, std::span<const Names> keys, const JobOptions& options) {
  const Names roles = role_names(options.data, options.folds);
  require_rows(source.table);
  const size_t own_columns = source.table.columns.size();
  Table table = join_all(context, std::move(source), keys, roles);
  check_roles(context, table, options.data);
  drop_label_copies(context, table, own_columns, roles, options.data.target);
  for (Column& column : table.columns) {
    if (column.is_text() && column.device == kHost && !find_row(column, std::not_fn(is_missing))) {
      column = missing_column(column.name, column.rows);  // As a file with no values there would give.
    }
  }
  return table;
}

/// Gives a validation or extra table the training table's names, and checks its roles. It need have no id.
Table labelled_table(const Context& context, Table table, const Table& train, DataOptions data) {
  require_rows(table);
  respell(table, train.names());
  data.id.clear();
  check_roles(context, table, data);
  return table;
}

void rename_target(Table& extra, const DataOptions& data) {
  if (data.extra_target.empty() || data.extra_target == data.target) return;
  Column target = extra.at(data.extra_target);
  std::erase_if(extra.columns, [&](const Column& column) { return column.name == data.extra_target; });
  target.name = data.target;
  set_column(extra, std::move(target));
}

void add_extra_flag(JobRows& rows) {
  rows.extra_flag = "extra_source";
  while (rows.labelled.front().find(rows.extra_flag) != nullptr) rows.extra_flag += '_';
  for (size_t i = 0; i < rows.labelled.size(); ++i) {
    const auto number = static_cast<int16_t>(i < rows.first_extra ? 0 : i - rows.first_extra + 1);
    set_column(rows.labelled[i], constant_column(rows.extra_flag, rows.labelled[i].rows(), number));
  }
  if (rows.test) set_column(*rows.test, constant_column(rows.extra_flag, rows.test->rows(), 0));
}

}  // namespace

Names role_names(const DataOptions& data, const FoldOptions& folds) {
  Names roles{data.id, data.time, data.weight, data.uid, folds.group, folds.fold_column};
  std::erase(roles, "");
  if (std::ranges::contains(roles, data.target)) {
    throw InputError("'{}' is the target, and cannot have another role too", data.target);
  }
  if (!data.target.empty()) roles.push_back(data.target);
  return roles;
}

void check_roles(const Context& context, Table& table, const DataOptions& data) {
  const auto check = [&](const std::string& name, bool numeric, void (*check_rows)(const Column&, std::string_view)) {
    if (name.empty()) return;
    Column column = context.backend().download(table.at(name));
    if (numeric) column = to_numbers(column, {}, locate_rows(table.source));
    if (check_rows != nullptr) check_rows(column, table.source);
    set_column(table, std::move(column));
  };
  check(data.target, false, check_labels);
  check(data.id, false, nullptr);
  check(data.time, true, check_times);
  check(data.weight, true, check_weights);
}

JobRows gather_rows(const Context& context, JobTables tables, const JobOptions& options) {
  const DataOptions& data = options.data;
  const Names roles = role_names(data, options.folds);
  JobRows rows{.join_keys = join_keys(data.on, tables.train.joins.size(), data.id)};
  rows.labelled.push_back(training_table(context, tables.train, rows.join_keys, options));
  const Table train = rows.labelled.front();

  if (tables.valid) {
    Table valid =
        join_like_training(context, *std::move(tables.valid), tables.train, rows.join_keys, roles, "--valid-join");
    rows.labelled.push_back(labelled_table(context, std::move(valid), train, data));
  }
  rows.first_extra = rows.labelled.size();
  for (Table& extra : tables.extra) {
    rename_target(extra, data);
    const Table& added = rows.labelled.emplace_back(labelled_table(context, std::move(extra), train, data));
    if (train.find(options.folds.group) != nullptr) added.at(options.folds.group);
    const auto shared =
        std::ranges::count_if(train.columns, [&](const Column& column) { return added.find(column.name); });
    context.note(fmt::format("{}: {} extra rows, with {} of the {} columns", added.source, added.rows(), shared,
                             train.columns.size()));
  }
  if (tables.test) {
    rows.test =
        join_like_training(context, *std::move(tables.test), tables.train, rows.join_keys, roles, "--test-join");
    respell(*rows.test, train.names());
    if (train.find(data.uid) != nullptr) rows.test->at(data.uid);
  }
  if (!tables.extra.empty()) add_extra_flag(rows);
  return rows;
}

Column stack_column(std::span<const Table> tables, const std::string& name) {
  Table stacked{{tables.front().at(name)}, tables.front().source};
  for (const Table& table : tables.subspan(1)) {
    Table part = conform({{table.at(name)}, table.source}, stacked.columns);
    stacked = append_rows(std::move(stacked), std::move(part));
  }
  return stacked.columns.front();
}

Table stack_rows(const Context& context, JobRows rows, std::span<const Column> schema,
                 std::span<const std::string> required) {
  std::vector<Table> parts = std::move(rows.labelled);
  const size_t labelled = parts.size();
  if (rows.test) parts.push_back(*std::move(rows.test));
  Table stacked = select(std::move(parts.front()), schema);
  for (size_t i = 1; i < parts.size(); ++i) {
    if (i < rows.first_extra || i >= labelled) {
      for (const std::string& name : required) parts[i].at(name);
    }
    const size_t count = parts[i].rows();
    Table part = apply_schema(on_host(context, select(std::move(parts[i]), schema)), schema);
    if (part.columns.empty()) part.columns.push_back(missing_column("", count));  // Keeps its number of rows.
    stacked = append_rows(on_host(context, std::move(stacked)), std::move(part));
  }
  return stacked;
}

}  // namespace foldboost
