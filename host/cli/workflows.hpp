// What a job needs around its training: screening before, options for its rows and results, and blends and reports
// after. docs/workflows.md has their meaning.
#pragma once

#include <vector>

#include "cli/arguments.hpp"
#include "jobs/options.hpp"

namespace foldboost::cli {

OptionGroup row_group();
RowOptions row_options(const Arguments& arguments);

/// The run that --teacher names, or null.
std::shared_ptr<const Run> read_teacher(const Arguments& arguments);

OptionGroup result_group();
ResultOptions result_options(const Arguments& arguments);

/// The inputs that the files of --drop-from mark.
Names screened_out(const Arguments& arguments);

/// The lines that follow a run's scores.
void print_findings(const Run& run);

Command screen_command();
Command blend_command();
Command report_command();

}  // namespace foldboost::cli
