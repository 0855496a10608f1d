// The stages of a round, in order. Each queues a number of launches that does not depend on the number of fits.
#pragma once

#include <memory>
#include <optional>

#include "cuda/graph.hpp"
#include "cuda/workspace.hpp"

namespace foldboost::gpu {

/// sampling.cu: resets each tree, draws its columns and lays out its histograms.
void start_trees(Context& context, const Workspace& space);

// gradients.cu
void total_softmax(Context& context, const Workspace& space);
void find_top_rows(Context& context, const Workspace& space);
void measure_spread(Context& context, const Workspace& space);

/// Writes the bag's entries, makes the roots, and queues their histograms and searches.
void fill_bags(Context& context, const Workspace& space);

// A wave: histogram.cu, sampling.cu, split.cu, categories.cu, growth.cu and partition.cu.
void build_histograms(Context& context, const Workspace& space);
void build_wide_histograms(Context& context, const Workspace& space);
void draw_node_columns(Context& context, const Workspace& space);
void search_splits(Context& context, const Workspace& space);
void search_sorted_categories(Context& context, const Workspace& space);
void plan_waves(Context& context, const Workspace& space);

/// Also makes the children and queues their work, and ends `loop` unless DeviceBatch::more_waves is set.
void partition(Context& context, const Workspace& space, std::optional<LoopHandle> loop);

/// quantiles.cu: the leaf values of the fits whose loss uses_leaf_quantiles().
class LeafQuantiles {
 public:
  LeafQuantiles(Context& context, std::span<const FitPlan> plans, const Workspace& space);
  ~LeafQuantiles();
  LeafQuantiles(const LeafQuantiles&) = delete;
  LeafQuantiles& operator=(const LeafQuantiles&) = delete;

  /// `cost` is null unless profiling.
  void enqueue(Context& context, Cost* cost) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// scores.cu
void add_leaves(Context& context, const Workspace& space);

/// After the metrics: decides which fits stop, and closes the round's record.
void observe_progress(Context& context, const Workspace& space);

}  // namespace foldboost::gpu
