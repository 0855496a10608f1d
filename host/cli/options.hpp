// The options that commands share, each group declared once beside the function that reads it.
#pragma once

#include "cli/arguments.hpp"
#include "io/read.hpp"
#include "jobs/options.hpp"

namespace foldboost::cli {

OptionGroup join_group();
OptionGroup role_group();   // What features need to know of the columns.
OptionGroup input_group();  // What only training needs: weights, the choice of inputs, and extra and test rows.
DataOptions data_options(const Arguments& arguments);

OptionGroup split_group();  // The kind of folds, which inner folds follow too.
OptionGroup fold_group();   // How cross-validation cuts them.
FoldOptions fold_options(const Arguments& arguments);

OptionGroup parameter_group();
OptionGroup device_group();

/// --params, then each -p, then --device and --threads: the later wins.
ParamList param_list(const Arguments& arguments);

JobOptions job_options(const Arguments& arguments);

OptionGroup reading_group();
ReadOptions read_options(const Arguments& arguments);

}  // namespace foldboost::cli
