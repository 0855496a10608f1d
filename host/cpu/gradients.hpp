#pragma once

#include <span>
#include <vector>

#include "core/sampling.hpp"
#include "cpu/histogram.hpp"
#include "train/trainer.hpp"

namespace foldboost::cpu {

/// What a TreeRows points into.
struct TreeRowsMemory {
  Buffer<Digit> digits;
  Buffer<uint64_t> active;
};

/// One round's gradients and bag.
class RoundGradients {
 public:
  /// Computes the gradients from `scores`, [output][padded row], or takes the `custom` ones, [row][output].
  void compute(const FitPlan& plan, int round, const double* scores, std::span<const Gradient> custom);

  /// A mask for each word of the matrix.
  const uint64_t* bag() const { return bag_.data(); }

  /// Rounds one output's gradients to digits.
  TreeRows round_for_tree(const FitPlan& plan, int round, int output, const Scale& scale, TreeRowsMemory& memory) const;

  Scale scale(const FitPlan& plan, int output) const;

 private:
  struct Spreads {
    Spread g;
    Spread h;
  };

  float* gradients(size_t output) const { return &values_[2 * output * stride_]; }
  float* hessians(size_t output) const { return gradients(output) + stride_; }

  void fill(const FitPlan& plan, const double* scores, std::span<const Gradient> custom, size_t begin,
            size_t end) const;
  void fill_softmax(const FitPlan& plan, const double* scores, size_t begin, size_t end) const;
  void draw_bag(const FitPlan& plan, const Bag& bag, size_t begin, size_t end) const;
  void keep_largest(const Bag& bag, size_t rows) const;

  size_t outputs_ = 0;
  size_t stride_ = 0;
  Buffer<float> values_;
  Buffer<uint64_t> bag_;
  std::vector<Spreads> spreads_;  // [task][output]
};

}  // namespace foldboost::cpu
