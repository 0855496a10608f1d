// A few rows walk each tree from its root. Many rows are *swept*: a block's values are replaced by their ranks among
// the forest's thresholds, one byte each where that is enough, and each node in turn then tests the whole block in a
// few vector instructions. That does more comparisons than walking, but 32 at a time and with no branch to mispredict.
#include "cpu/predict.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "base/parallel.hpp"
#include "cpu/masks.hpp"
#include "cpu/predict_plan.hpp"
#include "model/inputs.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kBlockRows = 256;
constexpr size_t kTaskRows = 2 * kBlockRows;
constexpr size_t kWalkRows = 64;
constexpr size_t kLeastSweptRows = 128;    // For fewer, sorting the thresholds costs more than sweeping saves.
constexpr size_t kMostSweptLeaves = 2048;  // A sweep's cost grows with the leaves, a walk's only with the depth.

template <class T>
struct alignas(64) Block : std::array<T, kBlockRows> {};

template <class Cell>
void rank_numbers(const Plane& plane, const Block<double>& values, Block<Cell>& ranks) {
  constexpr size_t kTogether = 8;  // Searches that overlap each other's loads.
  const double* thresholds = plane.thresholds.data();
  const double zero_band = plane.zero_is_missing ? kZeroBand : -1;
  const size_t first_step = (plane.thresholds.size() + 1) / 2;
  for (size_t first = 0; first < kBlockRows; first += kTogether) {
    std::array<size_t, kTogether> below{};
    for (size_t step = first_step; step > 0; step /= 2) {
      for (size_t i = 0; i < kTogether; ++i) {
        below[i] += step & -static_cast<size_t>(thresholds[below[i] + step - 1] < values[first + i]);
      }
    }
    for (size_t i = 0; i < kTogether; ++i) {
      ranks[first + i] =
          static_cast<Cell>((below[i] + 1) & -static_cast<size_t>(std::abs(values[first + i]) > zero_band));
    }
  }
}

template <class Cell>
void rank_categories(const Block<double>& indices, Block<Cell>& ranks) {
  for (size_t i = 0; i < kBlockRows; ++i) ranks[i] = static_cast<Cell>(is_missing(indices[i]) ? 0 : indices[i] + 1);
}

/// The places of a block's rows in one tree, as vectors that can stay in registers from node to node.
template <class Cell, class Tag>
class Places {
 public:
  explicit Places(uint16_t place) { vectors_.fill({Vector{} + static_cast<Signed>(place)}); }

  Block<Cell> cells() const { return std::bit_cast<Block<Cell>>(vectors_); }

  /// Subtracting one wraps the missing rank round to the top. Vectors compare signed integers, hence the other shift.
  void test_numbers(const Test& test, const Block<Cell>& ranks) {
    const auto shift = static_cast<Cell>(std::numeric_limits<Signed>::max() + (test.missing_right ? 0 : 1));
    const auto last_left = static_cast<Signed>(test.last_left + shift);
    const auto place = static_cast<Signed>(test.place);
    const auto change = static_cast<Signed>(test.place ^ test.right_place);
#pragma GCC unroll 32
    for (size_t i = 0; i < vectors_.size(); ++i) {
      Wrapping shifted;
      std::memcpy(&shifted, &ranks[i * kBytes / sizeof(Cell)], kBytes);
      shifted += shift;
      vectors_[i].lanes ^= (vectors_[i].lanes == place) & (reinterpret_cast<Vector>(shifted) > last_left) & change;
    }
  }

  void test_categories(const Test& test, const uint8_t* left_ranks, const Block<Cell>& ranks) {
    Block<Cell> places = cells();
    std::array<uint64_t, kBlockRows / 64> right{};
    for (size_t i = 0; i < right.size(); ++i) {
      const uint64_t here = bins_between(Tag{}, &places[64 * i], test.place, test.place);
      right[i] = here & ~bins_among(Tag{}, &ranks[64 * i], left_ranks, here);
    }
    for (size_t i = 0; i < right.size(); ++i) {
      for (uint64_t rest = right[i]; rest != 0; rest &= rest - 1) {
        places[64 * i + std::countr_zero(rest)] = static_cast<Cell>(test.right_place);
      }
    }
    vectors_ = std::bit_cast<decltype(vectors_)>(places);
  }

 private:
  static constexpr size_t kBytes = Tag::value == Isa::kPortable ? 16 : 32;
  using Signed = std::make_signed_t<Cell>;
  using Vector [[gnu::vector_size(kBytes)]] = Signed;
  using Wrapping [[gnu::vector_size(kBytes)]] = Cell;
  struct Holder {
    Vector lanes;
  };

  std::array<Holder, sizeof(Block<Cell>) / kBytes> vectors_;
};

