#include <algorithm>
#include <set>

#include "core/sampling.hpp"
#include "tests/reference/naive.hpp"

namespace foldboost::reference {
namespace {

std::vector<int32_t> lowest_draws(std::vector<int32_t> columns, size_t count, uint64_t key) {
  std::ranges::sort(columns, {}, [key](int32_t column) { return draw(key, column); });
  columns.resize(std::min(count, columns.size()));
  return columns;
}

bool sends_left(const GrownTree& tree, const Split& split, uint32_t bin) {
  if (!split.is_categorical()) return split.sends_left(bin);
  return std::ranges::count(std::span(tree.category_bins).subspan(split.first_category, split.categories()), bin) != 0;
}

struct Option {
  Candidate candidate;
  bool missing_left = false;
  std::vector<uint16_t> categories;
};

class NaiveGrower {
 public:
  NaiveGrower(const FitPlan& plan, const Scale& scale, int round, int output, const std::vector<Quanta>& quanta)
      : plan_(plan),
        bins_(static_cast<const NaiveBins&>(*plan.data).bins[0]),
        quanta_(quanta),
        context_{plan.params.tree, scale, thresholds_key(plan.params.sampling, round, output), plan.any_monotone},
        columns_key_(tree_columns_key(plan.params.sampling, round, output)),
        columns_(lowest_draws(plan.usable_columns,
                              sampled_count(plan.params.sampling.feature_fraction, plan.usable_columns.size()),
                              columns_key_)) {
    tree_.scale = scale;
  }

  GrownTree grow(const Rows& bag) {
    Sums total;
    for (const uint32_t row : bag) total = total + Sums{quanta_[row].g, quanta_[row].h};
    add(make_root(context_, total, bag.size()), bag);
    for (int leaves = 1; leaves < context_.settings.num_leaves; ++leaves) {
      int32_t best = -1;
      for (int32_t i = 0; i < std::ssize(tree_.branches); ++i) {
        const Branch& branch = tree_.branches[i];
        if (branch.left < 0 && branch.split.exists() && (best < 0 || is_better(branch, tree_.branches[best]))) best = i;
      }
      if (best < 0) break;
      tree_.branches[best].left = static_cast<int32_t>(tree_.branches.size());
      const Branch parent = tree_.branches[best];
      Rows sides[2];
      for (const uint32_t row : rows_[best]) {
        sides[sends_left(tree_, parent.split, bins_[parent.split.column][row]) ? 0 : 1].push_back(row);
      }
      for (const int side : {0, 1}) {
        add(make_child(context_, parent, best, side == 1, sides[side].size(), plan_.monotone[parent.split.column]),
            sides[side]);
      }
    }
    return tree_;
  }

 private:
  void add(Branch branch, const Rows& rows) {
    if (is_searchable(context_, branch)) {
      const Search search = make_search(context_, branch);
      Option best;
      for (const int32_t column : node_columns(branch)) {
        for (const Option& option : options(search, column, rows)) {
          if (option.candidate.score > 0 && option.candidate.beats(best.candidate)) best = option;
        }
      }
      branch.split = accept(context_, branch, best.candidate, best.missing_left);
      branch.split.first_category = tree_.category_bins.size();
      tree_.category_bins.insert(tree_.category_bins.end(), best.categories.begin(), best.categories.end());
    }
    tree_.branches.push_back(branch);
    rows_.push_back(rows);
  }

  std::vector<int32_t> node_columns(const Branch& branch) const {
    const auto& groups = plan_.params.interaction_constraints;
    std::vector<int32_t> allowed = columns_;
    std::erase_if(allowed, [&](int32_t column) {
      std::set<int> used{column};
      for (int32_t at = branch.parent; at >= 0; at = tree_.branches[at].parent)
        used.insert(tree_.branches[at].split.column);
      return !groups.empty() && std::ranges::none_of(groups, [&](const std::vector<int>& group) {
        return std::ranges::includes(std::set(group.begin(), group.end()), used);
      });
    });
    return lowest_draws(allowed, sampled_count(plan_.params.sampling.feature_fraction_bynode, columns_.size()),
                        node_columns_key(columns_key_, branch.path));
  }

