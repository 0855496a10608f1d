#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "cpu/predict_walk.hpp"
#include "model/rounds.hpp"
#include "train/backend.hpp"

namespace foldboost::cpu {

class SweepPlan;

/// Some rounds of a forest, prepared once for any number of calls from any threads. The forest must outlive it
/// unchanged.
class Predictor {
 public:
  explicit Predictor(const Forest& forest, Rounds rounds = {});

  /// Raw scores, [row][output], as Backend::predict specifies.
  std::vector<double> scores(const InputReader& reader, std::span<const uint32_t> rows) const;

  /// The leaf that each row reaches, [row][tree].
  std::vector<int32_t> leaves(const InputReader& reader, std::span<const uint32_t> rows) const;

  const Forest& forest() const { return *forest_; }
  Rounds rounds() const { return rounds_; }

 private:
  void route(const InputReader& reader, std::span<const uint32_t> rows, const FoundLeaves& found) const;
  bool sweeping_pays(size_t rows, size_t cell_bytes) const;
  std::shared_ptr<const SweepPlan> sweep_plan() const;

  const Forest* forest_;
  Rounds rounds_;
  std::span<const Tree> trees_;
  WalkPlan walk_;
  double walk_cost_ = 0;   // For a row.
  double sweep_cost_ = 0;  // The same, for each byte of a cell.

  mutable std::atomic<size_t> sweepable_rows_{0};  // So far, in all calls.
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const SweepPlan> sweep_;
};

/// Raw scores, for a single call. The columns are on the host.
std::vector<double> predict(const Forest& forest, const RowSet& set);

}  // namespace foldboost::cpu
