#pragma once

#include <span>
#include <vector>

#include "cpu/histogram.hpp"
#include "train/trainer.hpp"

namespace foldboost::cpu {

struct Found {
  Candidate best;
  bool missing_left = false;
  std::vector<uint16_t> categories;  // The bins that it sends left, if it is categorical.
};

/// The branch's best candidate among `entries`.
Found find_split(const FitPlan& plan, const TreeContext& tree, const Branch& branch, const Histogram& histogram,
                 std::span<const HistogramLayout::Entry> entries);

}  // namespace foldboost::cpu
