// From scores to the bag's entries. Rounding needs the largest gradient first, so the rows are read twice. Each pass
// works the gradients out afresh: storing them would move as many bytes, and take memory.
#include <cub/block/block_reduce.cuh>

#include "cuda/block.cuh"
#include "cuda/histogram.cuh"
#include "cuda/stages.hpp"

namespace foldboost::gpu {
namespace {

constexpr size_t kBytesPerGradient = 2 * sizeof(double);  // A score and a label.
constexpr int kSizeBits = 32;

__device__ __forceinline__ Gradient weighted_gradient(const TrainingRows& rows, int output, uint32_t row) {
  const size_t at = size_t{rows.count} * output + row;
  if (rows.custom != nullptr) return rows.custom[at];
  const double score = __ldg(rows.scores + at);
  const double label = __ldg(rows.labels + row);
  const float weight = rows.weights != nullptr ? __ldg(rows.weights + row) : 1;
  if (rows.softmax == nullptr) return weighted(row_gradient(rows.loss.objective, rows.loss, score, label), weight);
  const SoftmaxRow softmax = rows.softmax[row];
  const bool is_label = static_cast<int>(label) == output;
  return weighted(softmax_gradient(softmax_term(score, softmax.top), softmax.total, is_label, rows.loss.num_class),
                  weight);
}

/// The gradient as the tree sees it, after one-side sampling.
__device__ __forceinline__ Gradient tree_gradient(const TrainingRows& rows, int output, uint32_t row) {
  return weighted(weighted_gradient(rows, output, row), rows.is_top(row) ? 1 : rows.bag.amplify);
}

__global__ void __launch_bounds__(kBlockSize) softmax_kernel(DeviceBatch batch) {
  const Item item = batch.fit_rows.find(blockIdx.x);
  const FitState& fit = batch.fits[item.job];
  const TrainingRows rows = fit.rows;
  if (fit.progress.finished || rows.softmax == nullptr) return;
  const RowRange range(item.part, kScoredRowsPerBlock, rows.count);
  for (uint32_t row = range.first + threadIdx.x; row < range.end(); row += kBlockSize) {
    const auto score_of = [&](int output) { return __ldg(rows.scores + size_t{rows.count} * output + row); };
    SoftmaxRow softmax{-kInfinity, 0};
    for (int k = 0; k < rows.loss.num_class; ++k) softmax.top = greater(softmax.top, score_of(k));
    for (int k = 0; k < rows.loss.num_class; ++k) softmax.total += softmax_term(score_of(k), softmax.top);
    rows.softmax[row] = softmax;
  }
  batch.note(Stage::kSoftmax, range.count * (rows.loss.num_class * sizeof(double) + sizeof(SoftmaxRow)));
}

__device__ bool seeks_top_rows(const FitState& fit) { return !fit.progress.finished && fit.rows.bag.top_rows != 0; }

/// One pass of the radix selection of the least size among the top rows. The first also works out the sizes.
__global__ void __launch_bounds__(kBlockSize, kStreamingBlocks) count_sizes_kernel(DeviceBatch batch, int shift) {
  static_assert(kBlockSize == kRadix);
  FB_SHARED(counts, uint32_t[kRadix]);
  const Item item = batch.fit_rows.find(blockIdx.x);
  const FitState& fit = batch.fits[item.job];
  if (!seeks_top_rows(fit)) return;
  const TrainingRows rows = fit.rows;
  counts[threadIdx.x] = 0;
  __syncthreads();
  const RowRange range(item.part, kScoredRowsPerBlock, rows.count);
  for (uint32_t row = range.first + threadIdx.x; row < range.end(); row += kBlockSize) {
    if (shift + kRadixBits == kSizeBits) {
      float size = 0;
      for (int k = 0; k < rows.loss.num_class; ++k) size += goss_size(weighted_gradient(rows, k, row));
      rows.sizes[row] = size;
    }
    count_digit(counts, fit.top_size.prefix, shift, ~bits_as<uint32_t>(rows.sizes[row]));  // The largest first.
  }
  __syncthreads();
  if (counts[threadIdx.x] != 0) atomicAdd(in_global(fit.size_counts + threadIdx.x), counts[threadIdx.x]);
  batch.note(Stage::kTopRows, range.count * sizeof(float), range.count);
}

__global__ void pick_size_kernel(DeviceBatch batch) {
  FitState& fit = batch.fits[blockIdx.x];
  if (seeks_top_rows(fit)) pick_digit(fit.size_counts, fit.top_size);
  __syncwarp();
  if (threadIdx.x == 0) fit.rows.least_top_size = bits_as<float>(~static_cast<uint32_t>(fit.top_size.prefix));
}

struct Spreads {
  Spread g;
  Spread h;

