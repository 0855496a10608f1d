#include "jobs/tables.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/error.hpp"
#include "data/cells.hpp"
#include "data/convert.hpp"
#include "data/join.hpp"

namespace foldboost {

std::vector<Column> schema_of(const Table& table) {
  std::vector<Column> schema;
  for (const Column& column : table.columns) {
    const bool has_values = column.device != kHost || find_row(column, std::not_fn(is_missing));
    schema.push_back(
        {.name = column.name, .dictionary = has_values ? column.dictionary : std::make_shared<const Dictionary>()});
  }
  return schema;
}

bool holds_text(const Column& field) { return field.is_text() && !field.dictionary->empty(); }

Table apply_schema(Table table, std::span<const Column> schema) {
  table = conform(std::move(table), schema);
  for (const Column& field : schema) {
    if (field.is_text() && !holds_text(field) && table.find(field.name) != nullptr) {
      set_column(table, missing_column(field.name, table.rows()));
    }
  }
  return table;
}

void respell(Table& table, std::span<const std::string> names) {
  std::vector<Column> expected;
  for (const std::string& name : names) {
    if (!name.empty()) expected.push_back({.name = name});
  }
  const Names respelt = match_names(table.names(), expected);
  for (size_t i = 0; i < respelt.size(); ++i) table.columns[i].name = respelt[i];
}

void set_column(Table& table, Column column) {
  const auto found = std::ranges::find(table.columns, column.name, &Column::name);
  if (found != table.columns.end()) {
    *found = std::move(column);
  } else {
    table.columns.push_back(std::move(column));
  }
}

Column constant_column(std::string name, size_t rows, int16_t value) {
  return make_column(std::move(name), std::vector<int16_t>(rows, value));
}

Table on_host(const Context& context, Table table) {
  for (Column& column : table.columns) column = context.backend().download(column);
  return table;
}

std::vector<Names> join_keys(std::span<const Names> on, size_t joins, const std::string& id) {
  if (joins == 0) return {};
  if (on.empty() && id.empty()) throw InputError("--join needs --on, to name the key columns");
  if (on.size() > 1 && on.size() != joins) {
    throw InputError("--on is given {} times for {} joins; give it once, or once for each", on.size(), joins);
  }
  if (std::ranges::any_of(on, &Names::empty)) throw InputError("--on names no column");
  if (on.size() == joins) return {on.begin(), on.end()};
  return std::vector<Names>(joins, on.empty() ? Names{id} : on.front());
}

Table join_all(const Context& context, Source source, std::span<const Names> keys, std::span<const std::string> roles) {
  Table table = std::move(source.table);
  for (size_t i = 0; i < source.joins.size(); ++i) {
    Table right = on_host(context, std::move(source.joins[i]));
    respell(table, keys[i]);
    respell(right, keys[i]);
    std::erase_if(right.columns, [&](const Column& column) {
      return std::ranges::contains(roles, column.name) && !std::ranges::contains(keys[i], column.name) &&
             table.find(column.name) != nullptr;
    });
    table = on_host(context, std::move(table));
    const Rows matches = match_rows(table, right, keys[i]);
    context.note(fmt::format("{}: {} of {} rows have a match in {}", table.source,
                             matches.size() - std::ranges::count(matches, kNoRow), matches.size(), right.source));
    table = left_join(std::move(table), std::move(right), keys[i], matches);
  }
  return table;
}

std::vector<bool> match_patterns(std::span<const std::string> names, std::span<const std::string> patterns,
                                 std::string_view option) {
  std::vector<bool> matched(names.size());
  for (const std::string& pattern : patterns) {
    const bool is_name = std::ranges::contains(names, pattern);  // As `x[0]` may be.
    bool any = false;
    for (size_t i = 0; i < names.size(); ++i) {
      if (is_name ? names[i] == pattern : fnmatch(pattern.c_str(), names[i].c_str(), FNM_NOESCAPE) == 0) {
        matched[i] = any = true;
      }
    }
    if (!any) throw InputError("{}: no column or feature matches '{}'{}", option, pattern, suggestion(pattern, names));
  }
  return matched;
}

}  // namespace foldboost
