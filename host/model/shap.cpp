// For a leaf of value v, let each input j on its path have z, the share of training rows that follow the path at j's
// splits, and o, 1 if the row being explained follows it there and else 0. With f_j(t) = z + t (o - z), the leaf gives
// input i the Shapley value
//
//     v (o_i - z_i) * integral over t from 0 to 1 of the product of f_j(t) for j other than i.
//
// The integrand is a polynomial, so a few Gauss-Legendre points integrate it exactly. At each point, one pass down the
// tree multiplies the factors and one pass up sums the leaves: linear in the tree, where TreeSHAP's usual recursion
// also pays the square of the depth.
#include "model/shap.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <optional>

#include "base/buffer.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/simd.hpp"

namespace foldboost {
namespace {

constexpr size_t kLanes = 4;  // Points that are worked on together.
constexpr size_t kBlockRows = 64;
constexpr size_t kBatchNodes = 4096;  // Trees are prepared this many nodes at a time, to bound the tables' memory.

using Lanes [[gnu::vector_size(kLanes * sizeof(double)), gnu::aligned(sizeof(double))]] = double;

struct Vector {
  Lanes lanes;
};

struct Points {
  Lanes at;
  Lanes weight;
};

/// The Gauss-Legendre rule on [0, 1] with groups * kLanes points.
std::vector<Points> quadrature(size_t groups) {
  constexpr int kNewtonSteps = 8;
  const size_t count = groups * kLanes;
  const auto n = static_cast<double>(count);
  std::vector<Points> rule(groups);
  for (size_t i = 0; i < count; ++i) {
    // The guess is rounded to float so that the last bit of the library's cosine does not matter.
    double x = static_cast<float>(std::cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (n + 0.5)));
    double slope = 0;
    for (int step = 0; step < kNewtonSteps; ++step) {
      double value = 1;
      double lower = 0;
      for (size_t degree = 1; degree <= count; ++degree) {
        const auto k = static_cast<double>(degree);
        lower = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * lower) / k);
      }
      slope = n * (x * value - lower) / (x * x - 1);
      x -= value / slope;
    }
    rule[i / kLanes].at[i % kLanes] = (1 + x) / 2;
    rule[i / kLanes].weight[i % kLanes] = 1 / ((1 - x * x) * slope * slope);
  }
  return rule;
}

/// How a row stands to an edge: it left the path at an earlier split on the same input, leaves it here, or follows it.
enum Standing : uint8_t { kLeftEarlier, kLeavesHere, kFollows, kStandings };

/// A tree's edges. Node i has edges 2i + 1 and 2i + 2, and edge 0 leads to the root.
struct Edges {
  std::vector<uint32_t> into_node;
  std::vector<uint32_t> into_leaf;
  std::vector<uint32_t> earlier;  // For a node: the nearest edge above it that splits on its input, or 0.
  std::vector<double> ratio;      // For an edge: its share of its node's rows.
  std::vector<double> share;      // For an edge: z, which includes the earlier splits on its input.
  size_t most_inputs = 0;         // On any path.
  double expected = 0;

  explicit Edges(const Tree& tree);
};

Edges::Edges(const Tree& tree)
    : into_node(tree.nodes.size()),
      into_leaf(tree.leaf_values.size()),
      earlier(tree.nodes.size()),
      ratio(2 * tree.nodes.size() + 1, 1.0),
      share(ratio) {
  std::vector<double> reach(ratio);
  std::vector<size_t> inputs(ratio.size());
  for (size_t i = 0; i < tree.nodes.size(); ++i) {
    const Node& node = tree.nodes[i];
    uint32_t& above = earlier[i] = into_node[i];
    while (above != 0 && tree.nodes[(above - 1) / 2].input != node.input) above = into_node[(above - 1) / 2];
    if (tree.node_stats[i].count == 0) throw InputError("SHAP values need row counts, which this model lacks");
    auto edge = static_cast<uint32_t>(2 * i);
    for (const int32_t child : {node.left, node.right}) {
      (child < 0 ? into_leaf[~child] : into_node[child]) = ++edge;
      const NodeStats& stats = child < 0 ? tree.leaf_stats[~child] : tree.node_stats[child];
      ratio[edge] = static_cast<double>(stats.count) / static_cast<double>(tree.node_stats[i].count);
      share[edge] = share[above] * ratio[edge];
      reach[edge] = reach[into_node[i]] * ratio[edge];
      inputs[edge] = inputs[into_node[i]] + (above == 0 ? 1 : 0);
    }
  }
  most_inputs = std::ranges::max(inputs);
  for (size_t leaf = 0; leaf < into_leaf.size(); ++leaf) expected += reach[into_leaf[leaf]] * tree.leaf_values[leaf];
}

/// What an edge does at one group of points, for one standing.
struct Step {
  Lanes factor;  // Replaces the input's earlier f by its new one.
  Lanes credit;  // Times the sum of the leaves below, what the input gains beyond the earlier split's estimate.
};

using EdgeSteps = std::array<Step, kStandings>;

struct Scratch {
  std::vector<uint8_t> standing;
  std::vector<Vector> flow;
};

class TreeExplainer {
 public:
  explicit TreeExplainer(const Tree& tree) : tree_(&tree), edges_(tree) {}

  size_t groups() const { return ceil_div(edges_.most_inputs, 2 * kLanes); }