  std::vector<Option> options(const Search& search, int32_t column, const Rows& rows) const {
    const BinnedData::ColumnCuts& cuts = plan_.data->columns[column];
    std::vector<Sums> sums(cuts.cuts.size() + 1);
    for (const uint32_t row : rows)
      sums[bins_[column][row]] = sums[bins_[column][row]] + Sums{quanta_[row].g, quanta_[row].h};
    if (!cuts.categorical) return thresholds(search, column, sums);
    if (std::ssize(sums) > context_.settings.max_cat_to_onehot) return category_runs(search, column, sums);
    const Candidate one = best_one_category(search, column, sums.size(), [&](uint32_t bin) { return sums[bin]; });
    return {{one, false, {static_cast<uint16_t>(bin_in(one.order))}}};
  }

  std::vector<Option> thresholds(const Search& search, int32_t column, const std::vector<Sums>& sums) const {
    const Choices range = numeric_thresholds(search, column, sums.size());
    std::vector<Option> result;
    Sums values;
    for (uint32_t bin = 1; bin <= range.last; ++bin) {
      values = values + sums[bin];
      for (const SplitKind kind : {SplitKind::kMissingLeft, SplitKind::kMissingRight}) {
        if (bin < range.first || (kind == SplitKind::kMissingRight && sums[0].is_zero())) continue;
        const Sums left = kind == SplitKind::kMissingLeft ? values + sums[0] : values;
        const Candidate candidate{split_score<true>(search, search.rule, left.g, left.h, plan_.monotone[column]),
                                  column, order_of(kind, bin), left};
        result.push_back({candidate, missing_goes_left(search, candidate, sums[0])});
      }
    }
    return result;
  }

  std::vector<Option> category_runs(const Search& search, int32_t column, const std::vector<Sums>& sums) const {
    std::vector<uint16_t> sorted;
    for (uint32_t bin = 1; bin < sums.size(); ++bin) {
      if (is_sortable(search, sums[bin])) sorted.push_back(bin);
    }
    std::ranges::sort(sorted, {}, [&](uint16_t bin) { return category_key(search, sums[bin], bin); });
    std::vector<Option> result;
    for (const SplitKind end : {SplitKind::kLowCategories, SplitKind::kHighCategories}) {
      const Candidate run =
          best_category_run(search, column, end, most_categories(sorted.size(), context_.settings.max_cat_threshold),
                            [&](uint32_t i) { return sums[sorted[i]]; });
      if (run.score > 0) result.push_back({run, false, {sorted.begin(), sorted.begin() + bin_in(run.order)}});
      std::ranges::reverse(sorted);
    }
    return result;
  }

  const FitPlan& plan_;
  const std::vector<std::vector<uint32_t>>& bins_;
  const std::vector<Quanta>& quanta_;
  TreeContext context_;
  uint64_t columns_key_;
  std::vector<int32_t> columns_;
  GrownTree tree_;
  std::vector<Rows> rows_;
};

}  // namespace

GrownTree grow_naively(const FitPlan& plan, const Scale& scale, int round, int output,
                       const std::vector<Quanta>& quanta, const Rows& bag) {
  return NaiveGrower(plan, scale, round, output, quanta).grow(bag);
}

size_t naive_leaf(const GrownTree& tree, const NaiveBins& data, size_t set, uint32_t row) {
  size_t at = 0;
  while (tree.branches[at].left >= 0) {
    const Split& split = tree.branches[at].split;
    at = tree.branches[at].left + (sends_left(tree, split, data.bins[set][split.column][row]) ? 0 : 1);
  }
  return at;
}

}  // namespace foldboost::reference
