// Chooses between walking and sweeping, which find the same leaves, and adds up the leaves' values.
#include "cpu/predict.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/predict_sweep.hpp"
#include "cpu/predict_walk.hpp"

namespace foldboost::cpu {
namespace {

// Nanoseconds for a row, with AVX2. Only their ratios matter.
constexpr double kStepCost = 2.4;
constexpr double kStepCostWithCategories = 4;
constexpr double kKeyCost = 1;
constexpr double kNumberTestCost = 0.025;
constexpr double kCategoryTestCost = 0.15;
constexpr double kRankCost = 3;

constexpr size_t kRowsWorthSorting = 2048;  // A sweep's plan sorts the thresholds.
constexpr size_t kNodesPerWalk = 12;        // Planning so many nodes takes as long as one row's way down a plain tree.

std::vector<double> base_scores(const Forest& forest, Rounds rounds, size_t rows) {
  const size_t outputs = forest.outputs();
  std::vector<double> scores(rows * outputs);
  for (size_t i = 0; i < scores.size(); i += outputs) {
    for (size_t output = 0; output < outputs; ++output) scores[i + output] = rounds.base_score(forest, output);
  }
  return scores;
}

void route_unplanned(std::span<const Tree> trees, const InputReader& reader, std::span<const uint32_t> rows,
                     const FoundLeaves& found) {
  std::vector<int32_t> leaves(trees.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::vector<double> values = reader.read_all(rows.subspan(i, 1));
    std::ranges::transform(trees, leaves.begin(), [&](const Tree& tree) {
      return find_leaf(tree.nodes.data(), tree.nodes.size(), tree.category_words.data(),
                       [&](int32_t input) { return values[input]; });
    });
    found({0, trees.size(), i, 1, leaves.data()});
  }
}

size_t rows_worth_planning(std::span<const Tree> trees) {
  size_t nodes = 0;
  for (const Tree& tree : trees) nodes += tree.nodes.size();
  return nodes / (trees.size() * kNodesPerWalk + 1);
}

}  // namespace

/// The plan for walking, and how it compares with sweeping.
struct Predictor::Walk {
  Walk(const Forest& forest, std::span<const Tree> trees) : plan(forest, trees) {
    for (const Tree& tree : trees) {
      const double step = tree.category_words.empty() ? kStepCost : kStepCostWithCategories;
      cost += step * (std::log2(tree.leaf_values.size()) + 1);
      for (const Node& node : tree.nodes) sweep_cost += node.words == 0 ? kNumberTestCost : kCategoryTestCost;
    }
  }

  bool sweeping_pays(size_t rows, size_t cell_bytes) const {
    const auto planes = static_cast<double>(plan.planes());
    const double sweep = sweep_cost * static_cast<double>(cell_bytes) + kRankCost * planes;
    const double walk = cost + kKeyCost * planes;
    return sweep * static_cast<double>(ceil_div(rows, kSweptRows) * kSweptRows) < walk * static_cast<double>(rows);
  }

  WalkPlan plan;
  double cost = 0;        // For a row.
  double sweep_cost = 0;  // The same, for each byte of a cell.
};

Predictor::Predictor(const Forest& forest, Rounds rounds)
    : forest_(&forest),
      rounds_(rounds),
      trees_(rounds.trees(forest)),
      rows_worth_planning_(rows_worth_planning(trees_)) {}

/// The lock is not held while planning, which runs parallel loops and may be interrupted. The first plan to be finished
/// stays.
template <class Plan>
const Plan& Predictor::planned(std::shared_ptr<const Plan>& kept) const {
  if (const std::scoped_lock lock(mutex_); kept) return *kept;
  auto plan = std::make_shared<const Plan>(*forest_, trees_);
  const std::scoped_lock lock(mutex_);
  if (!kept) kept = std::move(plan);
  return *kept;
}

void Predictor::route(const InputReader& reader, std::span<const uint32_t> rows, const FoundLeaves& found) const {
  const auto with_these = [&](std::atomic<size_t>& count) { return count += rows.size(); };
  if (with_these(rows_) <= rows_worth_planning_) return route_unplanned(trees_, reader, rows, found);
  const Walk& walk = planned(walk_);
  if (walk.sweeping_pays(rows.size(), 1) && with_these(sweepable_rows_) >= kRowsWorthSorting) {
    const SweepPlan& sweep = planned(sweep_);
    if (sweep.fits<uint8_t>() || (sweep.fits<uint16_t>() && walk.sweeping_pays(rows.size(), 2))) {
      return sweep.route(reader, rows, found);
    }
  }
  walk.plan.route(reader, rows, found);
}

std::vector<double> Predictor::scores(const InputReader& reader, std::span<const uint32_t> rows) const {
  const size_t outputs = forest_->outputs();
  std::vector<double> scores = base_scores(*forest_, rounds_, rows.size());
  route(reader, rows, [&](const Leaves& found) {
    const int32_t* leaves = found.numbers;
    size_t output = found.first_tree % outputs;
    for (const Tree& tree : trees_.subspan(found.first_tree, found.trees)) {
      const double* values = tree.leaf_values.data();
      double* __restrict sums = &scores[found.first_row * outputs + output];
      for (size_t i = 0; i < found.rows; ++i) sums[i * outputs] += values[leaves[i]];
      leaves += found.rows;
      output = output + 1 == outputs ? 0 : output + 1;
    }
  });
  return scores;
}

std::vector<int32_t> Predictor::leaves(const InputReader& reader, std::span<const uint32_t> rows) const {
  std::vector<int32_t> result(rows.size() * trees_.size());
  route(reader, rows, [&](const Leaves& found) {
    for (size_t t = 0; t < found.trees; ++t) {
      for (size_t i = 0; i < found.rows; ++i) {
        result[(found.first_row + i) * trees_.size() + found.first_tree + t] = found.numbers[t * found.rows + i];
      }
    }
  });
  return result;
}

std::vector<double> predict(const Forest& forest, const RowSet& set) {
  return Predictor(forest).scores({forest, set.columns, set.rows.size()}, set.rows);
}

}  // namespace foldboost::cpu
