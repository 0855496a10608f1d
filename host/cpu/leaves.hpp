// What is done with a finished tree's leaves.
#pragma once

#include "cpu/partition.hpp"
#include "train/trainer.hpp"

namespace foldboost::cpu {

struct LeafRows {
  Branch* branch;
  std::vector<RowList> lists;  // Several where the leaf was expanded and its split then dropped.
};

/// Replaces each leaf's value by the loss's quantile of its residuals.
void set_leaf_quantiles(const FitPlan& plan, std::span<const LeafRows> leaves, const uint64_t* bag,
                        const double* scores);

/// Adds each leaf's output to the scores of its rows.
void add_leaves(const FitPlan& plan, std::span<const LeafRows> leaves, double* scores);

}  // namespace foldboost::cpu
