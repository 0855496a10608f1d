// The columns of each tree and of each branch.
#include "cuda/block.cuh"
#include "cuda/stages.hpp"

namespace foldboost::gpu {
namespace {

constexpr int kDrawBits = 32;

/// Before the first wave only the root is in use, and it has slot 0.
__device__ void reset_growth(const DeviceBatch& batch, TreeState& tree, const FitState& fit) {
  for (uint32_t i = threadIdx.x; i < fit.most_splits; i += blockDim.x) {
    tree.free_pairs[i] = static_cast<int32_t>(2 * (fit.most_splits - i) - 1);
  }
  for (uint32_t i = threadIdx.x; i + 1 < fit.slots; i += blockDim.x) {
    tree.free_slots[i] = static_cast<int32_t>(fit.slots - 1 - i);
  }
  if (threadIdx.x != 0) return;
  tree.free_pair_count = fit.most_splits;
  tree.free_slot_count = fit.slots - 1;
  tree.contender_count = 0;
  tree.branches = batch.in_record<Branch>(tree.branches_at);
  tree.categories = batch.in_record<uint16_t>(tree.categories_at);
}

__device__ void reset_rows(TreeState& tree, FitState& fit) {
  tree.rounding_key = rounding_key(fit.sampling.seed, fit.round(), tree.output);
  tree.g_spread = tree.h_spread = {};
  tree.bag_sums = {};
  tree.bag_cursor = 0;
  if (tree.output != 0) return;
  fit.rows.bag = choose_bag(fit.sampling, fit.tree.learning_rate, fit.round(), fit.rows.count);
  fit.top_size = {0, fit.rows.bag.top_rows};
}

__device__ void draw_tree_columns(TreeState& tree, const FitState& fit) {
  const uint64_t key = tree_columns_key(fit.sampling, fit.round(), tree.output);
  const auto draw_of = [&](uint32_t column) { return fit.columns[column].usable ? draw(key, column) : kNoKey; };
  const bool all = fit.sampled_count == fit.usable_count;
  const uint64_t limit = all ? kNoKey : nth_lowest<kDrawBits>(fit.column_count, fit.sampled_count, draw_of);
  if (threadIdx.x == 0) {
    tree.columns_key = key;
    tree.column_limit = static_cast<uint32_t>(limit);
  }
  __syncthreads();
}

/// Cells go in the order of the columns, so that a tie between candidates is settled by comparing their cells.
__device__ void lay_out_cells(TreeState& tree, const FitState& fit) {
  const auto cells_of = [&](int32_t column) {
    return tree.samples(column) ? padded_cells(fit.columns[column].place.bins) : 0;
  };
  const auto cells = lay_out<uint32_t>(fit.column_count, cells_of, [&](int32_t column, uint32_t first) {
    tree.first_cells[column] = first;
    const uint32_t end = (first + cells_of(column)) / kQuadCells;
    for (uint32_t quad = first / kQuadCells; quad < end; ++quad) tree.quad_columns[quad] = column;
  });
  if (threadIdx.x == 0) tree.cells = cells;
}

/// Lists the sampled columns that pass a test, and returns their number.
template <class Test>
__device__ uint32_t list_columns(const TreeState& tree, const FitState& fit, int32_t* list, const Test& test) {
  return lay_out<uint32_t>(
      fit.column_count, [&](int32_t column) { return tree.samples(column) && test(fit.columns[column]); },
      [&](int32_t column, uint32_t place) { list[place] = column; });
}

__device__ bool samples_any(const TreeState& tree, const RowMajor& matrix, uint32_t position) {
  const RowByte bundle = matrix.bundles[position];
  for (uint32_t i = bundle.first_member; i < bundle.end_member; ++i) {
    if (tree.samples(matrix.members[i].column)) return true;
  }
  return false;
}

/// Also lists a joint bundle's shares, from the place that its first member has among the members.
__device__ Lane make_lane(const TreeState& tree, const RowMajor& matrix, uint32_t position) {
  const RowByte bundle = matrix.bundles[position];
  Lane lane{.position = position, .values = bundle.values, .first_share = bundle.first_member};
  for (uint32_t i = bundle.first_member; i < bundle.end_member; ++i) {
    const Member member = matrix.members[i];
    if (!tree.samples(member.column)) continue;
    lane.cells += padded_cells(member.numeral.bins());
    lane.first_cell = tree.first_cells[member.column];
    if (bundle.is_joint()) tree.shares[lane.first_share + lane.shares++] = {lane.first_cell, member.numeral};
  }
  return lane;
}

/// A tile is either 32 neighbours in a row, sampled or not, which load as whole words; or 32 sampled bundles, which
/// load byte by byte but make fewer tiles.
__device__ void lay_out_tiles(const DeviceBatch& batch, TreeState& tree, const RowMajor& matrix) {
  const auto sampled = [&](uint32_t position) { return samples_any(tree, matrix, position); };
  const uint32_t gathered_tiles =
      ceil_div(lay_out<uint32_t>(matrix.bundle_count, sampled, [](uint32_t, uint32_t) {}), kTileColumns);
  const uint32_t packed_tiles = matrix.stride / kTileColumns;
  const bool gathers = uint64_t{gathered_tiles} * 100 <= uint64_t{packed_tiles} * batch.gather_percent;
  const uint32_t tiles = gathers ? gathered_tiles : packed_tiles;
  for (uint32_t lane = threadIdx.x; lane < tiles * kTileColumns; lane += blockDim.x) tree.lanes[lane] = {};
  __syncthreads();
  lay_out<uint32_t>(matrix.bundle_count, sampled, [&](uint32_t position, uint32_t place) {
    tree.lanes[gathers ? place : position] = make_lane(tree, matrix, position);
  });
  for (uint32_t i = threadIdx.x; i < tiles; i += blockDim.x) {
    Tile tile;
    for (uint32_t lane = 0; lane < kTileColumns; ++lane) {
      const Lane& own = tree.lanes[i * kTileColumns + lane];
      tile.lanes |= own.values != 0 ? 1U << lane : 0;
      tile.height = greater(tile.height, padded_cells(own.values));
      tile.cells += own.cells;
    }
    tree.tiles[i] = tile;
  }
  if (threadIdx.x == 0) {
    tree.gathers = gathers;
    tree.tile_count = tiles;
  }
}

__global__ void __launch_bounds__(kBlockSize) start_trees_kernel(DeviceBatch batch) {
  TreeState& tree = batch.trees[blockIdx.x];
  FitState& fit = *tree.fit;
  if (threadIdx.x == 0) tree.probe_count = 0;
  if (fit.progress.finished) return;
  reset_growth(batch, tree, fit);
  if (threadIdx.x == kWarpSize) reset_rows(tree, fit);
  draw_tree_columns(tree, fit);
  if (fit.sampled_count == fit.usable_count && fit.progress.rounds > 0) return;  // The first tree's layout holds.

  lay_out_cells(tree, fit);
  const uint32_t wide =
      list_columns(tree, fit, tree.wide_columns, [](const FitColumn& c) { return c.place.is_wide(); });
  const uint32_t sorted = list_columns(tree, fit, tree.sorted_columns, [](const FitColumn& c) { return c.sorted; });
  if (threadIdx.x == 0) {
    tree.wide_count = wide;
    tree.sorted_count = sorted;
  }
  lay_out_tiles(batch, tree, fit.by_row);
}

__device__ void inherit_groups(const TreeState& tree, const FitState& fit, int32_t branch) {
  const size_t words = fit.group_words;
  const int32_t parent = tree.branches[branch].parent;
  for (uint32_t i = threadIdx.x; i < words; i += blockDim.x) {
    tree.groups[branch * words + i] =
        parent < 0
            ? ~0U
            : tree.groups[parent * words + i] & fit.column_groups[tree.branches[parent].split.column * words + i];
  }
}

__global__ void __launch_bounds__(kBlockSize) node_columns_kernel(DeviceBatch batch) {
  const uint32_t jobs = batch.searches.list().jobs;
  for (uint32_t job = blockIdx.x; job < jobs; job += gridDim.x) {
    const TreeState& tree = *batch.searches.jobs[job].tree;
    Probe& probe = *batch.searches.jobs[job].probe;
    const FitState& fit = *tree.fit;
    inherit_groups(tree, fit, probe.branch);
    const uint32_t wanted = sampled_count(fit.sampling.feature_fraction_bynode, fit.sampled_count);
    if (wanted == fit.sampled_count) continue;
    const uint64_t key = node_columns_key(tree.columns_key, tree.branches[probe.branch].path);
    const uint64_t limit = nth_lowest<kDrawBits>(fit.column_count, wanted, [&](int32_t column) {
      return tree.samples(column) && tree.may_interact(probe.branch, column) ? draw(key, column) : kNoKey;
    });
    if (threadIdx.x == 0) {
      probe.columns_key = key;
      probe.column_limit = static_cast<uint32_t>(limit);
    }
  }
}

}  // namespace

void start_trees(Context& context, const Workspace& space) {
  launch(context, start_trees_kernel, {space.batch.tree_count, kBlockSize}, space.batch);
}

void draw_node_columns(Context& context, const Workspace& space) {
  launch(context, node_columns_kernel, {resident_blocks(context, node_columns_kernel, kBlockSize), kBlockSize},
         space.batch);
}

}  // namespace foldboost::gpu
