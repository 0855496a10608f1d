#include "jobs/screen.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "core/random.hpp"
#include "data/cells.hpp"
#include "jobs/task.hpp"

namespace foldboost {
namespace {

// Of each of the training and the test table. Half are scored, which gives an AUC to about 0.003.
constexpr size_t kMostDriftRows = 40'000;
constexpr size_t kFewestDriftRows = 20;
constexpr double kRounding = 1e-9;  // A model that learnt nothing is not worse than chance.

/// One column needs few leaves, and its model settles in a few large steps.
ParamList tiny_params(const ParamList& given) {
  ParamList params{{"num_iterations", "10"}, {"num_leaves", "8"}, {"learning_rate", "0.3"}, {"lambda_l2", "10"}};
  params.append_range(given);
  params.emplace_back("early_stopping_round", "0");
  return params;
}

/// The same small problem for each input: learn the targets on some rows, and be scored on others.
struct Question {
  std::vector<Column> columns;
  Fold rows;
  std::vector<Targets> targets;  // Of the training rows, and of the scored rows.
  Params params;
  bool score_training = false;
};

struct Answers {
  std::vector<double> trained;
  std::vector<double> scored;
  double chance = kMissing;
};

class Screener {
 public:
  Screener(Context& context, const Task& task, size_t questions)
      : context_(context), categorical_(task.categorical), total_(questions * task.categorical.size()) {}

  Answers ask(const Question& question) {
    const size_t inputs = question.columns.size();
    const FitShape shape{question.rows.train.size() + question.rows.valid.size(), 1, question.params.loss.num_class,
                         question.params.tree.num_leaves};
    const size_t step = context_.backend().fits_at_once(shape);
    Answers answers{std::vector<double>(inputs), std::vector<double>(inputs)};
    for (size_t begin = 0; begin < inputs; begin += step) {
      answer(question, begin, std::min(begin + step, inputs), answers);
    }
    return answers;
  }

 private:
  std::vector<Fit> make_fits(const Question& question, size_t begin, size_t end) const {
    std::vector<BinRequest> requests;
    for (size_t i = begin; i < end; ++i) {
      const std::vector<Column> alone{question.columns[i]};
      requests.push_back(
          {{{alone, question.rows.train}, {alone, question.rows.valid}}, {categorical_[i]}, question.params.bins});
    }
    Params params = question.params;
    params.metrics.clear();  // Scoring each round would cost more than its tree.
    std::vector<Fit> fits;
    for (const auto& data : context_.backend().bin(requests)) fits.push_back({data, question.targets, params});
    return fits;
  }

  void answer(const Question& question, size_t begin, size_t end, Answers& answers) {
    const Params& params = question.params;
    Batch batch(context_.backend(), make_fits(question, begin, end));
    const double fraction = static_cast<double>(done_) / static_cast<double>(total_);
    batch.run([&] { context_.progress({"train", fraction, 0, 1, 1, params.stop.num_iterations}); });
    done_ += end - begin;

    const auto score = [&](std::vector<double> raw, size_t set) {
      apply_link(params.loss, raw);
      return evaluate(params.metrics.front(), params.loss, raw, question.targets[set]);
    };
    for (size_t set = question.score_training ? 0 : 1; set < 2; ++set) {
      std::vector<std::vector<double>> raw(end - begin);
      for (size_t i = 0; i < raw.size(); ++i) raw[i] = batch.scores(i, set);
      std::vector<double>& scores = set == 0 ? answers.trained : answers.scored;
      parallel_for(raw.size(), [&](size_t i) { scores[begin + i] = score(std::move(raw[i]), set); });
    }
    if (begin > 0) return;
    const std::vector<double>& base = batch.status().front().forest.base_scores;
    std::vector<double> constant(question.rows.valid.size() * base.size());
    for (size_t i = 0; i < constant.size(); ++i) constant[i] = base[i % base.size()];
    answers.chance = score(std::move(constant), 1);
  }

