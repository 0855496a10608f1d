#include "cli/options.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/read_file.hpp"
#include "cli/console.hpp"
#include "cli/workflows.hpp"

namespace foldboost::cli {
namespace {

constexpr size_t kMostTextBytes = size_t{16} << 20;  // Of a feature program or a parameter file.
constexpr int kDeepestJson = 8;
constexpr bool kRepeats = true;

ParamList params_from_json(const std::string& path) {
  using Json = nlohmann::ordered_json;
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kDeepestJson) throw InputError("{} is nested more than {} deep", path, kDeepestJson);
    return true;
  };
  Json json;
  try {
    json = Json::parse(read_file(path, kMostTextBytes), limit_depth);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError("{} is not valid JSON: {}", path, message.substr(message.find(' ') + 1));
  }
  if (!json.is_object()) throw InputError("{} must hold one JSON object, of parameters and their values", path);
  ParamList params;
  for (const auto& [name, value] : json.items()) {
    if (!value.is_null()) params.emplace_back(name, value.is_string() ? value.get<std::string>() : value.dump());
  }
  return params;
}

char separator(const std::string& text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() != 1) throw InputError("--separator needs one character, or tab, not '{}'", text);
  return text.front();
}

/// Whether an option with two possible values has the first.
bool is_first(const Arguments& arguments, std::string_view name, std::string_view first, std::string_view second) {
  const std::string value = arguments.text(name);
  if (value != first && value != second)
    throw InputError("--{} must be '{}' or '{}', not '{}'", name, first, second, value);
  return value == first;
}

DateOrder date_order(const std::string& name) {
  if (name == "dmy") return DateOrder::kDayFirst;
  if (name == "mdy") return DateOrder::kMonthFirst;
  if (name == "ymd") return DateOrder::kYearFirst;
  throw InputError("--date-order must be 'dmy', 'mdy' or 'ymd', not '{}'", name);
}

}  // namespace

OptionGroup join_group() {
  return {"Data",
          {{"join", "FILE", "Left-join this table; may be repeated", kRepeats},
           {"on", "COLS", "The key columns: once for all joins, or once for each (default: the id)", kRepeats}}};
}

OptionGroup role_group() {
  return {"Data",
          {{"target", "COL", "The label"},
           {"positive", "VALUE", "The positive one of a target's two values"},
           {"id", "COL", "Copied to the predictions; not a model input"},
           {"time", "COL", "Numbers or dates that order the rows; not a model input"},
           {"features", "FILE", "A program in the feature language"},
           {"categorical", "COLS", "Names or globs of numeric columns and features that are categories", kRepeats}}};
}

OptionGroup input_group() {
  return {"Data",
          {{"weight", "COL", "Row weights, for training and for scores; not a model input"},
           {"drop", "COLS", "Names or globs of columns and features that are not model inputs", kRepeats},
           {"drop-from", "FILE", "Also those that this result of `screen` marks", kRepeats},
           {"extra", "FILE", "Rows that are trained on and never scored; may be repeated", kRepeats},
           {"extra-target", "COL", "The target's name in those files, if it differs"},
           {"test", "FILE", "Rows to predict, into test.csv"},
           {"test-join", "FILE", "Stands in for each --join, for the test rows", kRepeats}}};
}

DataOptions data_options(const Arguments& arguments) {
  DataOptions data{.target = arguments.text("target"),
                   .id = arguments.text("id"),
                   .time = arguments.text("time"),
                   .weight = arguments.text("weight"),
                   .positive = arguments.text("positive"),
                   .extra_target = arguments.text("extra-target"),
                   .drop = arguments.list("drop"),
                   .categorical = arguments.list("categorical"),
                   .uid = arguments.text("uid")};
  for (const std::string& name : screened_out(arguments)) data.drop.push_back(name);
  for (const std::string& keys : arguments.all("on")) data.on.push_back(split_list(keys));
  if (arguments.has("features")) {
    data.features_source = arguments.text("features");
    data.features = read_file(data.features_source, kMostTextBytes);
  }
  return data;
}

