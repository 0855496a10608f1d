// The result of training, and the directory that holds it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "jobs/context.hpp"
#include "jobs/model.hpp"

namespace foldboost {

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
  std::optional<Table> curves;  // fold, seed, round, and each metric on the fold's scored rows.

  std::string device;
  Timings seconds;
};

inline constexpr std::string_view kModelFile = "model.fbm";

/// Every file that save_run() replaces or deletes.
std::vector<std::filesystem::path> run_files(const std::filesystem::path& folder);

/// For before the work: an InputError if the folder cannot be written, or if it holds no run but does hold a file
/// with the name of one of a run's.
void check_run_folder(const std::filesystem::path& folder);

/// Replaces an earlier run's files only once all of the new ones are written.
void save_run(const Run& run, const std::filesystem::path& folder);

}  // namespace foldboost
