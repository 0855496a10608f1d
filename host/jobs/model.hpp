// A model is what a job leaves: all that it takes to go from raw rows to predictions. docs/model-format.md describes
// its file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/atomic_file.hpp"
#include "features/features.hpp"
#include "jobs/options.hpp"
#include "jobs/predictors.hpp"
#include "model/forest.hpp"

namespace foldboost {

struct FoldModel {
  int number = 1;               // As users see it: from 1, or their own from a fold column.
  std::vector<Forest> forests;  // One for each seed. All of a model's forests have the same inputs.
  KeptPredictors predictors;
};

struct Model {
  std::string target;
  Names classes;  // The negative and the positive value, or each class in order; none for regression.
  std::string id;
  std::vector<Names> join_keys;  // For each table that was joined in training.
  std::string extra_flag;        // The input that told extra rows apart, which is 0 for new rows; or empty.
  std::vector<Column> schema;    // The raw columns that it needs, as schema_of() gives them.
  ParamList params;              // A record; prediction does not read it.
  std::optional<features::Fitted> features;
  std::vector<FoldModel> folds;

  /// The place in `folds` of the one with that number, or an InputError.
  size_t fold_index(int number) const;

  /// The numbers, as in "1, 2, 3".
  std::string fold_numbers() const;
};

void write_model(const Model& model, const Sink& sink);
std::string model_to_bytes(const Model& model);
void save_model(const Model& model, const std::filesystem::path& path);

/// Anything but a whole model of a known version is an InputError.
Model model_from_bytes(std::string_view bytes);

/// The path may also be a run directory.
Model load_model(const std::filesystem::path& path);

}  // namespace foldboost