OptionGroup split_group() {
  return {
      "Fold",
      {{"split", "KIND", "stratified, shuffle, time, group or column (default: by the other options and the target)"},
       {"gap", "TIME", "Time left out before each time fold, inner ones too; seconds, for dates"},
       {"group", "COL", "A column or feature whose groups no fold may part"},
       {"fold-column", "COL", "Each row's fold; -1 is trained on and never scored"}}};
}

OptionGroup fold_group() {
  return {"Fold",
          {{"folds", "K", "The number of folds (default: 5)"},
           {"fold-seed", "N", "Seeds the cut, which the seed parameter does not (default: 0)"}}};
}

FoldOptions fold_options(const Arguments& arguments) {
  FoldOptions folds{.group = arguments.text("group"), .fold_column = arguments.text("fold-column")};
  if (arguments.has("split")) folds.split = parse_split(arguments.text("split"));
  folds.folds = arguments.integer("folds").value_or(folds.folds);
  folds.gap = arguments.number("gap").value_or(folds.gap);
  folds.fold_seed = arguments.integer("fold-seed").value_or(folds.fold_seed);
  return folds;
}

OptionGroup parameter_group() {
  return {"Training",
          {{"p", "NAME=VALUE", "A parameter, by LightGBM's name or alias; may be repeated", kRepeats},
           {"params", "FILE", "Parameters as a JSON object; -p overrides them"},
           {"seeds", "N", "Average this many fits, with seeds counting up from the seed parameter (default: 1)"}}};
}

OptionGroup device_group() {
  return {"Device",
          {{"device", "NAME", "auto, cpu, cuda or cuda:N (default: auto, a GPU if there is one)"},
           {"threads", "N", "CPU threads (default: all that this process may use)"}}};
}

ParamList param_list(const Arguments& arguments) {
  ParamList params = arguments.has("params") ? params_from_json(arguments.text("params")) : ParamList();
  for (const std::string& setting : arguments.all("p")) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) throw InputError("-p needs NAME=VALUE, not '{}'", setting);
    params.emplace_back(setting.substr(0, equals), setting.substr(equals + 1));
  }
  if (arguments.has("device")) params.emplace_back("device", arguments.text("device"));
  if (const auto threads = arguments.integer("threads")) params.emplace_back("num_threads", std::to_string(*threads));
  return params;
}

JobOptions job_options(const Arguments& arguments) {
  arguments.required("target");
  return {data_options(arguments), fold_options(arguments),
          param_list(arguments),   arguments.integer("seeds").value_or(1),
          row_options(arguments),  result_options(arguments)};
}

OptionGroup reading_group() {
  return {"File",
          {{"encoding", "NAME", "Of text files (default: UTF-8)"},
           {"separator", "CHAR", "Between cells, or tab (default: found from the file)"},
           {"decimal", "CHAR", "The decimal mark, . or , (default: found from the file)"},
           {"date-order", "ORDER", "dmy, mdy or ymd, for dates that could be several"},
           {"missing", "WORDS", "More words that stand for a missing value", kRepeats},
           {"header-line", "N", "The line with the names of the columns"},
           {"no-header", "", "There is none: call the columns column_1, column_2 and so on"}}};
}

ReadOptions read_options(const Arguments& arguments) {
  ReadOptions options;
  options.note = print_note;
  options.encoding = arguments.text("encoding");
  options.spelling.missing = arguments.list("missing");
  if (arguments.has("separator")) options.separator = separator(arguments.text("separator"));
  if (arguments.has("decimal")) options.spelling.decimal = is_first(arguments, "decimal", ".", ",") ? '.' : ',';
  if (arguments.has("date-order")) options.spelling.date_order = date_order(arguments.text("date-order"));
  options.header_line = arguments.integer("header-line");
  if (options.header_line && (*options.header_line < 1 || arguments.has("no-header"))) {
    throw InputError("--header-line counts from 1, and does not go with --no-header");
  }
  if (arguments.has("no-header")) options.header_line = 0;
  return options;
}

}  // namespace foldboost::cli
