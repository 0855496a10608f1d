#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "model/forest.hpp"

namespace foldboost {

namespace cpu {
class Predictor;
}

/// Keeps the CPU's predictors for the forests that lie beside it. They point into those forests, so a copy or a moved
/// one starts with none.
class KeptPredictors {
 public:
  KeptPredictors() = default;
  KeptPredictors(const KeptPredictors& /*other*/) noexcept {}
  KeptPredictors& operator=(const KeptPredictors& other) noexcept;

  /// That of forests[i], made on first use. From then on the forests must not change.
  const cpu::Predictor& of(std::span<const Forest> forests, size_t i) const;

 private:
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const cpu::Predictor>> predictors_;
};

}  // namespace foldboost
