// Chooses between walking and sweeping, which find the same leaves, and adds up the leaves' values.
#include "cpu/predict.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/predict_sweep.hpp"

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

std::vector<double> base_scores(const Forest& forest, Rounds rounds, size_t rows) {
  const size_t outputs = forest.outputs();
  std::vector<double> scores(rows * outputs);
  for (size_t i = 0; i < scores.size(); i += outputs) {
    for (size_t output = 0; output < outputs; ++output) scores[i + output] = rounds.base_score(forest, output);
  }
  return scores;
}

}  // namespace

Predictor::Predictor(const Forest& forest, Rounds rounds)
    : forest_(&forest), rounds_(rounds), trees_(rounds.trees(forest)), walk_(forest, trees_) {
  for (const Tree& tree : trees_) {
    walk_cost_ +=
        (tree.category_words.empty() ? kStepCost : kStepCostWithCategories) * (std::log2(tree.leaf_values.size()) + 1);
    for (const Node& node : tree.nodes) sweep_cost_ += node.words == 0 ? kNumberTestCost : kCategoryTestCost;
  }
}

bool Predictor::sweeping_pays(size_t rows, size_t cell_bytes) const {
  const auto planes = static_cast<double>(walk_.planes());
  const double sweep = sweep_cost_ * static_cast<double>(cell_bytes) + kRankCost * planes;
  const double walk = walk_cost_ + kKeyCost * planes;
  return sweep * static_cast<double>(ceil_div(rows, kSweptRows) * kSweptRows) < walk * static_cast<double>(rows);
}

/// The lock is not held while planning, which runs parallel loops and may be interrupted.
std::shared_ptr<const SweepPlan> Predictor::sweep_plan() const {
  if (const std::scoped_lock lock(mutex_); sweep_) return sweep_;
  auto plan = std::make_shared<const SweepPlan>(*forest_, trees_);
  const std::scoped_lock lock(mutex_);
  return sweep_ = std::move(plan);
}

void Predictor::route(const InputReader& reader, std::span<const uint32_t> rows, const FoundLeaves& found) const {
  if (sweeping_pays(rows.size(), 1) && sweepable_rows_.fetch_add(rows.size()) + rows.size() >= kRowsWorthSorting) {
    const std::shared_ptr<const SweepPlan> plan = sweep_plan();
    if (plan->fits<uint8_t>() || (plan->fits<uint16_t>() && sweeping_pays(rows.size(), 2))) {
      return plan->route(reader, rows, found);
    }
  }
  walk_.route(reader, rows, found);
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
