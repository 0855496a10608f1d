#include "cpu/leaves.hpp"

#include "base/parallel.hpp"
#include "train/ranking.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kScoresPerLine = 8;
constexpr size_t kTasksPerThread = 3;
constexpr size_t kWordsAtOnce = 512;  // Their scores stay in the second-level cache from one leaf to the next.

template <class Visit>
void for_each_row(const RowList& list, std::span<RowWord> words, const uint64_t* bag, const Visit& visit) {
  if (words.empty()) return;
  const double rows_per_word = list.in_bag / static_cast<double>(list.words.size()) * (bag != nullptr ? 1 : 1.4);
  with_simd([&, visit](auto isa) {
    RowBlock block;
    while (!words.empty()) {
      block.take(isa, words, bag, rows_per_word);
#pragma GCC unroll 4
      for (size_t i = 0; i < block.count; ++i) visit(block.rows[i]);
    }
  });
}

}  // namespace

void set_leaf_quantiles(const FitPlan& plan, std::span<const LeafRows> leaves, const uint64_t* bag,
                        const double* scores) {
  const SetPlan& training = plan.sets[0];
  parallel_for(leaves.size(), [&](size_t leaf) {
    Ranking residuals(leaves[leaf].branch->rows, training.fixed_weights);
    size_t place = 0;
    for (const RowList& list : leaves[leaf].lists) {
      for_each_row(list, list.words, bag,
                   [&](uint32_t row) { residuals.set(place++, residual_key(scores[row], training.labels[row]), row); });
    }
    leaves[leaf].branch->value = residuals.sort().quantile(leaf_quantile(plan.params.loss));
  });
}

void add_leaves(const FitPlan& plan, std::span<const LeafRows> leaves, double* scores) {
  const size_t words = static_cast<const Matrix&>(*plan.data).padded_rows / kWordRows;
  parallel_ranges(
      words, std::max(ceil_div(words, kTasksPerThread * thread_count()), kWordsAtOnce), [&](size_t begin, size_t end) {
        struct Cursor {
          const RowList* list;
          std::span<RowWord> rest;
          double output;
        };
        std::vector<Cursor> cursors;
        for (const LeafRows& leaf : leaves) {
          for (const RowList& list : leaf.lists) {
            if (list.words.empty()) continue;
            cursors.push_back(
                {&list, list.words.subspan(list.words_before(begin)), leaf_output(plan.params.tree, *leaf.branch)});
          }
        }
        for (size_t first = begin; first < end; first += kWordsAtOnce) {
          const size_t last = std::min(first + kWordsAtOnce, end);
          for (size_t row = first * kWordRows; row < last * kWordRows; row += kScoresPerLine)
            __builtin_prefetch(scores + row, 1, 2);
          for (auto& [list, rest, output] : cursors) {
            const auto beyond = std::ranges::find_if(rest, [last](const RowWord& entry) { return entry.word >= last; });
            for_each_row(*list, {rest.begin(), beyond}, nullptr,
                         [scores, add = output](uint32_t row) { scores[row] += add; });
            rest = {beyond, rest.end()};
          }
        }
      });
}

}  // namespace foldboost::cpu
