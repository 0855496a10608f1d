#include "jobs/predictors.hpp"

#include "cpu/predict.hpp"

namespace foldboost {

KeptPredictors& KeptPredictors::operator=(const KeptPredictors& other) noexcept {
  if (this != &other) predictors_.clear();
  return *this;
}

const cpu::Predictor& KeptPredictors::of(std::span<const Forest> forests, size_t i) const {
  const std::scoped_lock lock(mutex_);
  predictors_.resize(forests.size());
  if (!predictors_[i]) predictors_[i] = std::make_shared<const cpu::Predictor>(forests[i]);
  return *predictors_[i];
}

}  // namespace foldboost
