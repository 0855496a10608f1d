// The search of the sorted categorical columns, a block for each column of each branch. A split takes only a few
// categories from one end of their order, so the block sorts just the two ends, however many categories there are.
#include "cuda/block.cuh"
#include "cuda/histogram.cuh"
#include "cuda/split.cuh"
#include "cuda/stages.hpp"

namespace foldboost::gpu {
namespace {

constexpr int kKeyBits = 48;  // Of a category_key().
constexpr uint64_t kHighestKey = (uint64_t{1} << kKeyBits) - 1;

__device__ uint16_t bin_of_key(uint64_t key) { return static_cast<uint16_t>(key); }

struct Categories {
  const Probe& probe;
  uint32_t first_cell;
  uint32_t bins;

  __device__ Sums sums_of(uint32_t bin) const { return bin_sums(probe.own, first_cell, bin); }

  __device__ uint64_t key_of(uint32_t bin) const {
    if (bin == 0) return kNoKey;
    const Sums sums = sums_of(bin);
    return is_sortable(probe.search, sums) ? category_key(probe.search, sums, bin) : kNoKey;
  }
};

struct Counts {
  uint32_t sortable;
  uint32_t kept;
};

/// Writes, in any order, the keys of at least the `most` lowest categories and the `most` highest.
__device__ Counts keep_ends(const Categories& categories, uint32_t most, uint32_t room, uint64_t* kept) {
  FB_SHARED(counts, Counts);
  uint64_t low = kHighestKey;
  uint64_t high = 0;
  if (categories.bins > room) {
    low = nth_lowest<kKeyBits>(categories.bins, most, [&](uint32_t bin) { return categories.key_of(bin); });
    high = kHighestKey - nth_lowest<kKeyBits>(categories.bins, most, [&](uint32_t bin) {
             const uint64_t key = categories.key_of(bin);
             return key == kNoKey ? kNoKey : kHighestKey - key;
           });
  }
  if (threadIdx.x == 0) counts = {0, 0};
  __syncthreads();
  for (uint32_t bin = threadIdx.x; bin < categories.bins; bin += blockDim.x) {
    const uint64_t key = categories.key_of(bin);
    if (key == kNoKey) continue;
    atomicAdd(&counts.sortable, 1U);
    if (key <= low || key >= high) kept[atomicAdd(&counts.kept, 1U)] = key;
  }
  __syncthreads();
  return counts;
}

/// Sorts a few different values by counting, for each, those below it.
template <class T, class ValueAt>
__device__ void sort_few(uint32_t count, const ValueAt& value_at, T* sorted) {
  for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
    const T own = value_at(i);
    uint32_t below = 0;
    for (uint32_t j = 0; j < count; ++j) below += value_at(j) < own ? 1 : 0;
    sorted[below] = own;
  }
  __syncthreads();
}

/// `scratch` has room for twice `room` keys.
__device__ void search_column(const TreeState& tree, Probe& probe, int32_t column, uint64_t* scratch, uint32_t room) {
  FB_SHARED(winner, uint32_t);  // Its order.
  const FitColumn about = tree.fit->columns[column];
  const Categories categories{probe, tree.first_cells[column], about.place.bins};
  const int threshold = tree.context.settings.max_cat_threshold;
  const Counts counts = keep_ends(categories, threshold, room, scratch);
  if (counts.sortable == 0) return;
  uint64_t* sorted = scratch + room;
  sort_few(counts.kept, [&](uint32_t i) { return scratch[i]; }, sorted);
  const auto bin_from = [&](SplitKind end, uint32_t i) {
    return bin_of_key(sorted[end == SplitKind::kLowCategories ? i : counts.kept - 1 - i]);
  };

  const CategoryRun run(tree, probe, about);
  if (threadIdx.x < 2) {  // A thread for each end. The low one wins a tie.
    const SplitKind end = threadIdx.x == 0 ? SplitKind::kLowCategories : SplitKind::kHighCategories;
    const Candidate own = best_category_run(probe.search, column, end, most_categories(counts.sortable, threshold),
                                            [&](uint32_t i) { return categories.sums_of(bin_from(end, i)); });
    const float other = __shfl_xor_sync(0b11, own.score, 1);
    if (own.score > other || (own.score == other && threadIdx.x == 0)) {
      *run.best = own;
      winner = own.order;
      offer(probe, candidate_key(own.score, categories.first_cell, 0));
    }
  }
  __syncthreads();
  const uint32_t order = winner;
  sort_few(order == 0 ? 0 : bin_in(order), [&](uint32_t i) { return bin_from(kind_of(order), i); }, run.bins);
}

__global__ void __launch_bounds__(kBlockSize)
    sorted_search_kernel(DeviceBatch batch, uint64_t* scratch, uint32_t room) {
  const WorkList work = batch.sorted_searches.list();
  for (uint32_t at = blockIdx.x; at < work.items; at += gridDim.x) {
    const Item item = work.find(at);
    const SearchJob job = batch.sorted_searches.jobs[item.job];
    const int32_t column = job.tree->sorted_columns[item.part];
    if (!job.tree->searches(*job.probe, column)) continue;
    search_column(*job.tree, *job.probe, column, scratch + size_t{2} * room * blockIdx.x, room);
    __syncthreads();
    batch.note(Stage::kSortedSearch, job.tree->fit->columns[column].place.bins * sizeof(int64_t));
  }
}

}  // namespace

void search_sorted_categories(Context& context, const Workspace& space) {
  const Features& features = space.features;
  const uint32_t threads = features.most_sorted_bins > kCategoriesSortedOutright ? kBlockSize : kFewCategoriesThreads;
  const uint32_t blocks = std::min(resident_blocks(context, sorted_search_kernel, threads), space.sorting.blocks);
  launch(context, sorted_search_kernel, {blocks, threads}, space.batch, space.sorting.keys, space.sorting.room);
}

}  // namespace foldboost::gpu
