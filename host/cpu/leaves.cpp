#include "cpu/leaves.hpp"

#include "base/parallel.hpp"
#include "train/ranking.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kTasksPerThread = 3;
constexpr size_t kWordsAtOnce = 256;  // Their marks stay in the first-level cache from one leaf to the next.
constexpr size_t kLeavesAtOnce = 255;

/// Adds the outputs of some leaves to the rows of words `begin` to `end`. Each leaf first marks its rows with its
/// number, a whole word at once, and the scores are then passed over in order.
template <class Tag>
void add_marked(Tag isa, const TreeSettings& settings, std::span<const LeafRows> leaves, size_t begin, size_t end,
                double* scores) {
  struct Cursor {
    const RowWord* next;
    const RowWord* end;
    uint8_t mark;
  };
  std::vector<Cursor> cursors;
  std::array<double, kLeavesAtOnce + 1> outputs{-0.0};  // Adding that changes no bit of an unmarked row.
  for (size_t i = 0; i < leaves.size(); ++i) {
    outputs[i + 1] = leaf_output(settings, *leaves[i].branch);
    for (const RowList& list : leaves[i].lists) {
      const auto rest = list.words.subspan(list.words_before(begin));
      if (!rest.empty()) cursors.push_back({rest.data(), rest.data() + rest.size(), static_cast<uint8_t>(i + 1)});
    }
  }
  alignas(64) std::array<uint8_t, kWordsAtOnce * kWordRows> marks;
  for (size_t first = begin; first < end; first += kWordsAtOnce) {
    const size_t last = std::min(first + kWordsAtOnce, end);
    const size_t rows = (last - first) * kWordRows;
    std::fill_n(marks.begin(), rows, 0);
    for (Cursor& cursor : cursors) {
      auto [next, stop, mark] = cursor;
      for (; next != stop && next->word < last; ++next) {
        __builtin_prefetch(next + 128, 0, 2);
        mark_rows(isa, next->mask, mark, &marks[(next->word - first) * kWordRows]);
      }
      cursor.next = next;
    }
    double* own = scores + first * kWordRows;
#pragma GCC ivdep
    for (size_t row = 0; row < rows; ++row) own[row] += outputs[marks[row]];
  }
}

}  // namespace

void set_leaf_quantiles(const FitPlan& plan, std::span<const LeafRows> leaves, const uint64_t* bag,
                        const double* scores) {
  const SetPlan& training = plan.sets[0];
  parallel_for(leaves.size(), [&](size_t leaf) {
    Ranking residuals(leaves[leaf].branch->rows, training.fixed_weights);
    size_t place = 0;
    for (const RowList& list : leaves[leaf].lists) {
      RowBlock block;
      for (std::span<RowWord> words = list.words; !words.empty();) {
        with_simd([&](auto isa) { block.take(isa, words, bag, list.in_bag / static_cast<double>(list.words.size())); });
        for (const uint32_t row : std::span(block.rows).first(block.count))
          residuals.set(place++, residual_key(scores[row], training.labels[row]), row);
      }
    }
    leaves[leaf].branch->value = residuals.sort().quantile(leaf_quantile(plan.params.loss));
  });
}

void add_leaves(const FitPlan& plan, std::span<const LeafRows> leaves, double* scores) {
  const size_t words = static_cast<const Matrix&>(*plan.data).padded_rows / kWordRows;
  const size_t grain = std::max(ceil_div(words, kTasksPerThread * thread_count()), kWordsAtOnce);
  parallel_ranges(words, grain, [&](size_t begin, size_t end) {
    for (size_t first = 0; first < leaves.size(); first += kLeavesAtOnce) {
      const auto some = leaves.subspan(first, std::min(kLeavesAtOnce, leaves.size() - first));
      with_simd([&](auto isa) { add_marked(isa, plan.params.tree, some, begin, end, scores); });
    }
  });
}

}  // namespace foldboost::cpu
