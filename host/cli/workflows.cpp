#include "cli/workflows.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "cli/console.hpp"
#include "cli/inputs.hpp"
#include "cli/options.hpp"
#include "data/cells.hpp"
#include "data/csv_writer.hpp"
#include "data/words.hpp"
#include "jobs/blend.hpp"
#include "jobs/screen.hpp"

namespace foldboost::cli {
namespace {

namespace fs = std::filesystem;

/// Our own files leave nothing to be guessed.
Table read_own_csv(const fs::path& path, const Names& as_given) {
  return read_table(path, {.exact = as_given, .spelling = {.decimal = '.'}, .separator = ',', .header_line = 1});
}

void print_screening(const Screening& result) {
  const std::vector<Column>& columns = result.table.columns;
  const auto scores = std::span(columns).subspan(1, columns.size() - 2);
  for (const Column& column : scores) fmt::print("{:>11} ", column.name);
  fmt::print(" {}\n", columns.front().name);
  for (size_t row = 0; row < result.table.rows(); ++row) {
    for (const Column& column : scores) fmt::print("{:>#11.4g} ", column.view[row]);
    const std::string reason = cell_text(columns.back(), row);
    fmt::print(" {}{}\n", cell_text(columns.front(), row), reason.empty() ? "" : "  (" + reason + ")");
  }
  if (!is_missing(result.chance)) {
    fmt::print("\nthe blocks are scored by {}, which is {:#.4g} for a constant", result.metric, result.chance);
  }
  fmt::print("\n{} of {} to drop{}{}\n", result.drop.size(), result.table.rows(), result.drop.empty() ? "" : ": ",
             fmt::join(result.drop, ","));
}

void run_screen(const Arguments& arguments) {
  const JobOptions options = job_options(arguments);
  const std::optional<fs::path> out =
      arguments.has("out") ? std::optional(output_file(arguments, arguments.required("out"))) : std::nullopt;
  const double most_drift = arguments.number("max-drift").value_or(kUsualMostDrift);
  Context context(options.params);
  announce(context);
  JobTables tables = read_job_tables(arguments, options);
  const Screening result = [&] {
    const ProgressBar bar(context);
    return screen(context, std::move(tables), options, most_drift);
  }();
  if (out) {
    AtomicFiles files;
    files.write(*out, [&](const Sink& sink) { write_csv(result.table, {}, sink); });
    files.commit();
  }
  print_screening(result);
}

BlendOptions blend_options(const Arguments& arguments) {
  BlendOptions options{.by_rank = arguments.has("rank")};
  for (const std::string& word : arguments.list("weights")) {
    const std::optional<double> weight = parse_number(word);
    if (!weight) throw InputError("--weights needs numbers, not '{}'", word);
    options.weights.push_back(*weight);
  }
  if (arguments.has("weights") && options.weights.empty()) throw InputError("--weights names no weight");
  return options;
}

void print_blend(const Run& run) {
  const auto score = [&](double value) { return run.oof ? fmt::format("{:#.6g}", value) : ""; };
  fmt::print("{:>6} {:>11}  run\n", "weight", run.oof ? run.metric : "");
  for (const BlendPart& part : run.findings.blended) {
    fmt::print("{:>6.3f} {:>11}  {}\n", part.weight, score(part.score), part.run);
  }
  if (run.oof) fmt::print("{:>6} {:>11}  blended\n", "", score(run.mean));
  if (run.findings.held_out) {
    fmt::print("{:>6} {:>11}  blended, each fold by weights fitted on the others\n", "", score(*run.findings.held_out));
  }
  print_findings(run);
}

void run_blend(const Arguments& arguments) {
  const BlendOptions options = blend_options(arguments);
  const fs::path folder = arguments.required("out");
  check_not_inputs(arguments, std::array{folder});
  check_run_folder(folder);
  ParamList params = param_list(arguments);
  params.emplace_back("device", "cpu");
  Context context(params);

  std::vector<Run> runs;
  for (const std::string& path : arguments.operands()) runs.push_back(load_run(path, read_own_csv));
  context.lap("read");
  std::vector<const Run*> parts(runs.size());
  std::ranges::transform(runs, parts.begin(), [](const Run& run) { return &run; });
  const Run blended = blend(context, parts, options);
  save_run(blended, folder);
  print_blend(blended);
}

/// The group without the options whose names start so.
OptionGroup without(OptionGroup group, std::string_view start) {
  std::erase_if(group.options, [&](const Option& option) { return option.name.starts_with(start); });
  return group;
}

}  // namespace

std::shared_ptr<const Run> read_teacher(const Arguments& arguments) {
  if (!arguments.has("teacher")) return nullptr;
  return std::make_shared<const Run>(load_run(arguments.text("teacher"), read_own_csv));
}

Names screened_out(const Arguments& arguments) {
  Names names;
  for (const std::string& path : arguments.all("drop-from")) {
    const Table table = read_written(path, read_own_csv, {std::string(kScreenedColumn)}, {});
    const Column& features = table.at(kScreenedColumn);
    const Column& verdicts = table.at(kVerdictColumn);
    for (size_t row = 0; row < table.rows(); ++row) {
      if (!cell_text(verdicts, row).empty()) names.push_back(cell_text(features, row));
    }
  }
  return names;
}

Command screen_command() {
  const OptionGroup own{"",
                        {{"out", "FILE", "Write the table as CSV too, for --drop-from"},
                         {"folds", "K", "Compare the first and the last of K+1 blocks of time (default: 5)"},
                         {"max-drift", "AUC", "Drop an input that tells test rows apart better (default: 0.7)"}}};
  return {"screen",
          {"TRAIN"},
          "Find the inputs that do not hold up over time, or that differ in the test rows",
          {own, role_group(), join_group(), without(input_group(), "extra"), without(parameter_group(), "seeds"),
           device_group(), reading_group()},
          run_screen};
}

Command blend_command() {
  const OptionGroup own{"",
                        {{"out", "DIR", "The blend's run directory"},
                         {"weights", "W,W", "One for each run (default: fitted on the out-of-fold predictions)"},
                         {"rank", "", "Average the predictions' ranks"}}};
  return {"blend", {"RUN..."}, "Average the predictions of runs", {own, without(device_group(), "device")}, run_blend};
}

}  // namespace foldboost::cli
