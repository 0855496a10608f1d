// What a run says of its predictions, beyond one score. All of it follows from the run's tables.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jobs/options.hpp"

namespace foldboost {

/// The scored rows, by weight, where a prediction at or above the threshold counts as positive.
struct Confusion {
  double threshold = 0;
  double true_positives = 0;
  double false_positives = 0;
  double false_negatives = 0;
  double true_negatives = 0;

  double recall() const { return true_positives / (true_positives + false_negatives); }
  double precision() const { return true_positives / (true_positives + false_positives); }  // NaN if none is flagged.
};

struct PartScore {
  size_t rows = 0;
  double score = kMissing;  // The mean over the folds in which it has a value; AUC has none on one class.
};

struct BlendPart {
  std::string run;
  double weight = 0;
  double score = kMissing;  // Its own mean, on the blend's folds and metric.
};

struct Findings {
  std::optional<Confusion> confusion;

  std::optional<PartScore> seen;  // The scored rows whose uid their fold trained on.
  std::optional<PartScore> unseen;
  std::optional<double> unaveraged;  // The mean score before averaging by uid.

  int top_k = 0;
  std::optional<double> map_at_k;

  std::vector<BlendPart> blended;
  bool by_rank = false;
  std::optional<double> held_out;  // The mean score when each fold's weights are fitted on the other folds.
};

/// An InputError for an option that does not suit the objective, or lacks another that it needs.
void check_workflow_options(const JobOptions& options, bool has_teacher, const Names& classes, size_t outputs);

/// An InputError unless the run is binary and has scored rows.
Confusion confusion_at(const Run& run, double threshold);

/// Fills in the confusion matrix, the scores of seen and unseen uids and MAP@k, as far as they are asked for.
void add_findings(Run& run, const ResultOptions& options);

void check_top_k(int k, const Names& classes, size_t outputs);

/// From the table that predict() gives with several classes: the id, if any, and the k likeliest, with spaces between.
Table top_classes(const Table& predictions, const Names& classes, int k);

}  // namespace foldboost