  void tabulate(std::span<const Points> rule) {
    const size_t edges = edges_.ratio.size();
    steps_ = Buffer<EdgeSteps>(rule.size() * edges);
    for (size_t group = 0; group < rule.size(); ++group) {
      const Points points = rule[group];
      const Lanes t = points.at;
      EdgeSteps* steps = &steps_[group * edges];
      for (size_t edge = 1; edge < edges; ++edge) {
        const double z = edges_.share[edge];
        const double z_before = edges_.share[edges_.earlier[(edge - 1) / 2]];
        const Lanes followed = z + t * (1 - z);
        const Lanes before = z_before + t * (1 - z_before);
        const Lanes credited = (1 - z_before) / before;
        steps[edge][kLeftEarlier] = {Lanes{} + edges_.ratio[edge], Lanes{}};
        steps[edge][kLeavesHere] = {z * (1 - t) / before, points.weight * (-1 / (1 - t) - credited)};
        steps[edge][kFollows] = {followed / before, points.weight * ((1 - z) / followed - credited)};
      }
    }
  }

  /// Adds to `shap`, which has a place for each value and one for the expected score.
  void explain(std::span<const double> values, double* shap, Scratch& scratch) const {
    shap[values.size()] += edges_.expected;
    scratch.standing.resize(edges_.ratio.size());
    scratch.flow.resize(edges_.ratio.size());
    find_standings(values, scratch.standing.data());
    for (size_t first = 0; first < steps_.size(); first += edges_.ratio.size()) {
      integrate(&steps_[first], scratch.standing.data(), scratch.flow.data(), shap);
    }
  }

 private:
  void find_standings(std::span<const double> values, uint8_t* standing) const {
    standing[0] = kFollows;
    for (size_t i = 0; i < tree_->nodes.size(); ++i) {
      const Node& node = tree_->nodes[i];
      const auto left = static_cast<int>(goes_left(node, tree_->category_words.data(), values[node.input]));
      const auto on_path = static_cast<int>(standing[edges_.earlier[i]] == kFollows);
      standing[2 * i + 1] = on_path * (kLeavesHere + left);
      standing[2 * i + 2] = on_path * (kFollows - left);
    }
  }

  /// An edge's flow is first the product of the factors down to it, and then the sum over the leaves below it.
  void integrate(const EdgeSteps* steps, const uint8_t* standing, Vector* flow, double* shap) const {
    const size_t nodes = tree_->nodes.size();
    const auto step = [&](size_t edge) -> const Step& { return steps[edge][standing[edge]]; };
    flow[0].lanes = Lanes{} + 1;
    for (size_t i = 0; i < nodes; ++i) {
      const Lanes above = flow[edges_.into_node[i]].lanes;
      flow[2 * i + 1].lanes = above * step(2 * i + 1).factor;
      flow[2 * i + 2].lanes = above * step(2 * i + 2).factor;
    }
    for (size_t leaf = 0; leaf <= nodes; ++leaf) flow[edges_.into_leaf[leaf]].lanes *= tree_->leaf_values[leaf];
    for (size_t i = nodes; i-- > 0;) {
      const Lanes left = flow[2 * i + 1].lanes;
      const Lanes right = flow[2 * i + 2].lanes;
      const Lanes gain = left * step(2 * i + 1).credit + right * step(2 * i + 2).credit;
      shap[tree_->nodes[i].input] += (gain[0] + gain[2]) + (gain[1] + gain[3]);
      flow[edges_.into_node[i]].lanes = left + right;
    }
  }

  const Tree* tree_;
  Edges edges_;
  Buffer<EdgeSteps> steps_;  // [group of points][edge]
};

using Batch = std::vector<std::optional<TreeExplainer>>;

/// Explainers for the first few of the trees.
Batch next_batch(std::span<const Tree> trees, std::map<size_t, std::vector<Points>>& rules) {
  size_t count = 0;
  for (size_t nodes = 0; nodes < kBatchNodes && count < trees.size();) nodes += trees[count++].nodes.size();
  Batch batch(count);
  parallel_for(count, [&](size_t t) { batch[t].emplace(trees[t]); });
  for (const auto& explainer : batch) {
    if (const size_t groups = explainer->groups(); !rules.contains(groups)) rules[groups] = quadrature(groups);
  }
  parallel_for(count,
               [&](size_t t) { with_simd([&](auto /*isa*/) { batch[t]->tabulate(rules.at(batch[t]->groups())); }); });
  return batch;
}

}  // namespace

std::vector<double> shap_values(const Forest& forest, const InputReader& reader, std::span<const uint32_t> rows,
                                Rounds rounds) {
  const size_t inputs = forest.inputs.size();
  const size_t outputs = forest.outputs();
  std::vector<double> shap(rows.size() * outputs * (inputs + 1));
  for (size_t i = 0; i < rows.size() * outputs; ++i) {
    shap[i * (inputs + 1) + inputs] = rounds.base_score(forest, i % outputs);
  }

  const std::span<const Tree> trees = rounds.trees(forest);
  std::map<size_t, std::vector<Points>> rules;
  const size_t block_rows = std::clamp<size_t>(ceil_div<size_t>(rows.size(), thread_count()), 1, kBlockRows);
  for (size_t first = 0; first < trees.size();) {
    const Batch batch = next_batch(trees.subspan(first), rules);
    parallel_ranges(rows.size(), block_rows, [&](size_t begin, size_t end) {
      const std::vector<double> values = reader.read_all(rows.subspan(begin, end - begin));
      Scratch scratch;
      with_simd([&](auto /*isa*/) {
        for (size_t t = 0; t < batch.size(); ++t) {
          for (size_t row = begin; row < end; ++row) {
            batch[t]->explain(std::span(values).subspan((row - begin) * inputs, inputs),
                              &shap[(row * outputs + (first + t) % outputs) * (inputs + 1)], scratch);
          }
        }
      });
    });
    first += batch.size();
  }
  return shap;
}

}  // namespace foldboost