  __device__ Spreads operator+(Spreads other) const {
    other.g.merge(g);
    other.h.merge(h);
    return other;
  }
};

/// Spread::merge(), among blocks. Only Precision::kBySpread reads more than the top.
__device__ void merge_atomically(Spread& total, const Spread& part, Precision precision) {
  atomicMax(&total.top, part.top);
  if (precision != Precision::kBySpread) return;
  atomicAdd(&total.nonzero, part.nonzero);
  atomic_add(&total.exponents, part.exponents);
}

/// The block's total, in its first thread.
template <class T>
__device__ T block_total(const T& own) {
  using Reduce = cub::BlockReduce<T, kBlockSize>;
  FB_SHARED(scratch, typename Reduce::TempStorage);
  return Reduce(scratch).Reduce(own, [](const T& a, const T& b) { return a + b; });
}

__global__ void __launch_bounds__(kBlockSize, kStreamingBlocks) spread_kernel(DeviceBatch batch) {
  const Item item = batch.tree_rows.find(blockIdx.x);
  TreeState& tree = batch.trees[item.job];
  if (tree.fit->progress.finished) return;
  const TrainingRows rows = tree.fit->rows;
  const RowRange range(item.part, kRowsPerBlock, rows.count);
  Spreads spreads;
  for (uint32_t row = range.first + threadIdx.x; row < range.end(); row += kBlockSize) {
    const Gradient gradient = tree_gradient(rows, tree.output, row);
    spreads.g.add(gradient.g);
    spreads.h.add(gradient.h);
  }
  spreads = block_total(spreads);
  if (threadIdx.x != 0) return;
  merge_atomically(tree.g_spread, spreads.g, tree.fit->precision);
  merge_atomically(tree.h_spread, spreads.h, tree.fit->precision);
  batch.note(Stage::kSpread, range.count * kBytesPerGradient);
}

__device__ Scale scale_of(const TreeState& tree) {
  return choose_scale(tree.fit->precision, tree.g_spread, tree.h_spread);
}

__global__ void __launch_bounds__(kBlockSize, kStreamingBlocks) bag_kernel(DeviceBatch batch) {
  // In registers these would need the loop below unrolled, and with it every loss eight times over.
  FB_SHARED(top_digits, uint32_t[kRowsPerBlock]);
  const Item item = batch.tree_rows.find(blockIdx.x);
  TreeState& tree = batch.trees[item.job];
  if (tree.fit->progress.finished) return;
  const TrainingRows rows = tree.fit->rows;
  const RowRange range(item.part, kRowsPerBlock, rows.count);
  const Scale scale = scale_of(tree);
  clear_slot(batch, tree, scale, 0, rows.count, item.part, ceil_div(rows.count, kRowsPerBlock));

  uint32_t kept = 0;
  Sums sums;
#pragma unroll 1
  for (uint32_t k = 0; k < kRowsPerThread && scattered_row(k) < range.count; ++k) {
    const uint32_t row = range.first + scattered_row(k);
    if (!rows.in_bag(row)) continue;
    const Quanta quanta = to_quanta(tree_gradient(rows, tree.output, row), scale, tree.rounding_key, row);
    kept |= 1U << k;
    sums = sums + Sums{quanta.g, quanta.h};
    top_digits[scattered_row(k)] = pack_digits(digit_of(quanta, scale.digits - 1, scale.digits));
    if (scale.digits == 2) tree.low_digits[row] = pack_digits(digit_of(quanta, 0, 2));
  }
  Entry* const entries = tree.entries;
  scatter(&tree.bag_cursor, range.count, kept, [&](uint32_t k, bool in_bag, uint32_t place) {
    if (in_bag) entries[place] = {range.first + scattered_row(k), top_digits[scattered_row(k)]};
  });
  sums = block_total(sums);
  if (threadIdx.x != 0) return;
  atomic_add(&tree.bag_sums.g, sums.g);
  atomic_add(&tree.bag_sums.h, sums.h);
  batch.note(Stage::kBag, range.count * (kBytesPerGradient + sizeof(Entry)));
}

__global__ void roots_kernel(DeviceBatch batch) {
  for (size_t i = grid_thread(); i < batch.tree_count; i += grid_threads()) {
    TreeState& tree = batch.trees[i];
    const FitState& fit = *tree.fit;
    if (fit.progress.finished) continue;
    tree.context = {fit.tree, scale_of(tree), thresholds_key(fit.sampling, fit.round(), tree.output), fit.any_monotone};
    *batch.in_record<Scale>(tree.scale_at) = tree.context.scale;
    const Branch root = make_root(tree.context, tree.bag_sums, Sides::of(tree.bag_cursor).left);
    tree.branches[0] = root;
    tree.routes[0] = {};
    tree.places[0] = {0, 0};
    tree.probe_count = 1;
    Probe& probe = tree.probes[0] = {};
    if (!is_searchable(tree.context, root)) continue;
    probe.own = histogram_in(tree, 0, root.rows);
    queue_build(batch, tree, tree.entries, root.rows, probe.own);
    queue_search(batch, tree, root, probe);
  }
}

}  // namespace

void total_softmax(Context& context, const Workspace& space) {
  launch(context, softmax_kernel, space.batch.fit_rows.block_each(), space.batch);
}

void find_top_rows(Context& context, const Workspace& space) {
  for (int shift = kSizeBits - kRadixBits; shift >= 0; shift -= kRadixBits) {
    launch(context, count_sizes_kernel, space.batch.fit_rows.block_each(), space.batch, shift);
    launch(context, pick_size_kernel, {space.batch.fit_count, kWarpSize}, space.batch);
  }
}

void measure_spread(Context& context, const Workspace& space) {
  launch(context, spread_kernel, space.batch.tree_rows.block_each(), space.batch);
}

void fill_bags(Context& context, const Workspace& space) {
  launch(context, bag_kernel, space.batch.tree_rows.block_each(), space.batch);
  launch(context, roots_kernel, cover(context, space.batch.tree_count, kWarpSize), space.batch);
}

}  // namespace foldboost::gpu
