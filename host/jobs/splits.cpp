#include "jobs/splits.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/vectors.hpp"
#include "data/cells.hpp"

namespace foldboost {
namespace {

constexpr int kMostFolds = 1000;
constexpr int kInnerFolds = 5;
constexpr int kInnerTimeBlocks = 10;  // More, as the first block has no earlier one to learn from.
constexpr uint64_t kInnerSeed = 1;

/// In the order of FoldKind, after kDefault.
const std::array<std::string, 5> kSplitNames{"stratified", "shuffle", "time", "group", "column"};

FoldKind default_split(const FoldOptions& options, const std::string& time, bool classification) {
  if (!options.fold_column.empty()) return FoldKind::kColumn;
  if (!options.group.empty()) return FoldKind::kGroup;
  if (!time.empty()) return FoldKind::kTime;
  return classification ? FoldKind::kStratified : FoldKind::kShuffle;
}

void require_together(bool split, bool option, std::string_view split_name, std::string_view option_name) {
  if (split && !option) throw InputError("--split {} needs {}", split_name, option_name);
  if (option && !split) throw InputError("{} is only for --split {}", option_name, split_name);
}

/// Each row's fold.
Assignment fold_of_rows(const std::vector<Fold>& folds, size_t rows) {
  Assignment assignment(rows);
  for (int32_t k = 0; std::cmp_less(k, folds.size()); ++k) {
    for (const uint32_t row : folds[k].valid) assignment[row] = k;
  }
  return assignment;
}

int at_most(int folds, size_t limit) { return static_cast<int>(std::min<size_t>(folds, limit)); }

}  // namespace

FoldKind parse_split(std::string_view name) {
  const auto found = std::ranges::find(kSplitNames, name);
  if (found == kSplitNames.end()) {
    throw InputError("the split must be stratified, shuffle, time, group or column, not '{}'{}", name,
                     suggestion(name, kSplitNames));
  }
  return static_cast<FoldKind>(found - kSplitNames.begin() + 1);
}

FoldOptions resolve_split(FoldOptions options, const std::string& time, bool classification) {
  if (options.split == FoldKind::kDefault) options.split = default_split(options, time, classification);
  const bool by_time = options.split == FoldKind::kTime;
  require_together(options.split == FoldKind::kGroup, !options.group.empty(), "group", "--group");
  require_together(options.split == FoldKind::kColumn, !options.fold_column.empty(), "column", "--fold-column");
  if (by_time && time.empty()) throw InputError("--split time needs --time");
  if (!by_time && options.gap != 0) throw InputError("--gap is only for --split time");
  if (!std::isfinite(options.gap) || options.gap < 0) throw InputError("--gap must be 0 or more, not {}", options.gap);
  const int least = by_time ? 1 : 2;
  if (options.folds < least || options.folds > kMostFolds) {
    throw InputError("--folds must be from {} to {}, not {}", least, kMostFolds, options.folds);
  }
  return options;
}

Splitter make_splitter(const FoldOptions& options, const Table& table, const std::string& time, size_t rows,
                       const features::Program& program, features::Engine* engine) {
  if (options.split != FoldKind::kTime && options.split != FoldKind::kGroup) return {options};
  const std::string& name = options.split == FoldKind::kTime ? time : options.group;
  const bool is_feature = std::ranges::contains(program.names(), name);
  return {options, take(is_feature ? engine->column(name) : table.at(name), all_rows(rows))};
}

NumberedFolds outer_folds(const Splitter& splitter, const Column& labels, size_t scored) {
  const FoldOptions& options = splitter.options;
  const auto seed = static_cast<uint64_t>(options.fold_seed);
  NumberedFolds result{.numbers = std::vector<int>(options.folds)};
  std::ranges::iota(result.numbers, 1);
  if (options.split == FoldKind::kTime) {
    result.folds = time_folds(*splitter.key, scored, options.folds, options.gap);
  } else if (options.split == FoldKind::kGroup) {
    result.folds = group_folds(dense_ranks(*splitter.key), scored, options.folds, seed);
  } else {
    const Assignment assignment = options.split == FoldKind::kStratified
                                      ? stratified_assignment(dense_ranks(labels), scored, options.folds, seed)
                                      : shuffled_assignment(scored, options.folds, seed);
    result.folds = complement_folds(assignment, labels.rows, options.folds);
  }
  return result;
}

NumberedFolds column_folds(const Column& column, size_t rows, std::string_view source) {
  const auto is_bad = [&](double value) {
    return column.is_text() || value != std::floor(value) || value < kNeverScored || value > INT32_MAX;
  };
  if (const auto row = find_row(column, is_bad)) {
    throw InputError(
        "row {} of {}: the fold column '{}' holds '{}', and needs a whole number from 0, or -1 for a row "
        "that is never scored",
        *row + 1, source, column.name, cell_text(column, *row));
  }
  const Ranks ranks = dense_ranks(column);
  std::vector<int> numbers(ranks.count);
  std::ranges::transform(ranks.first_rows(), numbers.begin(),
                         [&](uint32_t row) { return static_cast<int>(column.view[row]); });
  const auto unscored = static_cast<int32_t>(std::erase(numbers, kNeverScored));
  if (numbers.empty() || numbers.size() > kMostFolds) {
    throw InputError("the fold column '{}' has {} folds, and needs from 1 to {}", column.name, numbers.size(),
                     kMostFolds);
  }
  const Assignment assignment =
      tabulate<int32_t>(column.rows, [&](size_t row) { return static_cast<int32_t>(ranks.of_row[row]) - unscored; });
  return {complement_folds(assignment, rows, static_cast<int>(numbers.size())), numbers};
}

features::Fold with_inner_folds(const Splitter& splitter, const Rows& train) {
  const size_t rows = train.size();
  // Never stratified: a row's label would then choose the rows that it learns from.
  if (!splitter.key) return {train, shuffled_assignment(rows, at_most(kInnerFolds, rows), kInnerSeed)};
  const Column key = take(*splitter.key, train);
  if (splitter.options.split == FoldKind::kTime) {
    // The gap holds here too, or training rows would see fresher labels than any scored row does.
    TimeBlocks blocks = time_blocks(key, rows, kInnerTimeBlocks, splitter.options.gap);
    return {train, std::move(blocks.of_row), std::move(blocks.known_from)};
  }
  const Ranks ranks = dense_ranks(key);
  return {train, fold_of_rows(group_folds(ranks, rows, at_most(kInnerFolds, ranks.count), kInnerSeed), rows)};
}

}  // namespace foldboost
