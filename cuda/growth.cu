// Choosing each tree's next wave, a block for each tree.
//
// The *contenders* are the best num_leaves - 1 splits found so far, in the order in which a best-first heap would pop
// them. A newly searched branch enters that heap when its parent is popped, and is popped before the first later
// contender that it beats; having no children yet, it disturbs nothing else. So a wave's branches are merged into the
// list, what passes its end is dropped for good, and the contenders not yet expanded are the next wave. When there are
// none, the list is the tree.
//
// Dropping a split frees its pair of branches, so a tree never needs more than the finished one can have.
#include "cuda/block.cuh"
#include "cuda/histogram.cuh"
#include "cuda/split.cuh"
#include "cuda/stages.hpp"

namespace foldboost::gpu {
namespace {

static_assert(kWidestWave <= kBlockSize);

constexpr uint32_t kNoSplit = ~0U;

/// The block's shared memory.
struct Wave {
  Priority priorities[2 * kWidestWave];  // For each probe.
  uint32_t gaps[2 * kWidestWave];        // The contender that it goes before, or kNoSplit.
  uint32_t chosen[kWidestWave];          // Places among the new contenders.
  uint32_t newcomers;
  uint32_t free_pairs;
  uint32_t free_slots;
};

__device__ void release_slot(const TreeState& tree, Wave& wave, int32_t branch) {
  int32_t& slot = tree.places[branch].slot;
  if (slot == kNoSlot) return;
  tree.free_slots[atomicAdd(&wave.free_slots, 1U)] = slot;
  slot = kNoSlot;
}

/// Turns a probe's best key into its branch's split, and lists the categories that go left.
__device__ Split settle(const TreeState& tree, const Probe& probe) {
  Candidate best = candidate_of(tree, probe.best);
  const FitColumn& about = tree.fit->columns[best.column];
  const uint32_t first_cell = tree.first_cells[best.column];
  uint16_t* categories = tree.categories_of(probe.branch);
  bool missing_left = false;
  if (about.sorted) {
    const CategoryRun run(tree, probe, about);
    best = *run.best;
    for (uint32_t i = 0; i < bin_in(best.order); ++i) categories[i] = run.bins[i];
  } else if (about.categorical) {
    categories[0] = static_cast<uint16_t>(bin_in(best.order));
    best.left = bin_sums(probe.own, first_cell, bin_in(best.order));
  } else {
    const Sums missing = running_sums(probe.own, first_cell);
    best.left = running_sums(probe.own, first_cell + bin_in(best.order));
    if (kind_of(best.order) == SplitKind::kMissingRight) best.left = best.left - missing;
    missing_left = missing_goes_left(probe.search, best, missing);
  }
  return accept(tree.context, tree.branches[probe.branch], best, missing_left);
}

__device__ void settle_probes(const TreeState& tree, Wave& wave) {
  for (uint32_t i = threadIdx.x; i < tree.probe_count; i += kBlockSize) {
    const Probe& probe = tree.probes[i];
    Branch& branch = tree.branches[probe.branch];
    if (i % 2 == 1) release_slot(tree, wave, branch.parent);  // Once for the two children.
    if (probe.best != 0) branch.split = settle(tree, probe);
    wave.priorities[i] = priority_of(branch);
    wave.gaps[i] = branch.split.exists() ? tree.contender_count : kNoSplit;
    if (branch.split.exists()) {
      atomicAdd(&wave.newcomers, 1U);
    } else {
      release_slot(tree, wave, probe.branch);
    }
  }
}

/// A warp for each probe. One with no split has no gain, and beats nothing.
__device__ void find_gaps(const TreeState& tree, Wave& wave) {
  for (uint32_t i = warp_index(); i < tree.probe_count; i += kBlockSize / kWarpSize) {
    const Priority own = wave.priorities[i];
    if (own.gain == 0) continue;
    uint32_t rival = tree.probes[i].first_rival + lane_index();
    while (rival < tree.contender_count && !own.beats(tree.contenders[rival].priority)) rival += kWarpSize;
    if (rival < tree.contender_count) atomicMin(&wave.gaps[i], rival);
  }
}

/// A split's descendants come after it, so they are dropped with it.
__device__ void drop(const TreeState& tree, Wave& wave, int32_t branch) {
  release_slot(tree, wave, branch);
  const int32_t left = tree.branches[branch].left;
  if (left < 0) return;
  tree.free_pairs[atomicAdd(&wave.free_pairs, 1U)] = left;
  tree.branches[branch].left = tree.routes[branch].left = -1;
}

/// Writes the new list to spare_contenders. Each old contender and each newcomer counts those that go before it.
__device__ void merge(const TreeState& tree, Wave& wave) {
  const uint32_t probes = tree.probe_count;
  const auto enter = [&](const Contender& contender, uint32_t place) {
    if (place < tree.fit->most_splits) {
      tree.spare_contenders[place] = contender;
    } else {
      drop(tree, wave, contender.branch);
    }
  };
  for (uint32_t old = threadIdx.x; old < tree.contender_count; old += kBlockSize) {
    uint32_t place = old;
    for (uint32_t j = 0; j < probes; ++j) place += wave.gaps[j] <= old ? 1 : 0;
    enter(tree.contenders[old], place);
  }
  for (uint32_t i = threadIdx.x; i < probes; i += kBlockSize) {
    const uint32_t gap = wave.gaps[i];
    if (gap == kNoSplit) continue;
    const Priority own = wave.priorities[i];
    uint32_t place = gap;
    for (uint32_t j = 0; j < probes; ++j) {
      place += wave.gaps[j] < gap || (wave.gaps[j] == gap && wave.priorities[j].beats(own)) ? 1 : 0;
    }
    enter({own, tree.probes[i].branch}, place);
  }
}

/// Chooses the first contenders not yet expanded, and returns how many there are in all. The wave needs two slots for
/// each. If the pool is short of them the last ones give theirs up, and both their children will be built from rows.
__device__ uint32_t choose(const TreeState& tree, Wave& wave, uint32_t contenders) {
  const FitState& fit = *tree.fit;
  return lay_out<uint32_t>(
      contenders, [&](uint32_t place) { return tree.branches[tree.spare_contenders[place].branch].left < 0; },
      [&](uint32_t place, uint32_t turn) {
        if (turn < fit.wave_width) wave.chosen[turn] = place;
        if (turn + 2 * fit.wave_width >= fit.slots) release_slot(tree, wave, tree.spare_contenders[place].branch);
      });
}

/// Gives the wave's turn-th branch its children, and queues its rows. Returns whether they could split in their turn.
__device__ bool expand(const DeviceBatch& batch, TreeState& tree, const Wave& wave, uint32_t turn) {
  const FitState& fit = *tree.fit;
  const uint32_t place = wave.chosen[turn];
  const int32_t index = tree.spare_contenders[place].branch;
  Branch& branch = tree.branches[index];
  const int32_t left = branch.left = tree.free_pairs[wave.free_pairs - 1 - turn];
  const Route route{fit.columns[branch.split.column].place, left,
                    branch.split.order | (branch.split.missing_left ? Route::kMissingLeft : 0)};
  tree.routes[index] = route;
  for (int32_t side = 0; side < 2; ++side) tree.probes[2 * turn + side] = {0, left + side, place + 1};

  const bool deeper = branch.depth + 1 != fit.tree.max_depth;
  const int32_t* slots = tree.free_slots + (wave.free_slots - 2 * (turn + 1));
  const Expansion job{&tree,
                      tree.entries_of(index, branch.depth),
                      deeper ? tree.entries_of(index, branch.depth + 1) : nullptr,
                      0,
                      route,
                      index,
                      branch.rows,
                      2 * turn,
                      slots[0],
                      slots[1]};
  batch.expansions.push(job, ceil_div(branch.rows, kRowsPerBlock));
  return deeper;
}

__global__ void __launch_bounds__(kBlockSize, kWaveBlocks) wave_kernel(DeviceBatch batch) {
  FB_SHARED(wave, Wave);
  if (grid_thread() == 0) {  // The searches are done, and the partition has not begun.
    batch.builds.clear();
    batch.wide_builds.clear();
    batch.searches.clear();
    batch.sorted_searches.clear();
  }
  TreeState& tree = batch.trees[blockIdx.x];
  if (tree.probe_count == 0) return;
  if (threadIdx.x == 0) {
    wave.newcomers = 0;
    wave.free_pairs = tree.free_pair_count;
    wave.free_slots = tree.free_slot_count;
  }
  __syncthreads();
  settle_probes(tree, wave);
  __syncthreads();
  find_gaps(tree, wave);
  __syncthreads();
  merge(tree, wave);
  __syncthreads();
  const uint32_t contenders = lesser(tree.contender_count + wave.newcomers, tree.fit->most_splits);
  const uint32_t waiting = choose(tree, wave, contenders);
  const uint32_t width = lesser(waiting, tree.fit->wave_width);
  const bool deeper = threadIdx.x < width && expand(batch, tree, wave, threadIdx.x);
  const bool more = __syncthreads_or(deeper || waiting > width) != 0;
  if (threadIdx.x != 0) return;
  if (more) atomicOr(batch.more_waves, 1U);
  Contender* const old = tree.contenders;
  tree.contenders = tree.spare_contenders;
  tree.spare_contenders = old;
  tree.contender_count = contenders;
  tree.probe_count = 2 * width;
  tree.free_pair_count = wave.free_pairs - width;
  tree.free_slot_count = wave.free_slots - 2 * width;
}

}  // namespace

void plan_waves(Context& context, const Workspace& space) {
  launch(context, wave_kernel, {space.batch.tree_count, kBlockSize}, space.batch);
}

}  // namespace foldboost::gpu
