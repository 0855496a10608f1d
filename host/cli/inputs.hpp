// Reading the files that a command names.
#pragma once

#include <filesystem>
#include <span>

#include "cli/arguments.hpp"
#include "jobs/model.hpp"

namespace foldboost::cli {

/// The first operand and its joins.
Source read_training(const Arguments& arguments, const DataOptions& data, const FoldOptions& folds);

/// Those, and the validation, test and extra files, each read to match them.
JobTables read_job_tables(const Arguments& arguments, const JobOptions& options);

/// What the model needs of the second operand and its joins.
Source read_for_model(const Arguments& arguments, const Model& model, std::span<const Names> on);

/// An InputError if one of the outputs is a file that the command reads.
void check_not_inputs(const Arguments& arguments, std::span<const std::filesystem::path> outputs);

/// The path, once it is known to be writable and no input.
std::filesystem::path output_file(const Arguments& arguments, std::filesystem::path path);

}  // namespace foldboost::cli
