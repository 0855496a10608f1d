#include "jobs/packing.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

namespace foldboost {

// The binding compiles only if every field is listed, so a new option cannot be lost on its way to a sweep's worker.
#define EVERY_FIELD(Type, ...)                          \
  NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, __VA_ARGS__) \
  inline void lists_every_field(const Type& options) { [[maybe_unused]] const auto& [__VA_ARGS__] = options; }

EVERY_FIELD(DataOptions, target, id, time, weight, positive, extra_target, on, drop, categorical, features,
            features_source, uid)
EVERY_FIELD(FoldOptions, split, folds, gap, group, fold_column, fold_seed)
EVERY_FIELD(Cut, below, above)
EVERY_FIELD(RowOptions, undersample, oversample, extra, pseudo)
EVERY_FIELD(ResultOptions, average_by_uid, threshold, top_k)
EVERY_FIELD(JobOptions, data, folds, params, seeds, rows, results)

std::string options_to_json(const JobOptions& options) {
  return nlohmann::json(options).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

JobOptions options_from_json(std::string_view text) {
  try {
    return nlohmann::json::parse(text).get<JobOptions>();
  } catch (const nlohmann::json::exception& error) {
    throw InputError("an option has a value that a job cannot take: {}", error.what());
  }
}

TableList list_tables(const JobTables& tables) {
  const auto& [train, valid, test, extra, teacher] = tables;  // Likewise, for a new kind of table.
  if (teacher) throw InputError("a sweep takes no teacher");
  TableList list;
  const auto add = [&](const char* role, const Source& source) {
    list.emplace_back(role, source.table);
    for (const Table& join : source.joins) list.emplace_back("join", join);
  };
  add("train", train);
  if (valid) add("valid", *valid);
  if (test) add("test", *test);
  for (const Table& table : extra) list.emplace_back("extra", table);
  return list;
}

JobTables gather_tables(const TableList& list) {
  JobTables tables;
  Source* source = &tables.train;
  for (const auto& [role, table] : list) {
    if (role == "valid") source = &tables.valid.emplace();
    if (role == "test") source = &tables.test.emplace();
    if (role == "join") {
      source->joins.push_back(table);
    } else if (role == "extra") {
      tables.extra.push_back(table);
    } else {
      source->table = table;
    }
  }
  return tables;
}

}  // namespace foldboost
