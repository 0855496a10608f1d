#include "jobs/findings.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"
#include "jobs/outputs.hpp"
#include "jobs/scored.hpp"

namespace foldboost {
namespace {

void check_binary(const Names& classes, size_t outputs, double threshold) {
  if (classes.empty() || outputs > 1) throw InputError("--threshold is for a binary target");
  if (!(threshold >= 0 && threshold <= 1)) throw InputError("--threshold must be from 0 to 1, not {}", threshold);
}

void check_ratio(std::optional<double> ratio, std::string_view option, const Names& classes) {
  if (!ratio) return;
  if (classes.empty()) throw InputError("{} is for a target of classes", option);
  if (!(*ratio > 0 && *ratio <= 1)) {
    throw InputError("{} is the size of the rarest class over the commonest, above 0 and at most 1, not {}", option,
                     *ratio);
  }
}

void check_cut(const Cut& cut, std::string_view name, bool of_probabilities) {
  for (const std::optional<double>& bound : {cut.below, cut.above}) {
    if (bound && (is_missing(*bound) || (of_probabilities && (*bound < 0 || *bound > 1)))) {
      throw InputError("--{0}-below and --{0}-above need {1}, not {2}", name,
                       of_probabilities ? "a probability" : "a number", *bound);
    }
  }
  if (cut.below && cut.above && *cut.below > *cut.above) {
    throw InputError("--{0}-below must not be more than --{0}-above", name);
  }
}

void check_row_options(const RowOptions& rows, bool has_teacher, const Names& classes, size_t outputs) {
  check_ratio(rows.undersample, "--undersample", classes);
  check_ratio(rows.oversample, "--oversample", classes);
  if (has_teacher != (rows.extra.is_set() || rows.pseudo.is_set())) {
    throw InputError(
        "--teacher goes with at least one of --extra-below, --extra-above, --pseudo-below and --pseudo-above");
  }
  check_cut(rows.extra, "extra", !classes.empty());
  check_cut(rows.pseudo, "pseudo", true);
  if (rows.pseudo.is_set() && classes.empty()) throw InputError("pseudo-labels are for a target of classes");
  if (outputs > 1 && rows.pseudo.below) throw InputError("with several classes, use --pseudo-above alone");
}

Confusion count_confusion(const ScoredRows& scored, double threshold) {
  Confusion counts{threshold};
  for (const uint32_t row : scored.rows) {
    const bool flagged = scored.predictions[row] >= threshold;
    double& cell = scored.targets.labels[row] > 0 ? (flagged ? counts.true_positives : counts.false_negatives)
                                                  : (flagged ? counts.false_positives : counts.true_negatives);
    cell += scored.targets.weights.empty() ? 1 : scored.targets.weights[row];
  }
  return counts;
}

/// Not pooled: folds' predictions are on scales of their own, and later folds have seen more of the uids.
PartScore score_where(const ScoredRows& scored, const Column& flag, double value) {
  PartScore part;
  std::vector<double> scores;
  for (Rows rows : scored.folds) {
    std::erase_if(rows, [&](uint32_t row) { return flag.view[row] != value; });
    part.rows += rows.size();
    if (const double score = scored.score_or_missing(rows); !is_missing(score)) scores.push_back(score);
  }
  if (!scores.empty()) part.score = variation_of(scores).mean;
  return part;
}

}  // namespace

void check_top_k(int k, const Names& classes, size_t outputs) {
  if (outputs == 1) throw InputError("--top-k is for a multiclass target");
  if (k < 1 || std::cmp_greater(k, classes.size())) {
    throw InputError("--top-k must be from 1 to the number of classes, {}, not {}", classes.size(), k);
  }
  for (const std::string& name : classes) {
    if (k > 1 && name.contains(' ')) {
      throw InputError("--top-k puts spaces between classes, so the class '{}' needs a name without one", name);
    }
  }
}

void check_workflow_options(const JobOptions& options, bool has_teacher, const Names& classes, size_t outputs) {
  check_row_options(options.rows, has_teacher, classes, outputs);
  const ResultOptions& results = options.results;
  if (results.average_by_uid && options.data.uid.empty()) throw InputError("--average-by-uid needs --uid");
  if (results.threshold) check_binary(classes, outputs, *results.threshold);
  if (results.top_k) check_top_k(*results.top_k, classes, outputs);
}

Confusion confusion_at(const Run& run, double threshold) {
  const ScoredRows scored(run);
  check_binary(run.model.classes, scored.outputs(), threshold);
  return count_confusion(scored, threshold);
}

void add_findings(Run& run, const ResultOptions& options) {
  Findings& findings = run.findings;
  findings.top_k = options.top_k.value_or(0);
  const Column* seen = run.oof_details ? run.oof_details->find(kSeenColumn) : nullptr;
  if (!run.oof || (!options.threshold && !options.top_k && seen == nullptr)) return;

  ScoredRows scored(run);
  if (options.threshold) findings.confusion = count_confusion(scored, *options.threshold);
  if (seen != nullptr) {
    findings.seen = score_where(scored, *seen, 1);
    findings.unseen = score_where(scored, *seen, 0);
  }
  if (options.top_k) {
    scored.metric = Metric::kMapAtK;
    scored.loss.eval_at = *options.top_k;
    findings.map_at_k = scored.score(scored.rows);
  }
}

Table top_classes(const Table& predictions, const Names& classes, int k) {
  const std::vector<double> matrix = last_columns(predictions, classes.size());
  std::unordered_map<std::string, int32_t> index_of;
  Names lists;
  std::vector<int32_t> indices(predictions.rows());
  Rows order = all_rows(classes.size());
  for (size_t row = 0; row < indices.size(); ++row) {
    const double* own = &matrix[row * classes.size()];
    std::ranges::partial_sort(order, order.begin() + k, {}, [own](uint32_t c) { return std::pair(-own[c], c); });
    std::string list = classes[order[0]];
    for (int i = 1; i < k; ++i) list.append(" ").append(classes[order[i]]);
    const auto [entry, is_new] = index_of.emplace(list, static_cast<int32_t>(lists.size()));
    if (is_new) lists.push_back(std::move(list));
    indices[row] = entry->second;
  }
  Table table = predictions;
  table.columns.resize(table.columns.size() - classes.size());
  table.columns.back() = make_text_column(table.columns.back().name, indices, lists);
  return table;
}

}  // namespace foldboost
