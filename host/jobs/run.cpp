#include "jobs/run.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "data/csv_writer.hpp"

namespace foldboost {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

void write_findings(const Findings& findings, Json& json) {
  if (const auto& counts = findings.confusion) {
    json["confusion"] = {{"threshold", counts->threshold},
                         {"recall", counts->recall()},
                         {"precision", counts->precision()},
                         {"true_positives", counts->true_positives},
                         {"false_positives", counts->false_positives},
                         {"false_negatives", counts->false_negatives},
                         {"true_negatives", counts->true_negatives}};
  }
  if (findings.seen) json["seen"] = {{"rows", findings.seen->rows}, {"score", findings.seen->score}};
  if (findings.unseen) json["unseen"] = {{"rows", findings.unseen->rows}, {"score", findings.unseen->score}};
  if (findings.unaveraged) json["mean_before_averaging"] = *findings.unaveraged;
  if (findings.top_k > 0) json["top_k"] = findings.top_k;
  if (findings.map_at_k) json["map_at_k"] = *findings.map_at_k;
  for (const BlendPart& part : findings.blended) {
    json["runs"].push_back(part.run);
    json["weights"].push_back(part.weight);
    json["run_scores"].push_back(part.score);
    json["rank"] = findings.by_rank;
  }
  if (findings.held_out) json["mean_held_out"] = *findings.held_out;
}

/// A blend has no model, and other programs write a metrics.json too.
bool holds_run(const fs::path& folder) {
  if (fs::exists(folder / kModelFile)) return true;
  if (!fs::is_regular_file(folder / kMetricsFile)) return false;
  return Json::parse(std::ifstream(folder / kMetricsFile), nullptr, false).contains("best_iterations");
}

}  // namespace

std::string metrics_json(const Run& run) {
  Json json{{"metric", run.metric}, {"folds", run.fold_scores}, {"mean", run.mean},
            {"std", run.deviation}, {"oof", run.oof_score},     {"best_iterations", run.best_iterations}};
  for (const FoldModel& fold : run.model.folds) json["fold_numbers"].push_back(fold.number);
  write_findings(run.findings, json);
  if (run.has_model()) json["seeds"] = run.model.folds.front().forests.size();
  json["target"] = run.model.target;
  if (!run.model.id.empty()) json["id"] = run.model.id;
  if (!run.time.empty()) json["time"] = run.time;
  json["classes"] = run.model.classes;
  json["device"] = run.device;
  for (const auto& [name, value] : run.model.params) json["params"][name] = Json::parse(value);
  for (const auto& [stage, seconds] : run.seconds) json["seconds"][stage] = seconds;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::optional<Table> submitted_table(const Run& run) {
  return run.test && run.findings.top_k > 0 ? top_classes(*run.test, run.model.classes, run.findings.top_k) : run.test;
}

std::vector<fs::path> run_files(const fs::path& folder) {
  return {folder / kMetricsFile, folder / kOofFile,   folder / kTestFile,    folder / kImportanceFile,
          folder / kCurvesFile,  folder / kModelFile, folder / kDetailsFile, folder / kProbabilitiesFile,
          folder / kSampleFile,  folder / kReportFile};
}

void check_run_folder(const fs::path& folder) {
  check_writable_folder(folder);
  if (holds_run(folder)) return;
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
  write(kDetailsFile, run.oof_details);
  write(kTestFile, submitted_table(run));
  write(kProbabilitiesFile, run.findings.top_k > 0 ? run.test : std::nullopt);
  write(kImportanceFile, run.has_model() ? std::optional(run.importance) : std::nullopt);
  write(kSampleFile, run.sample);
  write(kCurvesFile, run.curves);
  if (run.has_model()) {
    files.write(folder / kModelFile, [&](const Sink& sink) { write_model(run.model, sink); });
  } else {
    files.remove(folder / kModelFile);
  }
  files.remove(folder / kReportFile);  // It shows the earlier run.
  files.write(folder / kMetricsFile, metrics_json(run));
  files.commit();
}

}  // namespace foldboost