template <class Cell, class Tag>
Block<Cell> sweep_tree(const TreeTests& tree, std::span<const Block<Cell>> ranks) {
  Places<Cell, Tag> places(tree.tests.empty() ? 0 : tree.tests.front().place);
  for (const Test& test : tree.tests) {
    if (test.categorical) {
      places.test_categories(test, &tree.left_ranks[test.first_byte], ranks[test.plane]);
    } else {
      places.test_numbers(test, ranks[test.plane]);
    }
  }
  return places.cells();
}

/// Finds leaves, and for each stretch of rows calls found(tree, first_row, leaves) on the trees in order.
template <class Found>
class Router {
 public:
  Router(const Forest& forest, std::span<const Tree> trees, const RowSet& set, Found found)
      : forest_(forest),
        trees_(trees),
        rows_(set.rows),
        readers_(input_readers(forest, set.columns, set.rows.size())),
        found_(found) {}

  void run() const {
    const auto is_huge = [](const Tree& tree) { return tree.leaf_values.size() > kMostSweptLeaves; };
    if (rows_.size() >= kLeastSweptRows && std::ranges::none_of(trees_, is_huge)) {
      const SweepPlan plan(forest_, trees_);
      if (plan.fits<uint8_t>()) return sweep<uint8_t>(plan);
      if (plan.fits<uint16_t>()) return sweep<uint16_t>(plan);
    }
    parallel_ranges(rows_.size(), kWalkRows, [&](size_t begin, size_t end) { walk(begin, end - begin); });
  }

 private:
  void walk(size_t first, size_t count) const {
    const std::vector<double> values = read_rows(readers_, rows_.subspan(first, count));
    std::array<int32_t, kWalkRows> leaves{};
    for (size_t t = 0; t < trees_.size(); ++t) {
      const Tree& tree = trees_[t];
      for (size_t i = 0; i < count; ++i) {
        leaves[i] = find_leaf(tree.nodes.data(), tree.nodes.size(), tree.category_words.data(),
                              [&](int32_t input) { return values[i * readers_.size() + input]; });
      }
      found_(t, first, std::span(leaves).first(count));
    }
  }

  template <class Cell>
  void sweep(const SweepPlan& plan) const {
    parallel_ranges(rows_.size(), kTaskRows, [&](size_t begin, size_t end) {
      std::vector<Block<Cell>> ranks(plan.planes().size());
      for (size_t first = begin; first < end; first += kBlockRows) {
        with_simd(
            [&]<class Tag>(Tag) { sweep_block<Cell, Tag>(plan, first, std::min(kBlockRows, end - first), ranks); });
      }
    });
  }

  template <class Cell, class Tag>
  void sweep_block(const SweepPlan& plan, size_t first, size_t count, std::span<Block<Cell>> ranks) const {
    for (size_t p = 0; p < ranks.size(); ++p) {
      const Plane& plane = plan.planes()[p];
      Block<double> values;
      std::fill(values.begin() + count, values.end(), kMissing);
      readers_[plane.input].read(rows_.subspan(first, count), values.data());
      plane.categorical ? rank_categories(values, ranks[p]) : rank_numbers(plane, values, ranks[p]);
    }
    for (size_t t = 0; t < trees_.size(); ++t) {
      const Block<Cell> leaves = sweep_tree<Cell, Tag>(plan.tree(t), ranks);
      found_(t, first, std::span(leaves.data(), count));
    }
  }

  const Forest& forest_;
  std::span<const Tree> trees_;
  std::span<const uint32_t> rows_;
  std::vector<InputReader> readers_;
  Found found_;
};

}  // namespace

std::vector<double> predict(const Forest& forest, const RowSet& set, Rounds rounds) {
  const std::span<const Tree> trees = rounds.trees(forest);
  const size_t outputs = forest.outputs();
  std::vector<double> scores(set.rows.size() * outputs);
  for (size_t i = 0; i < scores.size(); i += outputs) {
    for (size_t output = 0; output < outputs; ++output) scores[i + output] = rounds.base_score(forest, output);
  }
  Router(forest, trees, set, [&](size_t t, size_t first, auto leaves) {
    const double* values = trees[t].leaf_values.data();
    double* __restrict sums = &scores[first * outputs + t % outputs];
    for (size_t i = 0; i < leaves.size(); ++i) sums[i * outputs] += values[leaves[i]];
  }).run();
  return scores;
}

std::vector<int32_t> predict_leaves(const Forest& forest, const RowSet& set, Rounds rounds) {
  const std::span<const Tree> trees = rounds.trees(forest);
  std::vector<int32_t> result(set.rows.size() * trees.size());
  Router(forest, trees, set, [&](size_t t, size_t first, auto leaves) {
    for (size_t i = 0; i < leaves.size(); ++i) result[(first + i) * trees.size() + t] = leaves[i];
  }).run();
  return result;
}

}  // namespace foldboost::cpu
