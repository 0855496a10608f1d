#include <fmt/format.h>

#include "cli/handoff.hpp"
#include "cli/workflows.hpp"

namespace foldboost::cli {
namespace {

void run_report(const Arguments& arguments) {
  const std::optional<double> threshold = arguments.number("threshold");
  const Names words{arguments.operands()[0], arguments.text("out"), threshold ? fmt::format("{}", *threshold) : ""};
  hand_to_python("_report_command", words);
}

}  // namespace

Command report_command() {
  const OptionGroup own{"",
                        {{"out", "FILE", "The page (default: DIR/report.html)"},
                         {"threshold", "P", "For the confusion matrix (default: the run's, or 0.5)"}}};
  return {"report", {"DIR"}, "Draw a run or a sweep as one HTML page", {own}, run_report};
}

}  // namespace foldboost::cli
