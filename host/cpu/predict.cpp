// A few rows walk each tree from its root. Many rows are *swept*: a block's values are replaced by their ranks among
// the forest's thresholds, one byte each where that is enough, and each node in turn then tests the whole block in a
// few vector instructions. That does more comparisons than walking, but 32 at a time and with no branch to mispredict.
#include "cpu/predict.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "base/parallel.hpp"
#include "cpu/simd.hpp"
#include "model/inputs.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kBlockRows = 128;
constexpr size_t kTaskRows = 4 * kBlockRows;
constexpr size_t kWalkRows = 64;
constexpr size_t kLeastSweptRows = 128;    // For fewer, sorting the thresholds costs more than sweeping saves.
constexpr size_t kMostSweptLeaves = 2048;  // A sweep's cost grows with the leaves, a walk's only with the depth.

/// One input as some nodes see it. A value's rank is 0 if it is missing, and otherwise 1 plus the number of thresholds
/// below it, or 1 plus its category's index.
struct Plane {
  size_t input = 0;
  bool zero_is_missing = false;
  bool categorical = false;
  std::vector<double> thresholds;  // Padded with infinities to one less than a power of two.
};

/// A node as the sweep runs it. A row's *place* in a tree is the leaf that it would reach by going left from there on,
/// so only the rows that go right need a new one.
struct Test {
  uint32_t plane;
  uint16_t place;
  uint16_t right_place;
  uint16_t last_left;  // The highest rank that goes left.
  bool missing_right;
  bool categorical;
};

class SweepPlan {
 public:
  SweepPlan(const Forest& forest, std::span<const Tree> trees) : plane_of_key_(2 * forest.inputs.size()) {
    std::vector<std::vector<double>> thresholds(plane_of_key_.size());
    for (const Tree& tree : trees) {
      top_cell_ = std::max(top_cell_, tree.nodes.size());
      for (const Node& node : tree.nodes) thresholds[key_of(node)].push_back(node.threshold);
    }
    parallel_for(thresholds.size(), [&](size_t key) {
      std::ranges::sort(thresholds[key]);
      thresholds[key].erase(std::unique(thresholds[key].begin(), thresholds[key].end()), thresholds[key].end());
    });
    for (size_t key = 0; key < thresholds.size(); ++key) {
      if (!thresholds[key].empty()) add_plane(key, forest.inputs[key / 2], std::move(thresholds[key]));
    }
    tests_.resize(trees.size());
    parallel_for(trees.size(), [&](size_t t) { tests_[t] = tests_of(trees[t]); });
  }

  std::span<const Plane> planes() const { return planes_; }
  std::span<const Test> tests(size_t tree) const { return tests_[tree]; }

  /// Whether every rank and every leaf's number fits.
  template <class Cell>
  bool fits() const {
    return top_cell_ <= std::numeric_limits<Cell>::max();
  }

 private:
  static size_t key_of(const Node& node) {
    return 2 * static_cast<size_t>(node.input) + (node.words == 0 && node.missing == MissingRule::kZeroAndNan ? 1 : 0);
  }

  void add_plane(size_t key, const Input& input, std::vector<double> thresholds) {
    const bool categorical = input.kind != InputKind::kNumber;
    const size_t categories = input.words ? input.words->size() : input.categories.size();
    top_cell_ = std::max(top_cell_, categorical ? categories : thresholds.size() + 1);
    thresholds.resize(std::bit_ceil(thresholds.size() + 1) - 1, kInfinity);
    plane_of_key_[key] = static_cast<uint32_t>(planes_.size());
    planes_.push_back({key / 2, key % 2 == 1, categorical, std::move(thresholds)});
  }

  std::vector<Test> tests_of(const Tree& tree) const {
    std::vector<Test> tests(tree.nodes.size());
    const auto place_of = [&](int32_t child) { return child < 0 ? static_cast<uint16_t>(~child) : tests[child].place; };
    for (size_t i = tests.size(); i-- > 0;) {
      const Node& node = tree.nodes[i];
      const uint32_t plane = plane_of_key_[key_of(node)];
      const std::vector<double>& thresholds = planes_[plane].thresholds;
      const uint32_t below = count_below(thresholds.data(), static_cast<uint32_t>(thresholds.size()), node.threshold);
      tests[i] = {.plane = plane,
                  .place = place_of(node.left),
                  .right_place = place_of(node.right),
                  .last_left = static_cast<uint16_t>(below + 1),
                  .missing_right = !goes_left(node, tree.category_words.data(), kMissing),
                  .categorical = node.words != 0};
    }
    return tests;
  }

  std::vector<uint32_t> plane_of_key_;
  std::vector<Plane> planes_;
  std::vector<std::vector<Test>> tests_;
  size_t top_cell_ = 0;
};

template <class T>
struct alignas(64) Block : std::array<T, kBlockRows> {};

