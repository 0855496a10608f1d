// A block scores 32 rows, a lane for each, and its warps take different trees. The rows' values are read once, into a
// *tile* laid out as [input][lane], in which lanes at different nodes still use different banks. Leaves are collected
// for a group of trees and then added in the trees' order, as the CPU adds them.
#include "cuda/predict.hpp"

#include <algorithm>

#include "cuda/columns.hpp"
#include "cuda/launch.cuh"
#include "model/inputs.hpp"

namespace foldboost::gpu {
namespace {

constexpr unsigned kThreads = 512;
constexpr unsigned kWarps = kThreads / kWarpSize;
constexpr uint32_t kGroupTrees = 64;
using GroupLeaves = double[kGroupTrees][kWarpSize];

struct TreePlace {
  size_t first_node;
  size_t first_leaf;
  size_t first_word;
  uint32_t nodes;
};

struct DeviceInput {
  ColumnView view;
  InputKind kind;
  size_t first_entry;  // Of its table: the categories of a number, or the index for each word of a text column.
  uint32_t entries;
};

/// The forest end to end, with only the inputs that some node reads.
struct FlatForest {
  std::vector<TreePlace> trees;
  std::vector<Node> nodes;
  std::vector<double> leaves;
  std::vector<uint32_t> words;
  std::vector<int32_t> used_inputs;
};

struct Scoring {
  const TreePlace* trees;
  const Node* nodes;
  const double* leaves;
  const uint32_t* words;
  const double* base_scores;
  const DeviceInput* inputs;
  const double* tables;
  const uint32_t* rows;
  uint32_t tree_count;
  uint32_t outputs;
  uint32_t input_count;
  uint32_t row_count;
  double* tiles;  // One for each block, if they are too large for shared memory; or null.
  double* scores;
};

__device__ double read_input(const DeviceInput& input, const double* tables, uint32_t row) {
  const double cell = input.view[row];
  if (input.kind == InputKind::kNumber || is_missing(cell)) return cell;
  const double* table = tables + input.first_entry;
  return input.kind == InputKind::kText ? table[static_cast<uint32_t>(cell)]
                                        : category_index(table, input.entries, cell);
}

__device__ double leaf_value(const Scoring& job, const TreePlace& tree, const double* own_values) {
  const auto value_of = [own_values](int32_t input) { return own_values[input * kWarpSize]; };
  return job.leaves[tree.first_leaf +
                    find_leaf(job.nodes + tree.first_node, tree.nodes, job.words + tree.first_word, value_of)];
}

/// Each warp adds to the outputs that are its own.
__device__ void add_group(const Scoring& job, const GroupLeaves& leaves, uint32_t first_tree, uint32_t count,
                          double* scores) {
  for (uint32_t output = threadIdx.x / kWarpSize; output < job.outputs; output += kWarps) {
    double sum = scores[output];
    const uint32_t first = (output + job.outputs - first_tree % job.outputs) % job.outputs;
    for (uint32_t i = first; i < count; i += job.outputs) sum += leaves[i][threadIdx.x % kWarpSize];
    scores[output] = sum;
  }
}

__global__ void __launch_bounds__(kThreads) score_rows(const Scoring job) {
  FB_SHARED(leaves, GroupLeaves);
  const unsigned lane = threadIdx.x % kWarpSize;
  const unsigned warp = threadIdx.x / kWarpSize;
  double* tile =
      job.tiles != nullptr ? job.tiles + size_t{blockIdx.x} * job.input_count * kWarpSize : dynamic_shared<double>();

  for (uint32_t first_row = blockIdx.x * kWarpSize; first_row < job.row_count; first_row += gridDim.x * kWarpSize) {
    const bool active = first_row + lane < job.row_count;
    double* scores = job.scores + size_t{first_row + (active ? lane : 0)} * job.outputs;
    for (uint32_t i = warp; active && i < job.input_count; i += kWarps) {
      tile[i * kWarpSize + lane] = read_input(job.inputs[i], job.tables, job.rows[first_row + lane]);
    }
    for (uint32_t output = warp; active && output < job.outputs; output += kWarps)
      scores[output] = job.base_scores[output];

    for (uint32_t first_tree = 0; first_tree < job.tree_count; first_tree += kGroupTrees) {
      const uint32_t count = lesser(kGroupTrees, job.tree_count - first_tree);
      __syncthreads();
      for (uint32_t i = warp; active && i < count; i += kWarps) {
        leaves[i][lane] = leaf_value(job, job.trees[first_tree + i], tile + lane);
      }
      __syncthreads();
      if (active) add_group(job, leaves, first_tree, count, scores);
    }
  }
}

FlatForest flatten(const Forest& forest) {
  FlatForest flat;
  std::vector<int32_t> renumbered(forest.inputs.size(), -1);
  for (const Tree& tree : forest.trees) {
    flat.trees.push_back(
        {flat.nodes.size(), flat.leaves.size(), flat.words.size(), static_cast<uint32_t>(tree.nodes.size())});
    flat.leaves.insert(flat.leaves.end(), tree.leaf_values.begin(), tree.leaf_values.end());
    flat.words.insert(flat.words.end(), tree.category_words.begin(), tree.category_words.end());
    for (const Node& node : tree.nodes) {
      int32_t& number = renumbered[node.input];
      if (number < 0) {
        number = static_cast<int32_t>(flat.used_inputs.size());
        flat.used_inputs.push_back(node.input);
      }
      flat.nodes.emplace_back(node).input = number;
    }
  }
  return flat;
}

/// Appends the input's table to `tables`. A text input whose column is not text has only missing cells.
DeviceInput describe_input(const Input& input, const Column& column, std::vector<double>& tables) {
  const bool words = input.kind == InputKind::kText && column.is_text();
  const std::vector<double> table = words ? match_words(input, *column.dictionary) : input.categories;
  tables.insert(tables.end(), table.begin(), table.end());
  return {column.view, input.kind, tables.size() - table.size(), static_cast<uint32_t>(table.size())};
}

void launch_scoring(Context& context, Scoring job) {
  const size_t tile_size = size_t{job.input_count} * kWarpSize;
  const bool fits = tile_size * sizeof(double) + sizeof(GroupLeaves) <= context.limits().shared_per_block;
  const size_t shared_bytes = fits ? tile_size * sizeof(double) : 0;
  const unsigned blocks =
      std::min(ceil_div(job.row_count, kWarpSize), resident_blocks(context, score_rows, kThreads, shared_bytes));
  const Buffer<double> tiles(context, fits ? 0 : blocks * tile_size);
  job.tiles = tiles.data();
  launch(context, score_rows, {blocks, kThreads, shared_bytes}, job);
}

}  // namespace

std::vector<double> predict(Context& context, const Forest& forest, const RowSet& set) {
  check_columns(forest, set.columns);
  const FlatForest flat = flatten(forest);
  std::vector<Column> columns;
  columns.reserve(flat.used_inputs.size());
  for (const int32_t input : flat.used_inputs) columns.push_back(set.columns[input]);
  columns = upload(context, columns);
  std::vector<DeviceInput> inputs;
  inputs.reserve(columns.size());
  std::vector<double> tables;
  for (size_t i = 0; i < columns.size(); ++i)
    inputs.push_back(describe_input(forest.inputs[flat.used_inputs[i]], columns[i], tables));

  // The temporary buffers last until the launch is queued, which is long enough.
  const Buffer<double> scores(context, set.rows.size() * forest.outputs());
  launch_scoring(context, {.trees = to_device(context, flat.trees).data(),
                           .nodes = to_device(context, flat.nodes).data(),
                           .leaves = to_device(context, flat.leaves).data(),
                           .words = to_device(context, flat.words).data(),
                           .base_scores = to_device(context, forest.base_scores).data(),
                           .inputs = to_device(context, inputs).data(),
                           .tables = to_device(context, tables).data(),
                           .rows = to_device(context, set.rows).data(),
                           .tree_count = static_cast<uint32_t>(flat.trees.size()),
                           .outputs = static_cast<uint32_t>(forest.outputs()),
                           .input_count = static_cast<uint32_t>(inputs.size()),
                           .row_count = static_cast<uint32_t>(set.rows.size()),
                           .tiles = nullptr,
                           .scores = scores.data()});
  return to_host(context, scores);
}

}  // namespace foldboost::gpu