  Context& context_;
  std::vector<bool> categorical_;
  size_t total_;
  size_t done_ = 0;
};

Question time_question(Task& task, const Params& params) {
  const FoldOptions& options = task.splitter.options;
  const std::vector<Fold> folds = time_folds(task.splitter.key.value(), task.scored.rows(), options.folds, 0);
  const Fold rows{folds.front().train, folds.back().valid};
  check_side(task, rows.train, "rows of the first block of time");
  check_side(task, rows.valid, "rows of the last block of time");
  return {fold_inputs(task, rows.train).columns,
          rows,
          {take(task.targets, rows.train), take(task.targets, rows.valid)},
          params,
          true};
}

Rows in_random_order(Rows rows, uint64_t seed) {
  const uint64_t key = stream_key(seed, Stream::kResample, 1);
  std::ranges::sort(rows, {}, [key](uint32_t row) { return draw(key, row); });
  return rows;
}

/// Deals the rows to the question's two sides in turn.
void deal(std::span<const uint32_t> rows, Fold& sides) {
  for (size_t i = 0; i < rows.size(); ++i) (i % 2 == 0 ? sides.train : sides.valid).push_back(rows[i]);
}

/// Features are fitted on other training rows than those compared with the test rows. On their own rows they look
/// different by construction: a count includes the row, and a mean of the target is from an inner fold.
Question drift_question(Task& task, const Params& given) {
  const auto seed = static_cast<uint64_t>(given.sampling.seed);
  const Rows own = in_random_order(task.folds.front().train, seed);
  const Rows test = in_random_order(task.test_rows, seed);
  if (std::min(own.size(), test.size()) < kFewestDriftRows) {
    throw InputError("drift needs at least {} training rows and as many test rows", kFewestDriftRows);
  }
  const size_t compared = std::min(task.engine ? own.size() / 2 : own.size(), kMostDriftRows);
  Rows fitted(own.begin() + static_cast<ptrdiff_t>(compared), own.end());
  std::ranges::sort(fitted);

  Question question{fold_inputs(task, fitted).columns};
  deal(std::span(own).first(compared), question.rows);
  deal(std::span(test).first(std::min(test.size(), kMostDriftRows)), question.rows);
  for (Rows* side : {&question.rows.train, &question.rows.valid}) {
    std::ranges::sort(*side);
    std::vector<double>& labels = question.targets.emplace_back().labels;
    for (const uint32_t row : *side) labels.push_back(row < task.test_rows.front() ? 0 : 1);
  }
  question.params = parse_params({{"objective", "binary"}});
  question.params.bins = given.bins;
  question.params.tree = given.tree;
  question.params.stop = given.stop;
  return question;
}

struct Verdicts {
  explicit Verdicts(size_t inputs) : reasons(inputs), badness(inputs) {}

  void add(size_t input, std::string_view reason) {
    reasons[input].append(reasons[input].empty() ? "" : " and ").append(reason);
  }

  Names reasons;
  std::vector<double> badness;  // Orders inputs with the same verdict.
};

Screening conclude(Screening result, const Names& names, const Verdicts& verdicts) {
  std::vector<int32_t> indices(names.size());
  std::ranges::iota(indices, 0);
  Table& table = result.table;
  table.columns.insert(table.columns.begin(), make_text_column(std::string(kScreenedColumn), indices, names));
  for (int32_t& index : indices) index = verdicts.reasons[index].empty() ? -1 : index;
  Column reasons = make_text_column(std::string(kVerdictColumn), indices, verdicts.reasons);
  Dictionary words = *reasons.dictionary;
  std::erase(words, "");
  table.columns.push_back(recode(reasons, std::make_shared<const Dictionary>(std::move(words))));

  Rows order = all_rows(names.size());
  std::ranges::stable_sort(order, std::greater(),
                           [&](uint32_t i) { return std::pair(!verdicts.reasons[i].empty(), verdicts.badness[i]); });
  for (Column& column : table.columns) column = take(column, order);
  for (const uint32_t i : order) {
    if (!verdicts.reasons[i].empty()) result.drop.push_back(names[i]);
  }
  return result;
}

}  // namespace

Screening screen(Context& context, JobTables tables, JobOptions options, double most_drift) {
  const bool by_time = !options.data.time.empty();
  const bool by_test = tables.test.has_value();
  if (!by_time && !by_test) throw InputError("screen needs --time, for consistency over time, or --test, for drift");
  if (!(most_drift >= 0.5 && most_drift <= 1))
    throw InputError("--max-drift is an AUC from 0.5 to 1, not {}", most_drift);
  if (tables.valid || !tables.extra.empty()) throw InputError("screen takes no validation or extra rows");
  options.params = tiny_params(options.params);
  options.folds = {.folds = options.folds.folds};
  Task task = training_task(context, std::move(tables), options);
  const Params params = task_params(task, options.params);

  Screener screener(context, task, by_time && by_test ? 2 : 1);
  Screening result{.metric = metric_name(params.metrics.front())};
  Verdicts verdicts(task.categorical.size());
  Names names;
  if (by_time) {
    const Question question = time_question(task, params);
    names = Table{question.columns}.names();
    const Answers answers = screener.ask(question);
    result.chance = answers.chance;
    result.table.columns = {make_column("first_block", answers.trained), make_column("last_block", answers.scored)};
    for (size_t i = 0; i < names.size(); ++i) {
      verdicts.badness[i] = (answers.scored[i] - answers.chance) * (higher_is_better(params.metrics.front()) ? -1 : 1);
      if (verdicts.badness[i] > kRounding * std::abs(answers.chance)) verdicts.add(i, "inconsistent");
    }
  }
  if (by_test) {
    const Question question = drift_question(task, params);
    names = Table{question.columns}.names();
    const Answers answers = screener.ask(question);
    result.table.columns.push_back(make_column("drift", answers.scored));
    for (size_t i = 0; i < names.size(); ++i) {
      if (answers.scored[i] > most_drift) verdicts.add(i, "drifts");
      if (answers.scored[i] > most_drift || !by_time) verdicts.badness[i] = answers.scored[i];
    }
  }
  context.lap("train");
  return conclude(std::move(result), names, verdicts);
}

}  // namespace foldboost
