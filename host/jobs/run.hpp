// The result of training, and the directory that holds it.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "jobs/context.hpp"
#include "jobs/findings.hpp"
#include "jobs/model.hpp"

namespace foldboost {

inline constexpr const char* kUnsavedRun = "the run";

/// The tables are those of the run directory. Where no row was scored there are no fold scores, and the rest are NaN.
struct Run {
  Model model;
  std::string metric;
  std::vector<double> fold_scores;  // In the order of model.folds.
  double mean = kMissing;
  double deviation = kMissing;
  double oof_score = kMissing;       // Over the scored rows of all folds together.
  std::vector<int> best_iterations;  // For each fold; with several seeds, their rounded mean.
  std::vector<size_t> train_rows;
  std::vector<size_t> valid_rows;

  std::optional<Table> oof;
  std::optional<Table> test;
  Table importance;
  std::optional<Table> curves;       // fold, seed, round, and each metric on the fold's scored rows.
  std::optional<Table> oof_details;  // For the rows of `oof`, those of the three columns below that the job had.
  std::optional<Table> sample;       // A few raw rows, and last, the fold that scored each.
  Findings findings;
  std::string time;  // The column's name, if any.

  std::string device;
  Timings seconds;
  std::string name = kUnsavedRun;  // What messages call it: its directory, where it has one.

  /// A blend has none: its `model` holds only the names and the folds' numbers.
  bool has_model() const { return !model.folds.front().forests.empty(); }
};

inline constexpr const char* kTimeColumn = "time";
inline constexpr const char* kWeightColumn = "weight";
inline constexpr const char* kSeenColumn = "uid_seen";

inline constexpr std::string_view kModelFile = "model.fbm";
inline constexpr std::string_view kMetricsFile = "metrics.json";
inline constexpr std::string_view kOofFile = "oof.csv";
inline constexpr std::string_view kDetailsFile = "oof_details.csv";
inline constexpr std::string_view kTestFile = "test.csv";
inline constexpr std::string_view kProbabilitiesFile = "test_probabilities.csv";
inline constexpr std::string_view kImportanceFile = "importance.csv";
inline constexpr std::string_view kCurvesFile = "curves.csv";
inline constexpr std::string_view kSampleFile = "shap_sample.csv";
inline constexpr std::string_view kReportFile = "report.html";

std::string metrics_json(const Run& run);

/// What test.csv holds: Run::test, or with a top k, the likeliest classes alone.
std::optional<Table> submitted_table(const Run& run);

/// Every file that save_run() replaces or deletes.
std::vector<std::filesystem::path> run_files(const std::filesystem::path& folder);

/// For before the work: an InputError if the folder cannot be written, or if it holds no run but does hold a file
/// with the name of one of a run's.
void check_run_folder(const std::filesystem::path& folder);

/// Replaces an earlier run's files only once all of the new ones are written.
void save_run(const Run& run, const std::filesystem::path& folder);

/// Each front end reads CSV in its own way. The named columns, if there, must come back just as they are spelt.
using TableReader = std::function<Table(const std::filesystem::path& path, const Names& as_given)>;

/// Reads what write_csv() wrote with those `exact` columns.
Table read_written(const std::filesystem::path& path, const TableReader& reader, const Names& as_given,
                   const Names& exact);

/// All of a saved run but its counts of rows.
Run load_run(const std::filesystem::path& folder, const TableReader& reader);

/// Makes the same of a run that has only its name, its tables and any model, from what metrics_json() gave.
Run restore_run(Run run, std::string_view metrics);

}  // namespace foldboost
