#include "cpu/grower.hpp"

#include <algorithm>
#include <functional>

#include "base/parallel.hpp"
#include "core/sampling.hpp"
#include "cpu/leaves.hpp"

namespace foldboost::cpu {
namespace {

constexpr int kWavePerThread = 4;
constexpr int kSplitsLeftPerGuess = 3;  // Few of the best third of what can still be split end up dropped.
constexpr double kSafeShare = 0.8;      // Of a tree's splits, the best, whose least gain is the next tree's safe one.
constexpr int kDeepestGuess = 40;       // Bounds the stack.

/// Keeps the `count` columns that draw lowest, in their order.
void keep_lowest_draws(std::vector<int32_t>& columns, size_t count, uint64_t key) {
  if (count >= columns.size()) return;
  const auto draw_of = [key](int32_t column) { return draw(key, column); };
  std::vector<uint32_t> draws(columns.size());
  std::ranges::transform(columns, draws.begin(), draw_of);
  std::ranges::nth_element(draws, draws.begin() + static_cast<ptrdiff_t>(count));
  std::erase_if(columns, [&](int32_t column) { return draw_of(column) >= draws[count]; });
}

}  // namespace

GrownTree Grower::grow(const FitPlan& plan, const RoundGradients& gradients, int round, int output, double* scores,
                       Forecast& forecast) {
  plan_ = &plan;
  safe_gain_ = forecast.safe_gain;
  guesses_left_ = forecast.splits;
  start(gradients, round, output);
  forecast = grow_best_first();
  return finish(scores);
}

void Grower::start(const RoundGradients& gradients, int round, int output) {
  const auto& matrix = static_cast<const Matrix&>(*plan_->data);
  const SamplingSettings& sampling = plan_->params.sampling;
  context_ = {plan_->params.tree, gradients.scale(*plan_, output), thresholds_key(sampling, round, output),
              plan_->any_monotone};
  const TreeRows tree_rows = gradients.round_for_tree(*plan_, round, output, context_.scale, rows_memory_);
  bag_ = tree_rows.bag;
  columns_key_ = tree_columns_key(sampling, round, output);
  columns_ = plan_->usable_columns;
  keep_lowest_draws(columns_, sampled_count(sampling.feature_fraction, columns_.size()), columns_key_);
  sections_.start(matrix, columns_, tree_rows);

  arena_.clear();
  const RowList rows{all_words(matrix, arena_), tree_rows.in_bag};
  std::vector<Sums> totals(sections_.size());
  parallel_for(totals.size(), [&](size_t section) { totals[section] = sections_.build(0, section, rows); });
  branches_.assign(1, make_root(context_, totals[0], rows.in_bag));
  work_.assign(1, {rows, {}, std::vector(plan_->group_words, ~0U)});
  branches_used_ = 1;
  if (!is_searchable(context_, branches_[0])) return;
  choose_columns(0);
  std::vector<Found> found(sections_.size());
  parallel_for(found.size(), [&](size_t section) { found[section] = search(0, section); });
  settle(0, found);
}

Forecast Grower::grow_best_first() {
  const auto later = [this](int32_t a, int32_t b) { return is_better(branches_[b], branches_[a]); };
  std::vector<int32_t> heap;
  if (branches_[0].split.exists()) heap.push_back(0);
  const int most_splits = context_.settings.num_leaves - 1;
  Forecast next{kInfinity, 0};
  for (; next.splits < most_splits && !heap.empty(); ++next.splits) {
    const int32_t best = heap.front();
    if (branches_[best].left < 0) expand_wave(heap, most_splits - next.splits);
    if (next.splits < kSafeShare * most_splits) next.safe_gain = std::min(next.safe_gain, branches_[best].split.gain);
    work_[best].kept = true;
    std::ranges::pop_heap(heap, later);
    heap.pop_back();
    for (const int32_t child : {branches_[best].left, branches_[best].left + 1}) {
      if (!branches_[child].split.exists()) continue;
      heap.push_back(child);
      std::ranges::push_heap(heap, later);
    }
  }
  return heap.empty() ? Forecast{0, std::min(2 * next.splits, most_splits)} : next;
}

/// Expands the best branch and, only if threads would otherwise stand idle, the next best with it.
void Grower::expand_wave(std::span<const int32_t> heap, int splits_left) {
  std::vector<int32_t> wave{heap.front()};
  if (const int idle = idle_threads(); idle > 0) {
    const size_t reach = std::min<size_t>(heap.size(), std::max(splits_left / kSplitsLeftPerGuess, 1));
    wave.resize(reach);
    std::ranges::partial_sort_copy(heap, wave,
                                   [this](int32_t a, int32_t b) { return is_better(branches_[a], branches_[b]); });
    std::erase_if(wave, [this](int32_t index) { return branches_[index].left >= 0; });
    wave.resize(std::min<size_t>(wave.size(), size_t{kWavePerThread} * (idle + 1)));
    std::ranges::sort(wave, std::greater(), [this](int32_t index) { return branches_[index].rows; });
  }
  guesses_left_ = std::clamp<int>(guesses_left_, 0, splits_left - 1);
  const size_t most = branches_used_ + 2 * (wave.size() + guesses_left_);
  branches_.resize(std::max(most, branches_.size()));
  work_.resize(branches_.size());
  sections_.resize(branches_.size());
  parallel_for(wave.size(), [&](size_t i) { expand_subtree(wave[i], splits_left > 1); });
}

/// Goes on at once with the children that are safe guesses, while their rows and histograms are in the cache. Threads
/// take whole subtrees, and meet at no barrier.
void Grower::expand_subtree(int32_t index, bool search_children) {  // NOLINT(misc-no-recursion): see kDeepestGuess
  expand(index, search_children);
  const int32_t left = branches_[index].left;
  const int32_t smaller = branches_[left].rows <= branches_[left + 1].rows ? 0 : 1;
  std::array<int32_t, 2> guesses{};
  size_t count = 0;
  for (const int32_t child : {left + smaller, left + 1 - smaller}) {
    const Branch& branch = branches_[child];
    if (branch.split.gain > safe_gain_ && branch.depth < kDeepestGuess && guesses_left_-- > 0) guesses[count++] = child;
  }
  parallel_for(count, [&](size_t i) { expand_subtree(guesses[i], true); });
}

void Grower::expand(int32_t index, bool search_children) {
  make_children(index);
  const int32_t left = branches_[index].left;
  const int32_t smaller = branches_[left].rows <= branches_[left + 1].rows ? left : left + 1;
  const int32_t larger = 2 * left + 1 - smaller;
  const auto wanted = [&](int32_t child) { return search_children && is_searchable(context_, branches_[child]); };
  const std::array children{larger, smaller};
  const std::array searched{wanted(larger), wanted(smaller)};
  if (!searched[0] && !searched[1]) return sections_.release(index);
  for (const int32_t child : children) choose_columns(child);

  const bool keep = branches_[left].depth + 1 != context_.settings.max_depth && sections_.has_room();
  const size_t count = sections_.size();
  std::vector<Found> found(2 * count);
  parallel_for(count, [&](size_t section) {
    const bool by_subtraction = searched[0] && sections_.at(index, section);
    if (searched[1] || by_subtraction) sections_.build(smaller, section, work_[smaller].rows);
    if (by_subtraction) {
      sections_.subtract(index, smaller, larger, section, branches_[larger].rows);
    } else if (searched[0]) {
      sections_.build(larger, section, work_[larger].rows);
    }
    sections_.release(index, section);
    parallel_if_idle(2, [&](size_t side) {
      if (searched[side]) found[side * count + section] = search(children[side], section);
      if (!searched[side] || !keep) sections_.release(children[side], section);
    });
  });
  for (const size_t side : {0, 1}) settle(children[side], std::span(found).subspan(side * count, count));
}

void Grower::make_children(int32_t index) {
  Branch& parent = branches_[index];
  const Work& work = work_[index];
  const int32_t column = parent.split.column;
  const StoredColumn& stored = static_cast<const Matrix&>(*plan_->data).stored[column];
  const auto lists = partition(work.rows, {stored, parent.split, work.categories},
                               2 * parent.split.left.h >= parent.sums.h, bag_, arena_);
  parent.left = branches_used_.fetch_add(2);
  for (const int side : {0, 1}) {
    branches_[parent.left + side] =
        make_child(context_, parent, index, side == 1, lists[side].in_bag, plan_->monotone[column]);
    Work& child = work_[parent.left + side] = {lists[side], {}, work.groups};
    for (size_t i = 0; i < child.groups.size(); ++i)
      child.groups[i] &= plan_->column_groups[column * child.groups.size() + i];
  }
}

void Grower::choose_columns(int32_t index) {
  const double fraction = plan_->params.sampling.feature_fraction_bynode;
  const size_t words = plan_->group_words;
  if (words == 0 && fraction == 1) return;
  std::vector<int32_t>& columns = work_[index].columns.emplace(columns_);
  std::erase_if(columns, [&](int32_t column) {
    return words > 0 && !share_a_group(work_[index].groups.data(), &plan_->column_groups[column * words], words);
  });
  keep_lowest_draws(columns, sampled_count(fraction, columns_.size()),
                    node_columns_key(columns_key_, branches_[index].path));
}

Found Grower::search(int32_t index, size_t section) {
  const std::vector<HistogramLayout::Entry>& all = sections_.layout(section).entries;
  const auto& columns = work_[index].columns;
  std::vector<HistogramLayout::Entry> some;
  if (columns) {
    std::ranges::copy_if(all, std::back_inserter(some),
                         [&](const auto& entry) { return std::ranges::binary_search(*columns, entry.column); });
  }
  return find_split(*plan_, context_, branches_[index], sections_.at(index, section), columns ? some : all);
}

/// Takes the best of what the sections found as the branch's split.
void Grower::settle(int32_t index, std::span<Found> found) {
  Found& winner = *std::ranges::min_element(found, &Candidate::beats, &Found::best);
  Branch& branch = branches_[index];
  branch.split = accept(context_, branch, winner.best, winner.missing_left);
  work_[index].categories = std::move(winner.categories);
  work_[index].columns.reset();
  if (!branch.split.exists()) sections_.release(index);
}

GrownTree Grower::finish(double* scores) {
  GrownTree tree{{branches_.begin(), branches_.begin() + branches_used_}, {}, context_.scale};
  std::vector<LeafRows> leaves;
  std::vector<size_t> leaf_of(tree.branches.size());  // For a leaf and the dropped branches below it.
  for (size_t i = 0; i < tree.branches.size(); ++i) {
    Branch& branch = tree.branches[i];
    sections_.release(static_cast<int32_t>(i));
    if (work_[i].kept) {
      branch.split.first_category = tree.category_bins.size();
      tree.category_bins.append_range(work_[i].categories);
      continue;
    }
    const bool is_leaf = branch.parent < 0 || work_[branch.parent].kept;
    leaf_of[i] = is_leaf ? leaves.size() : leaf_of[branch.parent];
    if (is_leaf) leaves.push_back({&branch});
    if (std::exchange(branch.left, -1) < 0) leaves[leaf_of[i]].lists.push_back(work_[i].rows);
  }
  if (leaves.size() > 1) {
    if (uses_leaf_quantiles(plan_->params.loss.objective)) set_leaf_quantiles(*plan_, leaves, bag_, scores);
    add_leaves(*plan_, leaves, scores);
  }
  return tree;
}

}  // namespace foldboost::cpu
