// Parting the rows of a wave's branches, in one pass: left rows fill the branch's range of the other half of the
// entries from its front, and right rows from its back. The block that brings the two sides together knows their sizes,
// so it makes the children. It reads nothing that other blocks write, and so needs no fence.
#include "cuda/block.cuh"
#include "cuda/histogram.cuh"
#include "cuda/stages.hpp"

namespace foldboost::gpu {
namespace {

/// Returns the branch's cursor as this block left it.
__device__ Sides part_rows(Expansion& job, const RowRange& range) {
  const Route route = job.route;
  const ColumnMajor matrix = job.tree->fit->by_column;
  const auto* from = reinterpret_cast<const uint2*>(job.from) + range.first;
  Entry entries[kRowsPerThread];
  uint32_t bins[kRowsPerThread];
#pragma unroll
  for (uint32_t k = 0; k < kRowsPerThread; ++k) {
    entries[k] = bits_as<Entry>(__ldg(from + lesser(scattered_row(k), range.count - 1)));
  }
#pragma unroll
  for (uint32_t k = 0; k < kRowsPerThread; ++k) bins[k] = matrix.get(route.place, entries[k].row);
  const uint16_t* categories = job.tree->categories_of(job.branch);
  uint32_t lefts = 0;
#pragma unroll
  for (uint32_t k = 0; k < kRowsPerThread; ++k) {
    if (scattered_row(k) < range.count && route.sends_left(bins[k], categories)) lefts |= 1U << k;
  }
  Entry* const to = job.to;
  const uint32_t last = job.rows - 1;
  return scatter(&job.cursor, range.count, lefts, [&](uint32_t k, bool left, uint32_t place) {
    if (to != nullptr) to[left ? place : last - place] = entries[k];
  });
}

/// Which child is the smaller is not known yet, but it has smaller_slot and at most half the rows.
__device__ void clear_built_slots(const DeviceBatch& batch, const Expansion& job, uint32_t part) {
  if (job.to == nullptr) return;
  const TreeState& tree = *job.tree;
  const uint32_t parts = ceil_div(job.rows, kRowsPerBlock);
  clear_slot(batch, tree, tree.context.scale, job.smaller_slot, job.rows / 2, part, parts);
  if (tree.places[job.branch].slot != kNoSlot) return;
  clear_slot(batch, tree, tree.context.scale, job.larger_slot, job.rows, part, parts);
}

/// The block's first two threads make a child each. The smaller is built from its rows, and the larger is what that
/// leaves of the parent's histogram, if the parent kept one.
__device__ void open_child(const DeviceBatch& batch, const Expansion& job, Sides sides) {
  const TreeState& tree = *job.tree;
  const Branch& parent = tree.branches[job.branch];
  const BranchPlace parent_place = tree.places[job.branch];
  const bool right = threadIdx.x == 1;
  const bool smaller = right == (sides.right < sides.left);
  const uint32_t offset = right ? sides.left : 0;
  const int32_t slot = smaller ? job.smaller_slot : job.larger_slot;
  const int32_t index = job.route.left + (right ? 1 : 0);
  const Branch child = make_child(tree.context, parent, job.branch, right, right ? sides.right : sides.left,
                                  tree.fit->columns[parent.split.column].monotone);
  tree.branches[index] = child;
  tree.routes[index] = {};
  tree.places[index] = {parent_place.first_entry + offset, slot};

  const bool searched = is_searchable(tree.context, child);
  const bool sibling_searched = __shfl_xor_sync(0b11, searched ? 1 : 0, 1) != 0;
  const bool subtracts = parent_place.slot != kNoSlot;
  Probe& probe = tree.probes[job.first_probe + threadIdx.x];
  probe.own = histogram_in(tree, slot, child.rows);
  if (subtracts && !smaller) {
    probe.parent = histogram_in(tree, parent_place.slot, job.rows);
    probe.sibling = histogram_in(tree, job.smaller_slot, job.rows - child.rows);
  } else if (searched || (subtracts && sibling_searched)) {
    queue_build(batch, tree, job.to + offset, child.rows, probe.own);
  }
  if (searched) queue_search(batch, tree, child, probe);
}

__global__ void __launch_bounds__(kBlockSize, kPartitionBlocks)
    partition_kernel(DeviceBatch batch, LoopHandle loop, bool in_loop) {
  if (in_loop && grid_thread() == 0) cudaGraphSetConditional(loop, *batch.more_waves);
  const WorkList work = batch.expansions.list();
  for (uint32_t at = blockIdx.x; at < work.items; at += gridDim.x) {
    const Item item = work.find(at);
    Expansion& job = batch.expansions.jobs[item.job];
    const RowRange range(item.part, kRowsPerBlock, job.rows);
    const Sides sides = part_rows(job, range);
    if (sides.left + sides.right == job.rows && threadIdx.x < 2) open_child(batch, job, sides);
    clear_built_slots(batch, job, item.part);
    batch.note(Stage::kPartition, range.count * ((job.to != nullptr ? 2 : 1) * sizeof(Entry) + 1));
  }
}

}  // namespace

void partition(Context& context, const Workspace& space, std::optional<LoopHandle> loop) {
  launch(context, partition_kernel, {resident_blocks(context, partition_kernel, kBlockSize), kBlockSize}, space.batch,
         loop.value_or(0), loop.has_value());
}

}  // namespace foldboost::gpu
