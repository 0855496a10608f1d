#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace foldboost {

/// The mean of equally long arrays. Out-of-fold, test and later predictions all average with it, over seeds and then
/// over folds, so they agree to the last bit.
class Average {
 public:
  void add(std::vector<double> values) {
    if (count_++ == 0) {
      sum_ = std::move(values);
    } else {
      std::ranges::transform(sum_, values, sum_.begin(), std::plus());
    }
  }

  std::vector<double> take() {
    for (double& value : sum_) value /= count_;
    return std::move(sum_);
  }

 private:
  std::vector<double> sum_;
  int count_ = 0;
};

}  // namespace foldboost
