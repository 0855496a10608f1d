#pragma once

#include <span>
#include <vector>

#include "cpu/histogram.hpp"
#include "train/trainer.hpp"

namespace foldboost::cpu {

/// The branch's best split among `entries`. A categorical split's left bins go to `categories`.
Split find_split(const FitPlan& plan, const TreeContext& tree, const Branch& branch, const Histogram& histogram,
                 std::span<const HistogramLayout::Entry> entries, std::vector<uint16_t>& categories);

}  // namespace foldboost::cpu
