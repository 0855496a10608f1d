#include "cpu/grower.hpp"

#include <algorithm>
#include <functional>

#include "base/parallel.hpp"
#include "core/sampling.hpp"
#include "cpu/leaves.hpp"
#include "cpu/split.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kHistogramBytes = size_t{1} << 30;  // Past this, a leaf's children are both built from their rows.
constexpr int kWavePerThread = 4;
constexpr int kSplitsLeftPerGuess = 3;  // Few of the best third of what can still be split end up dropped.
constexpr double kSafeShare = 0.8;      // Of a tree's splits, the best, whose least gain is the next tree's safe one.
constexpr int kDeepestGuess = 40;       // Bounds the stack.

/// Keeps the `count` items whose columns draw lowest, in their order.
template <class Item, class ColumnOf>
void keep_lowest_draws(std::vector<Item>& items, size_t count, uint64_t key, const ColumnOf& column_of) {
  if (count >= items.size()) return;
  const auto draw_of = [&](const Item& item) { return draw(key, std::invoke(column_of, item)); };
  std::vector<uint32_t> draws(items.size());
  std::ranges::transform(items, draws.begin(), draw_of);
  std::ranges::nth_element(draws, draws.begin() + static_cast<ptrdiff_t>(count));
  std::erase_if(items, [&](const Item& item) { return draw_of(item) >= draws[count]; });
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
  tree_rows_ = gradients.round_for_tree(*plan_, round, output, context_.scale, rows_memory_);
  columns_key_ = tree_columns_key(sampling, round, output);
  std::vector<int32_t> columns = plan_->usable_columns;
  keep_lowest_draws(columns, sampled_count(sampling.feature_fraction, columns.size()), columns_key_, std::identity());
  layout_.emplace(matrix, columns);

  arena_.clear();
  const RowList rows = all_words(matrix, tree_rows_.bag, arena_);
  BuiltHistogram root = build_histogram(*layout_, tree_rows_, rows, pool_);
  branches_.assign(1, make_root(context_, root.total, rows.in_bag));
  work_.clear();
  branches_used_ = 1;
  work_.push_back({rows, std::move(root.histogram), {}, std::vector(plan_->group_words, ~0U)});
  if (is_searchable(context_, branches_[0])) search(0);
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
  branches_[index].left = branches_used_.fetch_add(2);
  const Branch& parent = branches_[index];
  Work& work = work_[index];
  const int32_t column = parent.split.column;
  const auto lists = partition(work.rows, {layout_->matrix.stored[column], parent.split, work.categories},
                               2 * parent.split.left.h >= parent.sums.h, tree_rows_.bag, arena_);
  for (const int side : {0, 1}) {
    branches_[parent.left + side] =
        make_child(context_, parent, index, side == 1, lists[side].in_bag, plan_->monotone[column]);
    Work& child = work_[parent.left + side] = {lists[side], {}, {}, work.groups};
    for (size_t i = 0; i < child.groups.size(); ++i)
      child.groups[i] &= plan_->column_groups[column * child.groups.size() + i];
  }

  const int32_t smaller = parent.left + (lists[0].in_bag <= lists[1].in_bag ? 0 : 1);
  const int32_t larger = 2 * parent.left + 1 - smaller;
  const auto wanted = [&](int32_t child) { return search_children && is_searchable(context_, branches_[child]); };
  const auto build = [&](int32_t child) {
    work_[child].histogram = build_histogram(*layout_, tree_rows_, work_[child].rows, pool_).histogram;
  };
  const bool by_subtraction = wanted(larger) && work.histogram;
  if (wanted(smaller) || by_subtraction) build(smaller);
  if (by_subtraction) {
    work_[larger].histogram = subtract(std::move(work.histogram), work_[smaller].histogram,
                                       tree_rows_.needs_wide_sums(branches_[larger].rows), pool_);
  } else if (wanted(larger)) {
    build(larger);
  }
  pool_.release(work.histogram);

  const bool room = pool_.lent() * layout_->plane * sizeof(Sums) < kHistogramBytes;
  parallel_if_idle(2, [&](size_t side) {
    const int32_t child = side == 0 ? larger : smaller;
    if (wanted(child)) search(child);
    const bool last_level = branches_[child].depth + 1 == context_.settings.max_depth;
    if (!branches_[child].split.exists() || last_level || !room) pool_.release(work_[child].histogram);
  });
}

void Grower::search(int32_t index) {
  const bool all_columns = plan_->group_words == 0 && plan_->params.sampling.feature_fraction_bynode == 1;
  const std::vector<HistogramLayout::Entry> some = all_columns ? decltype(some)() : node_columns(index);
  branches_[index].split = find_split(*plan_, context_, branches_[index], work_[index].histogram,
                                      all_columns ? layout_->entries : some, work_[index].categories);
}

std::vector<HistogramLayout::Entry> Grower::node_columns(int32_t index) const {
  std::vector<HistogramLayout::Entry> entries = layout_->entries;
  const size_t count = sampled_count(plan_->params.sampling.feature_fraction_bynode, entries.size());
  if (const size_t words = plan_->group_words; words > 0) {
    std::erase_if(entries, [&](const auto& entry) {
      return !share_a_group(work_[index].groups.data(), &plan_->column_groups[entry.column * words], words);
    });
  }
  keep_lowest_draws(entries, count, node_columns_key(columns_key_, branches_[index].path),
                    &HistogramLayout::Entry::column);
  return entries;
}

GrownTree Grower::finish(double* scores) {
  GrownTree tree{{branches_.begin(), branches_.begin() + branches_used_}, {}, context_.scale};
  std::vector<LeafRows> leaves;
  std::vector<size_t> leaf_of(tree.branches.size());  // For a leaf and the dropped branches below it.
  for (size_t i = 0; i < tree.branches.size(); ++i) {
    Branch& branch = tree.branches[i];
    pool_.release(work_[i].histogram);
    if (work_[i].kept) {
      branch.split.first_category = tree.category_bins.size();
      tree.category_bins.insert(tree.category_bins.end(), work_[i].categories.begin(), work_[i].categories.end());
      continue;
    }
    const bool is_leaf = branch.parent < 0 || work_[branch.parent].kept;
    leaf_of[i] = is_leaf ? leaves.size() : leaf_of[branch.parent];
    if (is_leaf) leaves.push_back({&branch});
    if (std::exchange(branch.left, -1) < 0) leaves[leaf_of[i]].lists.push_back(work_[i].rows);
  }
  if (leaves.size() > 1) {
    if (uses_leaf_quantiles(plan_->params.loss.objective)) set_leaf_quantiles(*plan_, leaves, tree_rows_.bag, scores);
    add_leaves(*plan_, leaves, scores);
  }
  return tree;
}

}  // namespace foldboost::cpu
