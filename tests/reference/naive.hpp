// The slowest back end that could work, as an oracle for the fast ones. It shares their formulas (core/) and none of
// their machinery: no subtraction, digits, waves, masks, layouts or threads. It makes one split at a time, and sums
// each histogram from the leaf's rows.
#pragma once

#include "train/trainer.hpp"

namespace foldboost::reference {

struct NaiveBins : BinnedData {
  std::vector<std::vector<std::vector<uint32_t>>> bins;  // [set][column][row]
};

std::unique_ptr<Backend> make_naive_backend();

/// `quanta` has an entry for each training row.
GrownTree grow_naively(const FitPlan& plan, const Scale& scale, int round, int output,
                       const std::vector<Quanta>& quanta, const Rows& bag);

/// The index of the branch that a row ends in.
size_t naive_leaf(const GrownTree& tree, const NaiveBins& data, size_t set, uint32_t row);

}  // namespace foldboost::reference
