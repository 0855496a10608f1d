// The end of a round. Every row of every set walks the tree, in the bag or not: scores are then read and written in
// order, and the last level's rows never have to be moved.
#include "cuda/stages.hpp"

namespace foldboost::gpu {
namespace {

__global__ void __launch_bounds__(kBlockSize, kScoringBlocks) scores_kernel(DeviceBatch batch) {
  const Item item = batch.scored_rows.find(blockIdx.x);
  const ScoreJob& job = batch.score_jobs[item.job];
  const TreeState& tree = *job.tree;
  const FitState& fit = *tree.fit;
  if (fit.progress.finished) return;
  // The best round's scores are saved only as the next round changes them, which needs no launch of its own.
  const bool saves = job.best != nullptr && fit.progress.best_round == fit.progress.rounds;
  const RowRange range(item.part, kScoredRowsPerBlock, job.rows);
  batch.note(Stage::kScores, range.count * sizeof(double) * (saves ? 3 : 2));
  const ColumnMajor bins = job.bins;
#pragma unroll 1
  for (uint32_t row = range.first + threadIdx.x; row < range.end(); row += kBlockSize) {
    const double score = job.scores[row];
    const Branch& leaf = tree.branches[tree.leaf_of(bins, row)];
    if (saves) job.best[row] = score;
    if (leaf.depth != 0) job.scores[row] = score + leaf_output(fit.tree, leaf);
  }
}

/// One block, so that it can count the record once every fit has written to it.
__global__ void __launch_bounds__(kBlockSize) progress_kernel(DeviceBatch batch) {
  for (uint32_t i = threadIdx.x; i < batch.fit_count; i += kBlockSize) {
    FitState& fit = batch.fits[i];
    if (!fit.progress.finished) {
      auto* recorded = batch.in_record<double>(fit.metrics_at);
      for (uint32_t metric = 0; metric < fit.metric_count; ++metric) recorded[metric] = fit.metrics[metric];
      fit.progress.observe(fit.stop, fit.maximised, fit.watched < fit.metric_count ? fit.metrics[fit.watched] : 0);
    }
    *batch.in_record<Progress>(fit.progress_at) = fit.progress;
  }
  __syncthreads();
  if (threadIdx.x == 0) ++*batch.records_written;
}

}  // namespace

void add_leaves(Context& context, const Workspace& space) {
  launch(context, scores_kernel, space.batch.scored_rows.block_each(), space.batch);
}

void observe_progress(Context& context, const Workspace& space) {
  launch(context, progress_kernel, {1, kBlockSize}, space.batch);
}

}  // namespace foldboost::gpu
