// From the tables that a job is given to the one that it works on.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "jobs/context.hpp"
#include "jobs/options.hpp"

namespace foldboost {

/// The columns without their cells, for conform(). One that had no values gets an empty dictionary: its kind is
/// unknown, so whatever another table has there is read, as text, and then counts as missing.
std::vector<Column> schema_of(const Table& table);

/// Whether a schema's column stands for text.
bool holds_text(const Column& field);

/// The table with the schema's spellings and kinds. Its other columns stay as they are.
Table apply_schema(Table table, std::span<const Column> schema);

/// Renames the columns that differ from an absent one of `names` only in case and punctuation.
void respell(Table& table, std::span<const std::string> names);

/// Replaces the column of that name, or adds it.
void set_column(Table& table, Column column);

Column constant_column(std::string name, size_t rows, int16_t value);

Table on_host(const Context& context, Table table);

/// The key columns of each of that many joins, from DataOptions::on.
std::vector<Names> join_keys(std::span<const Names> on, size_t joins, const std::string& id);

/// Makes the joins, and notes how many rows each matched. Where two tables have a column of one of the `roles`, only
/// the first's is kept, so that no second copy of a label or a time becomes an input under a suffix.
Table join_all(const Context& context, Source source, std::span<const Names> keys,
               std::span<const std::string> roles = {});

/// Whether each name matches one of the patterns, which are names or globs. A pattern that matches none is an
/// InputError that names the option.
std::vector<bool> match_patterns(std::span<const std::string> names, std::span<const std::string> patterns,
                                 std::string_view option);

}  // namespace foldboost
