// Extra rows that are copies of scored rows. A fold that trained on one would be scored on a label that it has seen.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "data/folds.hpp"
#include "jobs/rows.hpp"

namespace foldboost {

/// Rows of one extra table, and the hashes by which they are paired with scored rows.
struct Copies {
  std::vector<uint64_t> scored;                      // For each row that may be scored.
  std::vector<std::pair<uint32_t, uint64_t>> extra;  // Rows, numbered as in Task and rising, with their hashes.
};

/// `labels` are those of all labelled rows.
std::vector<Copies> find_copies(const Context& context, const JobRows& rows, std::span<const double> labels,
                                const JobOptions& options);

/// Takes the copies of each fold's scored rows out of its training rows.
void leave_out_copies(const Context& context, std::span<const Copies> copies, size_t first_scored,
                      std::span<Fold> folds);

}  // namespace foldboost
