#include "base/error.hpp"
#include "cli/workflows.hpp"
#include "jobs/run.hpp"

namespace foldboost::cli {
namespace {

void print_confusion(const Confusion& counts) {
  fmt::print("\nat a threshold of {}: recall {:.4f}, precision {:.4f}\n", counts.threshold, counts.recall(),
             counts.precision());
  fmt::print("{:>10} {:>12} {:>12}\n", "", "not flagged", "flagged");
  fmt::print("{:>10} {:>12.9g} {:>12.9g}\n", "negative", counts.true_negatives, counts.false_positives);
  fmt::print("{:>10} {:>12.9g} {:>12.9g}\n", "positive", counts.false_negatives, counts.true_positives);
}

void print_part(std::string_view name, const std::optional<PartScore>& part, std::string_view metric) {
  if (!part) return;
  const std::string score = is_missing(part->score) ? "has no value" : fmt::format("{:#.6g}", part->score);
  fmt::print("{} uids: {} rows, {} {}\n", name, part->rows, metric, score);
}

}  // namespace

OptionGroup row_group() {
  return {"Training row",
          {{"undersample", "RATIO", "Leave out rows until the rarest class is this share of the commonest"},
           {"oversample", "RATIO", "Repeat rows until the rarest class is this share of the commonest"},
           {"teacher", "RUN", "An earlier run on the same folds, whose predictions the next four read"},
           {"extra-below", "P", "Keep the extra rows predicted below this"},
           {"extra-above", "P", "Keep the extra rows predicted above this"},
           {"pseudo-below", "P", "Train on the test rows predicted below this, as negative"},
           {"pseudo-above", "P", "Train on the test rows predicted above this, as positive or as that class"}}};
}

RowOptions row_options(const Arguments& arguments) {
  return {arguments.number("undersample"),
          arguments.number("oversample"),
          {arguments.number("extra-below"), arguments.number("extra-above")},
          {arguments.number("pseudo-below"), arguments.number("pseudo-above")}};
}

OptionGroup result_group() {
  return {"Result",
          {{"uid", "COL", "A column or feature that names the customer: score seen and unseen ones apart"},
           {"average-by-uid", "", "Replace each prediction by the mean of its uid's known labels and predictions"},
           {"threshold", "P", "Give recall, precision and the confusion matrix at this probability"},
           {"top-k", "K", "Submit the K likeliest classes, and score by MAP@K"}}};
}

ResultOptions result_options(const Arguments& arguments) {
  return {arguments.has("average-by-uid"), arguments.number("threshold"), arguments.integer("top-k")};
}

void print_findings(const Run& run) {
  const Findings& findings = run.findings;
  if (findings.unaveraged) fmt::print("mean before averaging by uid: {:#.6g}\n", *findings.unaveraged);
  print_part("seen", findings.seen, run.metric);
  print_part("unseen", findings.unseen, run.metric);
  if (findings.map_at_k) fmt::print("MAP@{}: {:#.6g}\n", findings.top_k, *findings.map_at_k);
  if (findings.confusion) print_confusion(*findings.confusion);
}

}  // namespace foldboost::cli
