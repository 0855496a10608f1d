#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "cpu/predict_rows.hpp"
#include "model/rounds.hpp"
#include "train/backend.hpp"

namespace foldboost::cpu {

class SweepPlan;

/// Some rounds of a forest, for any number of calls from any threads. It prepares them once it has seen enough rows
/// for that to pay. The forest must outlive it unchanged.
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
  struct Walk;

  void route(const InputReader& reader, std::span<const uint32_t> rows, const FoundLeaves& found) const;

  template <class Plan>
  const Plan& planned(std::shared_ptr<const Plan>& kept) const;

  const Forest* forest_;
  Rounds rounds_;
  std::span<const Tree> trees_;
  size_t rows_worth_planning_;

  mutable std::atomic<size_t> rows_{0};  // So far, in all calls.
  mutable std::atomic<size_t> sweepable_rows_{0};
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Walk> walk_;
  mutable std::shared_ptr<const SweepPlan> sweep_;
};

/// Raw scores, for a single call. The columns are on the host.
std::vector<double> predict(const Forest& forest, const RowSet& set);

}  // namespace foldboost::cpu
