// Features for new rows. Aggregates are looked up; windows and lags run over the history with the new rows merged in.
#include <algorithm>
#include <numeric>

#include "base/parallel.hpp"
#include "core/random.hpp"
#include "data/join.hpp"
#include "data/words.hpp"
#include "features/columns.hpp"
#include "features/state.hpp"

namespace foldboost::features {
namespace {

/// An id may be read as text from one file and as a number from another.
uint64_t mark_of(std::string_view word) {
  if (const auto number = parse_integer(word)) return whole_code(*number);
  return std::accumulate(word.begin(), word.end(), uint64_t{0},
                         [](uint64_t mark, unsigned char c) { return derive(mark, c); });
}

uint64_t mark_of(const ColumnView& view, size_t row) {
  constexpr double kWholeLimit = 0x1p63;
  if (view.is_integer()) return code_at(view, row);
  const double value = view[row];
  if (is_missing(value)) return kMissingCode;
  const bool whole = magnitude(value) < kWholeLimit && value == std::floor(value);
  return whole ? whole_code(static_cast<int64_t>(value)) : derive(0, sort_key(value));
}

/// For each new row, the row of the history that it is, or kNoRow. Of equal rows, the nth goes with the nth.
Rows match(std::span<const uint64_t> stored, std::span<const uint64_t> given) {
  std::vector<std::pair<uint64_t, uint32_t>> wanted;
  wanted.reserve(given.size());
  for (uint32_t row = 0; row < given.size(); ++row) wanted.emplace_back(given[row], row);
  std::ranges::sort(wanted);
  Rows taken(wanted.size());  // At the first of each run of equal marks, how many of the run have their match.
  Rows matches(given.size(), kNoRow);
  for (uint32_t row = 0; row < stored.size() && !wanted.empty(); ++row) {
    const auto first =
        static_cast<size_t>(std::ranges::lower_bound(wanted, std::pair(stored[row], 0U)) - wanted.begin());
    if (first == wanted.size()) continue;
    const size_t next = first + taken[first];
    if (next == wanted.size() || wanted[next].first != stored[row]) continue;
    matches[wanted[next].second] = row;
    ++taken[first];
  }
  return matches;
}

struct Merged {
  Table table;  // The history's rows in their order, with the new values of those given again; then the other new rows.
  Column places;  // Where each new row is.
};

Merged merge(const History& history, const Table& given, const Roles& roles) {
  Table fresh{{}, given.source};
  std::vector<Field> fields;
  for (const Column& stored : history.table.columns) {
    if (stored.name == roles.target) continue;
    fields.push_back({stored.name, stored.is_text()});
    fresh.columns.push_back(of_kind(given, fields.back()));
  }
  const bool identified =
      std::ranges::all_of(history.identity, [&](const Field& f) { return given.find(f.name) != nullptr; });
  const Rows matches = identified ? match(history.marks, marks_of(given, history.identity))
                                  : match(marks_of(history.table, fields), marks_of(fresh, fields));
  const size_t stored_rows = history.table.rows();
  Rows sources = all_rows(stored_rows);
  std::vector<int32_t> places;
  for (size_t row = 0; row < matches.size(); ++row) {
    const size_t place = matches[row] == kNoRow ? sources.size() : matches[row];
    sources.resize(std::max(sources.size(), place + 1));
    sources[place] = static_cast<uint32_t>(stored_rows + row);
    places.push_back(static_cast<int32_t>(place));
  }
  Table table = append_rows(history.table, std::move(fresh));
  Rows labelled = all_rows(stored_rows);
  labelled.resize(sources.size(), kNoRow);
  for (Column& column : table.columns) column = take(column, column.name == roles.target ? labelled : sources);
  return {std::move(table), make_column("", std::move(places))};
}

}  // namespace

std::vector<uint64_t> marks_of(const Table& table, std::span<const Field> fields) {
  constexpr size_t kRowsPerTask = 16384;
  std::vector<uint64_t> marks(table.rows());
  for (const Field& field : fields) {
    const Column& column = table.at(field.name);
    std::vector<uint64_t> words;
    if (column.is_text()) {
      for (const std::string& word : *column.dictionary) words.push_back(mark_of(word));
    }
    parallel_ranges(marks.size(), kRowsPerTask, [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) {
        const uint64_t cell = mark_of(column.view, row);
        marks[row] = derive(marks[row], column.is_text() && cell != kMissingCode ? words[cell - kWholeBias] : cell);
      }
    });
  }
  return marks;
}

const Program& Fitted::program() const { return state_->program; }
size_t Fitted::folds() const { return state_->folds.size(); }
const std::vector<Field>& Fitted::identity() const { return state_->history.identity; }

std::vector<std::vector<Column>> Fitted::apply(const Table& table, std::span<const size_t> folds,
                                               const std::shared_ptr<Compute>& compute) const {
  const Graph& graph = program().graph();
  const Needs needs = needs_of(graph);
  const Merged merged = needs.history.empty() ? Merged{} : merge(state_->history, table, graph.roles);
  const Column places = needs.history.empty() ? Column{} : compute->upload(merged.places);
  Evaluator fresh(graph, *compute, table, Mode::kApply);
  Evaluator whole(graph, *compute, merged.table, Mode::kApply);
  const auto run = [&](Evaluator& over_fresh, Evaluator& over_whole, const Tables& tables, bool per_fold) {
    const auto of_stage = [&](NodeIds ids) {
      std::erase_if(ids, [&](NodeId id) { return graph.nodes[id].per_fold != per_fold; });
      return ids;
    };
    over_fresh.set_tables(tables);
    over_whole.set_tables(tables);
    const NodeIds looking_back = of_stage(needs.looking_back);
    over_whole.run(looking_back);
    for (const NodeId id : looking_back) over_fresh.set(id, compute->gather(over_whole[id].column, places));
    over_fresh.run(per_fold ? graph.output_nodes : shared_by_folds(graph, graph.output_nodes, Mode::kApply));
  };
  run(fresh, whole, state_->shared, false);
  std::vector<std::vector<Column>> results;
  for (const size_t fold : folds) {
    const FoldState& state = *state_->folds.at(fold);
    Evaluator fold_fresh = fresh;
    Evaluator fold_whole = whole;
    if (needs.past_labels) fold_whole.set_fold({state.train});
    run(fold_fresh, fold_whole, state.tables, true);
    results.push_back(fold_fresh.outputs());
  }
  return results;
}

}  // namespace foldboost::features
