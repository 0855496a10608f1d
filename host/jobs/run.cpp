#include "jobs/run.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "data/csv_writer.hpp"

namespace foldboost {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::string_view kMetricsFile = "metrics.json";
constexpr std::string_view kOofFile = "oof.csv";
constexpr std::string_view kTestFile = "test.csv";
constexpr std::string_view kImportanceFile = "importance.csv";
constexpr std::string_view kCurvesFile = "curves.csv";

std::string metrics_json(const Run& run) {
  Json json{{"metric", run.metric}, {"folds", run.fold_scores}, {"mean", run.mean},
            {"std", run.deviation}, {"oof", run.oof_score},     {"best_iterations", run.best_iterations}};
  for (const FoldModel& fold : run.model.folds) json["fold_numbers"].push_back(fold.number);
  json["seeds"] = run.model.folds.front().forests.size();
  json["target"] = run.model.target;
  json["classes"] = run.model.classes;
  json["device"] = run.device;
  for (const auto& [name, value] : run.model.params) json["params"][name] = Json::parse(value);
  for (const auto& [stage, seconds] : run.seconds) json["seconds"][stage] = seconds;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::vector<fs::path> run_files(const fs::path& folder) {
  return {folder / kMetricsFile,    folder / kOofFile,    folder / kTestFile,
          folder / kImportanceFile, folder / kCurvesFile, folder / kModelFile};
}

void check_run_folder(const fs::path& folder) {
  check_writable_folder(folder);
  if (fs::exists(folder / kModelFile) || fs::exists(folder / kMetricsFile)) return;
  for (const fs::path& file : run_files(folder)) {
    if (fs::exists(file)) {
      throw InputError("{} is not from an earlier run, and this run would replace it; choose another folder",
                       file.string());
    }
  }
}

void save_run(const Run& run, const fs::path& folder) {
  check_run_folder(folder);
  AtomicFiles files;
  const Names exact{run.model.id, run.model.target};
  const auto write = [&](std::string_view name, const std::optional<Table>& table) {
    if (table) {
      files.write(folder / name, [&](const Sink& sink) { write_csv(*table, exact, sink); });
    } else {
      files.remove(folder / name);
    }
  };
  write(kOofFile, run.oof);
  write(kTestFile, run.test);
  write(kImportanceFile, run.importance);
  write(kCurvesFile, run.curves);
  files.write(folder / kModelFile, [&](const Sink& sink) { write_model(run.model, sink); });
  files.write(folder / kMetricsFile, metrics_json(run));
  files.commit();
}

}  // namespace foldboost
