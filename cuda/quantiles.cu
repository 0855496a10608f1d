// Leaf values for the losses with no curvature. The training rows of all such fits are sorted by residual and then,
// stably, by leaf. The sorts' sizes must be known to the host, so rows out of the bag go along, under a spare leaf.
#include <bit>

#include "base/error.hpp"
#include "cuda/primitives.hpp"
#include "cuda/stages.hpp"

namespace foldboost::gpu {
namespace {

struct QuantileFit {
  const TreeState* tree;
  const int64_t* weights;  // Or null.
};

/// Leaves and rows are numbered through all the fits, and each fit has one spare of each at its end.
struct Residuals {
  const QuantileFit* fits;
  WorkList rows;
  WorkList leaves;
  uint64_t* keys;
  uint32_t* row_leaves;
};

__global__ void residuals_kernel(Residuals all, uint32_t* order) {
  for (auto i = static_cast<uint32_t>(grid_thread()); i < all.rows.items; i += grid_threads()) {
    const auto [job, row] = all.rows.find(i);
    const TreeState& tree = *all.fits[job].tree;
    const FitState& fit = *tree.fit;
    const bool counts = row < fit.rows.count && !fit.progress.finished && fit.rows.in_bag(row);
    all.keys[i] = counts ? residual_key(fit.rows.scores[row], fit.rows.labels[row]) : 0;
    all.row_leaves[i] = all.leaves.firsts[job] + (counts ? tree.leaf_of(fit.by_column, row) : fit.most_branches());
    order[i] = i;
  }
}

__global__ void gather_leaves_kernel(Residuals all, const uint32_t* order, uint32_t* leaves) {
  for (size_t i = grid_thread(); i < all.rows.items; i += grid_threads()) leaves[i] = all.row_leaves[order[i]];
}

__global__ void gather_keys_kernel(Residuals all, const uint32_t* order, uint64_t* keys, uint64_t* weights) {
  for (size_t i = grid_thread(); i < all.rows.items; i += grid_threads()) {
    keys[i] = all.keys[order[i]];
    if (weights == nullptr) continue;
    const auto [job, row] = all.rows.find(order[i]);
    weights[i] = all.fits[job].weights != nullptr ? all.fits[job].weights[row] : 1;
  }
}

__global__ void quantiles_kernel(Residuals all, const uint32_t* leaves, const uint64_t* keys, const int64_t* running) {
  for (auto leaf = static_cast<uint32_t>(grid_thread()); leaf < all.leaves.items; leaf += grid_threads()) {
    const auto [job, branch] = all.leaves.find(leaf);
    const TreeState& tree = *all.fits[job].tree;
    const uint32_t first = count_below(leaves, all.rows.items, leaf);
    const uint32_t count = count_below<true>(leaves, all.rows.items, leaf) - first;
    if (count == 0 || branch == 0 || branch == tree.fit->most_branches()) continue;
    const Ranked ranked{keys + first, running != nullptr ? running + first : nullptr, count};
    tree.branches[branch].value = ranked.quantile(leaf_quantile(tree.fit->rows.loss));
  }
}

__global__ void note_kernel(Cost* cost, uint64_t bytes) { note_cost(cost, bytes); }

/// What the stage moves for a row. CUB's kernels cannot count, so the host does it for all: a radix sort reads its keys
/// once, and then reads and writes the pairs for each byte of them.
size_t bytes_per_row(int leaf_bits, bool weighted) {
  constexpr size_t kKey = sizeof(uint64_t);
  constexpr size_t kIndex = sizeof(uint32_t);
  const auto sorting = [](size_t key, size_t passes) { return key + passes * 2 * (key + kIndex); };
  const size_t residuals = 2 * sizeof(double) + kKey + 2 * kIndex;
  const size_t gathering = 4 * kIndex + 2 * kKey + (weighted ? 4 * sizeof(int64_t) : 0);
  return residuals + sorting(kKey, kKey) + sorting(kIndex, ceil_div(leaf_bits, kRadixBits)) + gathering;
}

/// The spare row takes the fit's total away again, so that the running sum over any number of fits cannot overflow.
std::vector<int64_t> with_spare_weight(std::vector<int64_t> weights) {
  int64_t total = 0;
  for (const int64_t weight : weights) total += weight;
  weights.push_back(-total);
  return weights;
}

}  // namespace

struct LeafQuantiles::State {
  Arena memory;
  Residuals all{};
  uint64_t* sorted_keys = nullptr;
  uint64_t* weights = nullptr;  // Null if no fit has any.
  uint32_t* order = nullptr;
  uint32_t* by_residual = nullptr;
  uint32_t* leaves = nullptr;
  uint32_t* sorted_leaves = nullptr;
};

LeafQuantiles::LeafQuantiles(Context& context, std::span<const FitPlan> plans, const Workspace& space)
    : state_(std::make_unique<State>(Arena(context))) {
  State& state = *state_;
  Arena& memory = state.memory;
  std::vector<QuantileFit> fits;
  std::vector<size_t> rows;
  std::vector<size_t> leaves;
  bool weighted = false;
  for (size_t i = 0; i < plans.size(); ++i) {
    if (!uses_leaf_quantiles(plans[i].params.loss.objective)) continue;
    const std::vector<int64_t>& weights = plans[i].sets[0].fixed_weights;
    weighted = weighted || !weights.empty();
    fits.push_back({space.batch.trees + space.fits[i].first_tree,
                    weights.empty() ? nullptr : memory.upload(with_spare_weight(weights))});
    rows.push_back(size_t{space.fits[i].state.rows.count} + 1);
    leaves.push_back(size_t{space.fits[i].state.most_branches()} + 1);
  }
  const WorkList all_rows = memory.work_list(rows);
  const size_t count = all_rows.items;
  state.all = {memory.upload(fits), all_rows, memory.work_list(leaves), memory.take<uint64_t>(count),
               memory.take<uint32_t>(count)};
  state.sorted_keys = memory.take<uint64_t>(count);
  state.weights = memory.take<uint64_t>(weighted ? count : 0);
  for (uint32_t** array : {&state.order, &state.by_residual, &state.leaves, &state.sorted_leaves}) {
    *array = memory.take<uint32_t>(count);
  }
}

LeafQuantiles::~LeafQuantiles() = default;

void LeafQuantiles::enqueue(Context& context, Cost* cost) const {
  const State& state = *state_;
  const Residuals& all = state.all;
  const size_t count = all.rows.items;
  const Grid rows = cover(context, count);
  const auto leaf_bits = static_cast<int>(std::bit_width(all.leaves.items));
  if (cost != nullptr)
    launch(context, note_kernel, {1, 1}, cost, count * bytes_per_row(leaf_bits, state.weights != nullptr));
  launch(context, residuals_kernel, rows, all, state.order);
  sort_pairs(context, all.keys, state.sorted_keys, state.order, state.by_residual, count);
  launch(context, gather_leaves_kernel, rows, all, state.by_residual, state.leaves);
  sort_pairs(context, state.leaves, state.sorted_leaves, state.by_residual, state.order, count, {0, leaf_bits});
  launch(context, gather_keys_kernel, rows, all, state.order, state.sorted_keys, state.weights);
  if (state.weights != nullptr) exclusive_sum(context, state.weights, state.weights, count);
  launch(context, quantiles_kernel, cover(context, all.leaves.items), all, state.sorted_leaves, state.sorted_keys,
         reinterpret_cast<const int64_t*>(state.weights));
}

}  // namespace foldboost::gpu
