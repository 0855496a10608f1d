// A job's tables, joined and checked, before they become one.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "jobs/context.hpp"
#include "jobs/options.hpp"

namespace foldboost {

struct JobRows {
  std::vector<Table> labelled;  // The training table, the validation table if there is one, and then the extra ones.
  size_t first_extra = 1;
  std::optional<Table> test;
  std::vector<Names> join_keys;
  std::string extra_flag;  // The column that numbers the extra tables from 1, and is 0 in the others; or empty.
};

/// The target, id, time, weight, uid, group and fold column, where they are given.
Names role_names(const DataOptions& data, const FoldOptions& folds);

/// Brings the columns with a role to the host, makes times and weights numbers, and checks each row's.
void check_roles(const Context& context, Table& table, const DataOptions& data);

JobRows gather_rows(const Context& context, JobTables tables, const JobOptions& options);

/// One column of all the tables, end to end.
Column stack_column(std::span<const Table> tables, const std::string& name);

/// The schema's columns of all the tables, end to end: labelled rows, and then test rows. A validation or test table
/// must have each of the `required`, and an extra table is missing where it has no column.
Table stack_rows(const Context& context, JobRows rows, std::span<const Column> schema,
                 std::span<const std::string> required);

}  // namespace foldboost
