#include "cli/inputs.hpp"

#include <algorithm>
#include <array>
#include <exception>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "cli/options.hpp"
#include "cli/workflows.hpp"
#include "data/join.hpp"
#include "jobs/run.hpp"
#include "jobs/tables.hpp"

namespace foldboost::cli {
namespace {

Names given(Names names) {
  std::erase(names, "");
  return names;
}

ReadOptions training_options(const Arguments& arguments, const DataOptions& data, const FoldOptions& folds) {
  ReadOptions options = read_options(arguments);
  options.exact = given({data.id});
  options.numeric = given({data.time, data.weight, folds.fold_column});
  options.labels = given({data.target, data.extra_target});
  options.dropped = data.drop;
  options.categorical = data.categorical;
  options.categorical.append_range(given({folds.group, data.uid}));  // Groups and keys may mix numbers and words.
  for (const Names& keys : data.on) options.categorical.append_range(keys);
  return options;
}

/// Reads other tables as their counterparts in training were read, and only the columns that those had.
class Follower {
 public:
  Follower(ReadOptions options, const Source& train, const DataOptions& data)
      : options_(std::move(options)), id_(data.id) {
    options_.wanted = train.table.names();
    for (const Table& right : train.joins) options_.wanted.append_range(right.names());
    options_.wanted.append_range(given({data.extra_target}));
  }

  /// Passes over columns that only training needs.
  void ignore(std::span<const std::string> names) {
    std::erase_if(options_.wanted, [&](const std::string& name) { return std::ranges::contains(names, name); });
  }

  Table read(const std::string& path, const Table& like) const {
    ReadOptions options = options_;
    options.expected = schema_of(like);
    std::erase_if(options.expected, [&](const Column& field) { return field.name == id_; });  // Ids stay as given.
    return read_table(path, options);
  }

  std::optional<Source> read(const Arguments& arguments, const std::string& option, const Source& train) const {
    const Names joins = arguments.all(option + "-join");
    if (!joins.empty() && !arguments.has(option)) throw InputError("--{0}-join needs --{0}", option);
    if (!arguments.has(option)) return std::nullopt;
    Source source{read(arguments.text(option), train.table)};
    for (size_t i = 0; i < joins.size(); ++i)
      source.joins.push_back(read(joins[i], i < train.joins.size() ? train.joins[i] : Table()));
    return source;
  }

 private:
  ReadOptions options_;
  std::string id_;
};

/// The files are read side by side, since a long column of distinct keys keeps only one thread busy. Their notes and
/// errors still come in their order.
Source read_source(const std::string& path, const Arguments& arguments, const ReadOptions& options,
                   const Names& keys = {}) {
  Names paths{path};
  paths.append_range(arguments.all("join"));
  std::vector<Table> tables(paths.size());
  std::vector<Names> notes(paths.size());
  std::vector<std::exception_ptr> errors(paths.size());
  parallel_for(paths.size(), [&](size_t i) {
    ReadOptions own = options;
    own.note = [&](const std::string& note) { notes[i].push_back(note); };
    // A model knows a key's kind in the left table only. A joined table's is found as it was in training.
    if (i > 0)
      std::erase_if(own.expected, [&](const Column& field) { return std::ranges::contains(keys, field.name); });
    try {
      tables[i] = read_table(paths[i], own);
    } catch (const InputError&) {
      errors[i] = std::current_exception();
    }
  });
  for (size_t i = 0; i < paths.size(); ++i) {
    std::ranges::for_each(notes[i], options.note);
    if (errors[i]) std::rethrow_exception(errors[i]);
  }
  return {std::move(tables.front()), {tables.begin() + 1, tables.end()}};
}

}  // namespace

Source read_training(const Arguments& arguments, const DataOptions& data, const FoldOptions& folds) {
  return read_source(arguments.operands()[0], arguments, training_options(arguments, data, folds));
}

JobTables read_job_tables(const Arguments& arguments, const JobOptions& options) {
  const DataOptions& data = options.data;
  JobTables tables{.teacher = read_teacher(arguments)};
  tables.train = read_training(arguments, data, options.folds);
  Follower follower(training_options(arguments, data, options.folds), tables.train, data);
  tables.valid = follower.read(arguments, "valid", tables.train);
  for (const std::string& path : arguments.all("extra"))
    tables.extra.push_back(follower.read(path, tables.train.table));
  follower.ignore(Names{data.target});
  tables.test = follower.read(arguments, "test", tables.train);
  return tables;
}

Source read_for_model(const Arguments& arguments, const Model& model, std::span<const Names> on) {
  ReadOptions options = read_options(arguments);
  options.exact = options.wanted = given({model.id});
  for (const Names& keys : on.empty() ? model.join_keys : on) options.categorical.append_range(keys);
  const Names key_names = options.categorical;
  options.wanted.append_range(key_names);

  // A join renames a column whose name is taken, so files that share such a name are read as they come, and
  // predict() gives each its kind afterwards.
  Names shared;
  for (const Column& field : model.schema) {
    options.wanted.push_back(field.name);
    for (std::string name = field.name; name.ends_with(kJoinSuffix); shared.push_back(name)) {
      name.resize(name.size() - kJoinSuffix.size());
    }
  }
  options.wanted.append_range(shared);
  options.categorical.append_range(shared);
  std::ranges::copy_if(model.schema, std::back_inserter(options.expected),
                       [&](const Column& field) { return !std::ranges::contains(shared, field.name); });
  return read_source(arguments.operands()[1], arguments, options, key_names);
}

void check_not_inputs(const Arguments& arguments, std::span<const std::filesystem::path> outputs) {
  Names inputs = arguments.operands();
  for (const std::string& operand : arguments.operands()) {  // A run directory stands for its model.
    inputs.push_back((std::filesystem::path(operand) / kModelFile).string());
  }
  for (const char* option :
       {"join", "valid", "valid-join", "test", "test-join", "extra", "features", "params", "teacher", "drop-from"}) {
    inputs.append_range(arguments.all(option));
  }
  for (const std::filesystem::path& output : outputs) {
    for (const std::string& input : inputs) {
      if (std::error_code absent; std::filesystem::equivalent(input, output, absent)) {
        throw InputError("--out would replace {}, which is an input", input);
      }
    }
  }
}

std::filesystem::path output_file(const Arguments& arguments, std::filesystem::path path) {
  check_not_inputs(arguments, std::array{path});
  check_writable_file(path);
  return path;
}

}  // namespace foldboost::cli
