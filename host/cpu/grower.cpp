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

GrownTree Grower::grow(const FitPlan& plan, const RoundGradients& gradients, int round, int output, double* scores) {
  plan_ = &plan;
  start(gradients, round, output);
  grow_best_first();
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
  work_.push_back({rows, std::move(root.histogram), {}, std::vector(plan_->group_words, ~0U)});
  if (is_searchable(context_, branches_[0])) search(0);
}

void Grower::grow_best_first() {
  const auto later = [this](int32_t a, int32_t b) { return is_better(branches_[b], branches_[a]); };
  std::vector<int32_t> heap;
  if (branches_[0].split.exists()) heap.push_back(0);
  for (int splits_left = context_.settings.num_leaves - 1; splits_left > 0 && !heap.empty(); --splits_left) {
    const int32_t best = heap.front();
    if (branches_[best].left < 0) expand_wave(heap, splits_left);
    work_[best].kept = true;
    std::ranges::pop_heap(heap, later);
    heap.pop_back();
    for (const int32_t child : {branches_[best].left, branches_[best].left + 1}) {
      if (!branches_[child].split.exists()) continue;
      heap.push_back(child);
      std::ranges::push_heap(heap, later);
    }
  }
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
  for (const int32_t index : wave) {
    branches_[index].left = static_cast<int32_t>(branches_.size());
    branches_.resize(branches_.size() + 2);
  }
  work_.resize(branches_.size());
  histograms_held_ = heap.size();
  parallel_for(wave.size(), [&](size_t i) { expand(wave[i], splits_left > 1); });
}

void Grower::expand(int32_t index, bool search_children) {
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

  const bool room = histograms_held_ * layout_->plane * sizeof(Sums) < kHistogramBytes;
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
  GrownTree tree{std::move(branches_), {}, context_.scale};
  std::vector<LeafRows> leaves;
  for (size_t i = 0; i < work_.size(); ++i) {
    Branch& branch = tree.branches[i];
    pool_.release(work_[i].histogram);
    if (work_[i].kept) {
      branch.split.first_category = tree.category_bins.size();
      tree.category_bins.insert(tree.category_bins.end(), work_[i].categories.begin(), work_[i].categories.end());
    } else if (branch.parent < 0 || work_[branch.parent].kept) {
      const int32_t dropped = std::exchange(branch.left, -1);
      leaves.push_back(dropped < 0 ? LeafRows{&branch, {work_[i].rows}}
                                   : LeafRows{&branch, {work_[dropped].rows, work_[dropped + 1].rows}});
    }
  }
  if (leaves.size() > 1) {
    if (uses_leaf_quantiles(plan_->params.loss.objective)) set_leaf_quantiles(*plan_, leaves, tree_rows_.bag, scores);
    add_leaves(*plan_, leaves, scores);
  }
  return tree;
}

}  // namespace foldboost::cpu
