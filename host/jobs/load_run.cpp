// Reads back what save_run() wrote.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/read_file.hpp"
#include "data/cells.hpp"
#include "data/convert.hpp"
#include "data/csv_writer.hpp"
#include "jobs/scored.hpp"
#include "jobs/tables.hpp"

namespace foldboost {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr size_t kMostJsonBytes = size_t{16} << 20;
constexpr int kDeepestJson = 8;

/// NaN is written as null.
double number(const Json& value) { return value.is_null() ? kMissing : value.get<double>(); }

std::optional<double> optional_number(const Json& json, const char* key) {
  return json.contains(key) ? std::optional(number(json[key])) : std::nullopt;
}

/// Returns the options that the run's findings were made with.
ResultOptions read_metrics(const Json& json, Run& run) {
  run.model = {json.at("target"), json.at("classes"), json.value("id", "")};
  for (const auto& [name, value] : json.at("params").items()) run.model.params.emplace_back(name, value.dump());
  for (const int fold : json.at("fold_numbers").get<std::vector<int>>()) run.model.folds.push_back({fold});
  run.time = json.value("time", "");
  run.metric = json.at("metric");
  for (const Json& score : json.at("folds")) run.fold_scores.push_back(number(score));
  run.mean = number(json.at("mean"));
  run.deviation = number(json.at("std"));
  run.oof_score = number(json.at("oof"));
  run.best_iterations = json.at("best_iterations").get<std::vector<int>>();
  run.device = json.at("device");
  for (const auto& [stage, seconds] : json.at("seconds").items()) run.seconds.emplace_back(stage, number(seconds));

  run.findings.unaveraged = optional_number(json, "mean_before_averaging");
  run.findings.held_out = optional_number(json, "mean_held_out");
  run.findings.by_rank = json.value("rank", false);
  for (size_t i = 0; json.contains("runs") && i < json["runs"].size(); ++i) {
    run.findings.blended.push_back(
        {json["runs"].at(i), number(json.at("weights").at(i)), number(json.at("run_scores").at(i))});
  }
  ResultOptions results;
  if (json.contains("confusion")) results.threshold = number(json["confusion"].at("threshold"));
  if (json.contains("top_k")) results.top_k = json["top_k"].get<int>();
  return results;
}

ResultOptions read_metrics(const fs::path& path, Run& run) {
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kDeepestJson) throw InputError("{} is nested more than {} deep", path.string(), kDeepestJson);
    return true;
  };
  try {
    return read_metrics(Json::parse(read_file(path, kMostJsonBytes), limit_depth), run);
  } catch (const Json::exception& error) {
    throw InputError("{} is not a run's, or is damaged: {}", path.string(), error.what());
  }
}

Column without_guards(const Column& column, bool exact) {
  const Column text = to_text(column);
  Names words;
  for (const std::string& word : *text.dictionary) words.emplace_back(unguarded(word, exact));
  std::vector<int32_t> indices(text.rows);
  for (size_t row = 0; row < text.rows; ++row) {
    indices[row] = is_missing(text.view[row]) ? -1 : static_cast<int32_t>(text.view[row]);
  }
  return make_text_column(text.name, indices, words);
}

/// The files of one run directory.
struct Folder {
  const fs::path& path;
  const TableReader& reader;
  const Model& model;

  /// The `as_given` columns may be text, and all others must be numbers.
  std::optional<Table> read(std::string_view file, const Names& as_given, size_t fewest_columns) const {
    if (!fs::exists(path / file)) return std::nullopt;
    Table table = read_written(path / file, reader, as_given, Names{model.id, model.target});
    if (table.columns.size() < fewest_columns) throw InputError("{} lacks some of its columns", table.source);
    for (Column& column : table.columns) {
      if (!std::ranges::contains(as_given, column.name)) column = to_numbers(column, {}, locate_rows(table.source));
    }
    return table;
  }
};

void read_predictions(const Folder& folder, Run& run, const ResultOptions& results) {
  const Model& model = run.model;
  const auto outputs = static_cast<size_t>(scoring_params(run).loss.num_class);
  if (outputs > 1 && outputs != model.classes.size())
    throw InputError("{} is damaged", (folder.path / kMetricsFile).string());
  check_workflow_options({.results = results}, false, model.classes, outputs);
  const Names id{model.id};
  const Names labelled{model.id, model.target};
  run.oof = folder.read(kOofFile, model.classes.empty() ? id : labelled, outputs + 2);
  run.test = outputs == 1 ? folder.read(kTestFile, id, 1)
                          : folder.read(results.top_k ? kProbabilitiesFile : kTestFile, labelled, outputs + 1);
  for (const Column& column : run.test ? std::span(run.test->columns).last(outputs) : std::span<Column>()) {
    if (const auto row = find_row(column, [&](double value) { return column.is_text() || is_missing(value); })) {
      throw InputError("row {} of {} has no prediction", *row + 1, run.test->source);
    }
  }
  run.oof_details = folder.read(kDetailsFile, {}, 1);
  if (run.oof_details && (!run.oof || run.oof->rows() != run.oof_details->rows())) {
    throw InputError("{} does not have the rows of {}", run.oof_details->source, kOofFile);
  }
}

}  // namespace

Table read_written(const fs::path& path, const TableReader& reader, const Names& as_given, const Names& exact) {
  Names spellings = as_given;
  for (const std::string& name : as_given) spellings.push_back("'" + name);
  Table table = reader(path, spellings);
  table.source = path.string();
  for (Column& column : table.columns) {
    column.name = std::string(unguarded(column.name, false));
    if (column.is_text()) column = without_guards(column, std::ranges::contains(exact, column.name));
  }
  return table;
}

Run load_run(const fs::path& path, const TableReader& reader) {
  if (!fs::exists(path / kMetricsFile)) {
    throw InputError("{} is not a run directory: it has no {}", path.string(), kMetricsFile);
  }
  Run run{.name = path.string()};
  const ResultOptions results = read_metrics(path / kMetricsFile, run);
  if (run.model.folds.empty()) throw InputError("{} has no folds", (path / kMetricsFile).string());
  if (fs::exists(path / kModelFile)) run.model = load_model(path);

  const Folder folder{path, reader, run.model};
  read_predictions(folder, run, results);
  run.importance = folder.read(kImportanceFile, {"feature"}, 1).value_or(Table());
  run.curves = folder.read(kCurvesFile, {}, 1);
  Names text{run.model.id};
  for (const Column& field : run.model.schema) {
    if (field.is_text()) text.push_back(field.name);
  }
  if (run.has_model()) run.sample = folder.read(kSampleFile, text, 2);
  add_findings(run, results);
  return run;
}

Run restore_run(Run run, std::string_view metrics) {
  Model model = std::move(run.model);
  const ResultOptions results = read_metrics(Json::parse(metrics), run);
  if (!model.folds.empty()) run.model = std::move(model);
  add_findings(run, results);
  return run;
}

}  // namespace foldboost
