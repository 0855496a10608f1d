#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "cpu/gradients.hpp"
#include "cpu/sections.hpp"
#include "cpu/split.hpp"

namespace foldboost::cpu {

/// What the last tree suggests of the next one for the same output. It changes the order of the work, and no result.
struct Forecast {
  double safe_gain = 0;  // A split that gains this much will very likely be kept.
  int splits = 0;
};

/// Grows one tree at a time, and keeps its memory for the next.
class Grower {
 public:
  /// Grows the tree for one output, and adds it to that output's scores.
  GrownTree grow(const FitPlan& plan, const RoundGradients& gradients, int round, int output, double* scores,
                 Forecast& forecast);

 private:
  /// What is kept beside a branch.
  struct Work {
    RowList rows;
    std::vector<uint16_t> categories;
    std::vector<uint32_t> groups;
    std::optional<std::vector<int32_t>> columns;  // Those it may split on, unless they are all the tree's.
    bool kept = false;                            // Whether its split is in the tree.
  };

  void start(const RoundGradients& gradients, int round, int output);
  Forecast grow_best_first();
  void expand_wave(std::span<const int32_t> heap, int splits_left);
  void expand_subtree(int32_t index, bool search_children);
  void expand(int32_t index, bool search_children);
  void make_children(int32_t index);
  void choose_columns(int32_t index);
  Found search(int32_t index, size_t section);
  void settle(int32_t index, std::span<Found> found);
  GrownTree finish(double* scores);

  const FitPlan* plan_ = nullptr;
  TreeContext context_;
  uint64_t columns_key_ = 0;
  std::vector<int32_t> columns_;
  const uint64_t* bag_ = nullptr;
  std::vector<Branch> branches_;
  std::vector<Work> work_;
  std::atomic<int32_t> branches_used_ = 0;  // Both lists have room for all that a wave can add.
  double safe_gain_ = 0;
  std::atomic<int> guesses_left_ = 0;

  TreeRowsMemory rows_memory_;
  RowArena arena_;
  Sections sections_;
};

}  // namespace foldboost::cpu
