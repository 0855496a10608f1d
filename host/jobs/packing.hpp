// A job taken apart, so that another process can put it together: its options as JSON, and its tables as a list.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jobs/options.hpp"

namespace foldboost {

/// An object with a member for each field, under the field's name.
std::string options_to_json(const JobOptions& options);
JobOptions options_from_json(std::string_view text);

/// Tables with their roles: "train", "valid" or "test", each followed by its "join"s, and "extra".
using TableList = std::vector<std::pair<std::string, Table>>;

TableList list_tables(const JobTables& tables);
JobTables gather_tables(const TableList& list);

}  // namespace foldboost