template <class Cell>
void rank_numbers(const Plane& plane, const Block<double>& values, Block<Cell>& ranks) {
  constexpr size_t kTogether = 8;  // Searches that overlap each other's loads.
  const double* thresholds = plane.thresholds.data();
  const size_t first_step = (plane.thresholds.size() + 1) / 2;
  for (size_t first = 0; first < kBlockRows; first += kTogether) {
    std::array<size_t, kTogether> below{};
    for (size_t step = first_step; step > 0; step /= 2) {
      for (size_t i = 0; i < kTogether; ++i) {
        below[i] += step & -static_cast<size_t>(thresholds[below[i] + step - 1] < values[first + i]);
      }
    }
    for (size_t i = 0; i < kTogether; ++i) ranks[first + i] = static_cast<Cell>(below[i] + 1);
  }
  const double zero_band = plane.zero_is_missing ? kZeroBand : -1;
  for (size_t i = 0; i < kBlockRows; ++i) ranks[i] = std::abs(values[i]) > zero_band ? ranks[i] : 0;
}

template <class Cell>
void rank_categories(const Block<double>& indices, Block<Cell>& ranks) {
  for (size_t i = 0; i < kBlockRows; ++i) ranks[i] = static_cast<Cell>(is_missing(indices[i]) ? 0 : indices[i] + 1);
}

/// Subtracting one wraps the missing rank round to the top. Vectors compare signed integers, hence the other shift.
template <class Cell>
void test_numbers(const Test& test, const Block<Cell>& ranks, Block<Cell>& __restrict places) {
  using Signed = std::make_signed_t<Cell>;
  const auto shift = static_cast<Cell>(std::numeric_limits<Signed>::max() + (test.missing_right ? 0 : 1));
  const auto last_left = static_cast<Signed>(test.last_left + shift);
  const auto place = static_cast<Cell>(test.place);
  const auto change = static_cast<Cell>(test.place ^ test.right_place);
  for (size_t i = 0; i < kBlockRows; ++i) {
    const Cell here = places[i] == place ? change : 0;
    places[i] ^= static_cast<Signed>(ranks[i] + shift) > last_left ? here : 0;
  }
}

/// Looking a category up takes scalar code, so only the rows that are at the node do it.
template <class Cell>
void test_categories(const Test& test, std::span<const uint32_t> words, const Block<Cell>& ranks, Block<Cell>& places) {
  constexpr uint64_t kGatherLowBits = 0x0102040810204080;
  Block<uint8_t> is_here;
  for (size_t i = 0; i < kBlockRows; ++i) is_here[i] = places[i] == static_cast<Cell>(test.place) ? 1 : 0;
  const auto eights = std::bit_cast<std::array<uint64_t, kBlockRows / 8>>(is_here);
  for (size_t first = 0; first < kBlockRows; first += 64) {
    uint64_t here = 0;
    for (size_t i = 0; i < 8; ++i) here |= (eights[first / 8 + i] * kGatherLowBits >> 56) << 8 * i;
    for (; here != 0; here &= here - 1) {
      const size_t row = first + std::countr_zero(here);
      const uint32_t index = ranks[row] - 1U;
      const uint32_t left = index / 32 < words.size() ? words[index / 32] >> index % 32 & 1 : 0;
      places[row] ^= static_cast<Cell>((test.place ^ test.right_place) & (left - 1));
    }
  }
}

template <class Cell>
Block<Cell> sweep_tree(const Tree& tree, std::span<const Test> tests, std::span<const Block<Cell>> ranks) {
  Block<Cell> places;
  places.fill(tests.empty() ? 0 : static_cast<Cell>(tests.front().place));
  for (size_t i = 0; i < tests.size(); ++i) {
    if (tests[i].categorical) {
      const auto words = std::span(tree.category_words).subspan(tree.nodes[i].first_word, tree.nodes[i].words);
      test_categories(tests[i], words, ranks[tests[i].plane], places);
    } else {
      test_numbers(tests[i], ranks[tests[i].plane], places);
    }
  }
  return places;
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
        with_simd([&](auto) { sweep_block<Cell>(plan, first, std::min(kBlockRows, end - first), ranks); });
      }
    });
  }

  template <class Cell>
  void sweep_block(const SweepPlan& plan, size_t first, size_t count, std::span<Block<Cell>> ranks) const {
    for (size_t p = 0; p < ranks.size(); ++p) {
      const Plane& plane = plan.planes()[p];
      Block<double> values;
      std::fill(values.begin() + count, values.end(), kMissing);
      readers_[plane.input].read(rows_.subspan(first, count), values.data());
      plane.categorical ? rank_categories(values, ranks[p]) : rank_numbers(plane, values, ranks[p]);
    }
    for (size_t t = 0; t < trees_.size(); ++t) {
      const Block<Cell> leaves = sweep_tree<Cell>(trees_[t], plan.tests(t), ranks);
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
