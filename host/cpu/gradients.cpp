#include "cpu/gradients.hpp"

#include <algorithm>
#include <atomic>

#include "base/parallel.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kRowsPerTask = 16384;
constexpr size_t kRowsAtOnce = 256;  // Short loops, rather than one long one, let rows' chains of arithmetic overlap.

const Matrix& matrix_of(const FitPlan& plan) { return static_cast<const Matrix&>(*plan.data); }

/// The objective is a constant here, so that the loop has no branch and vectorises.
template <Objective kObjective>
void fill_rows(const LossSettings loss, const double* scores, const double* labels, size_t count, float* __restrict g,
               float* __restrict h) {
  with_simd([=](auto) {
    constexpr bool kLogistic = kObjective == Objective::kBinary || kObjective == Objective::kCrossEntropy;
    for (size_t first = 0; first < count; first += kRowsAtOnce) {
      const size_t some = std::min(kRowsAtOnce, count - first);
      std::array<float, kRowsAtOnce> odds;
      if constexpr (kLogistic) {
        for (size_t i = 0; i < some; ++i) odds[i] = log_odds_against(loss, scores[first + i]);
        for (size_t i = 0; i < some; ++i) odds[i] = portable_exp(odds[i]);
      }
#pragma GCC ivdep
      for (size_t i = first; i < first + some; ++i) {
        const Gradient gradient = kLogistic ? logistic_gradient(loss, odds[i - first], labels[i])
                                            : row_gradient(kObjective, loss, scores[i], labels[i]);
        g[i] = gradient.g;
        h[i] = gradient.h;
      }
    }
  });
}

constexpr auto kFillers = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array{&fill_rows<static_cast<Objective>(kIndex)>...};
}(std::make_index_sequence<static_cast<size_t>(Objective::kCustom)>());

Spread spread_of(const float* values, size_t count) {
  return with_simd([=](auto) {
    uint32_t top = 0;
    uint32_t nonzero = 0;
    uint32_t exponents = 0;  // A task's rows fit 32 bits, which vectorise twice as wide as Spread's own.
    for (size_t i = 0; i < count; ++i) {
      const uint32_t exponent = Spread::exponent_of(values[i]);
      top = std::max(top, exponent);
      nonzero += std::min(exponent, 1U);
      exponents += exponent;
    }
    return Spread{top, nonzero, exponents};
  });
}

/// Counts from 1. It settles a few bits at a time, which order as sizes do and leave no doubt about a NaN.
float nth_largest(std::span<const float> sizes, uint32_t n) {
  constexpr int kBits = 11;
  uint64_t settled = 0;
  for (int shift = 2 * kBits; shift >= 0; shift -= kBits) {
    std::array<std::atomic<uint32_t>, 1U << kBits> counts{};
    parallel_ranges(sizes.size(), 2 * kRowsPerTask, [&, settled, shift](size_t begin, size_t end) {
      std::array<uint32_t, 1U << kBits> own{};
      for (size_t i = begin; i < end; ++i) {
        const uint64_t digit = (bits_as<uint32_t>(sizes[i]) >> shift) - (settled << kBits);
        if (digit < own.size()) ++own[digit];
      }
      for (size_t digit = 0; digit < own.size(); ++digit) {
        if (own[digit] != 0) counts[digit] += own[digit];
      }
    });
    size_t digit = counts.size() - 1;
    for (; counts[digit] < n; --digit) n -= counts[digit];
    settled = settled << kBits | digit;
  }
  return bits_as<float>(static_cast<uint32_t>(settled));
}

template <int kDigits>
void round_rows(const float* g, const float* h, Scale scale, uint64_t key, uint32_t begin, uint32_t end,
                Digit* digits) {
  scale.digits = kDigits;
  with_simd([=](auto) {
#pragma GCC ivdep
    for (size_t row = begin; row < end; ++row) {
      const Quanta quanta = to_quanta({g[row], h[row]}, scale, key, static_cast<uint32_t>(row));
      for (int d = 0; d < kDigits; ++d) {
        const Quanta digit = digit_of(quanta, d, kDigits);
        digits[row * kDigits + d] = static_cast<Digit>(digit.g) << 16 | static_cast<uint16_t>(digit.h);
      }
    }
  });
}

template <size_t kDigits>
uint64_t nonzero_rows(const Digit* digits) {
  return mask_where([=](size_t i) { return (digits[i * kDigits] | digits[i * kDigits + kDigits - 1]) != 0; });
}

}  // namespace

void RoundGradients::fill_softmax(const FitPlan& plan, const double* scores, size_t begin, size_t end) const {
  const size_t padded_rows = matrix_of(plan).padded_rows;
  const int classes = plan.params.loss.num_class;
  const size_t count = end - begin;
  std::array<double, kRowsAtOnce> top;
  std::array<float, kRowsAtOnce> total{};
  std::array<int32_t, kRowsAtOnce> labels;
  top.fill(-kInfinity);
  for (size_t i = 0; i < count; ++i) labels[i] = static_cast<int32_t>(plan.sets[0].labels[begin + i]);
  for (int k = 0; k < classes; ++k) {
    const double* own = scores + k * padded_rows + begin;
    for (size_t i = 0; i < count; ++i) top[i] = greater(top[i], own[i]);
  }
  for (int k = 0; k < classes; ++k) {
    const double* own = scores + k * padded_rows + begin;
    float* terms = gradients(k) + begin;
    for (size_t i = 0; i < count; ++i) terms[i] = softmax_exponent(own[i], top[i]);
    for (size_t i = 0; i < count; ++i) total[i] += terms[i] = portable_exp(terms[i]);
  }
  for (int k = 0; k < classes; ++k) {
    float* g = gradients(k) + begin;
    float* h = hessians(k) + begin;
    for (size_t i = 0; i < count; ++i) {
      const Gradient gradient = softmax_gradient(g[i], total[i], labels[i] == k, classes);
      g[i] = gradient.g;
      h[i] = gradient.h;
    }
  }
}

void RoundGradients::fill(const FitPlan& plan, const double* scores, std::span<const Gradient> custom, size_t begin,
                          size_t end) const {
  const LossSettings& loss = plan.params.loss;
  if (loss.objective == Objective::kCustom) {
    for (size_t row = begin; row < end; ++row) {
      for (size_t k = 0; k < outputs_; ++k) {
        gradients(k)[row] = custom[row * outputs_ + k].g;
        hessians(k)[row] = custom[row * outputs_ + k].h;
      }
    }
    return;
  }
  if (loss.objective == Objective::kMulticlass) {
    for (size_t first = begin; first < end; first += kRowsAtOnce) {
      with_simd([&](auto) { fill_softmax(plan, scores, first, std::min(first + kRowsAtOnce, end)); });
    }
  } else {
    kFillers[static_cast<size_t>(loss.objective)](loss, scores + begin, &plan.sets[0].labels[begin], end - begin,
                                                  gradients(0) + begin, hessians(0) + begin);
  }
  for (size_t k = 0; k < outputs_ && !plan.row_weights.empty(); ++k) {
    float* g = gradients(k);
    float* h = hessians(k);
    for (size_t row = begin; row < end; ++row) {
      const Gradient gradient = weighted({g[row], h[row]}, plan.row_weights[row]);
      g[row] = gradient.g;
      h[row] = gradient.h;
    }
  }
}

void RoundGradients::draw_bag(const FitPlan& plan, const Bag& bag, size_t begin, size_t end) const {
  const double* labels = plan.sets[0].labels.data();
  with_simd([&, bag](auto) {
    for (size_t first = begin; first < end; first += kWordRows) {
      const auto row = static_cast<uint32_t>(first);
      uint64_t drawn = ~uint64_t{0};
      if (bag.positive_limit != bag.negative_limit) {
        drawn = mask_where([&](uint32_t i) { return row + i < end && bag.draws(row + i, labels[row + i] > 0); });
      } else if (!bag.takes_all()) {
        drawn = mask_where([&](uint32_t i) { return bag.draws(row + i, false); });
      }
      bag_[first / kWordRows] = drawn & first_rows(end - first);
    }
  });
}

void RoundGradients::keep_largest(const Bag& bag, size_t rows) const {
  const Buffer<float> sizes(rows);
  parallel_ranges(rows, kRowsPerTask, [&](size_t begin, size_t end) {
    std::fill(&sizes[begin], sizes.data() + end, 0);
    for (size_t k = 0; k < outputs_; ++k) {
      const float* g = gradients(k);
      const float* h = hessians(k);
      for (size_t row = begin; row < end; ++row) sizes[row] += goss_size({g[row], h[row]});
    }
  });
  const float least = nth_largest({sizes.data(), rows}, bag.top_rows);
  parallel_ranges(rows, kRowsPerTask, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row)
      bag_[row / kWordRows] |= uint64_t{sizes[row] >= least} << row % kWordRows;
    for (size_t plane = 0; plane < 2 * outputs_; ++plane) {
      float* values = &values_[plane * stride_];
      const float amplify = bag.amplify;
      for (size_t row = begin; row < end; ++row) values[row] *= sizes[row] >= least ? 1 : amplify;
    }
  });
}

void RoundGradients::compute(const FitPlan& plan, int round, const double* scores, std::span<const Gradient> custom) {
  const Matrix& matrix = matrix_of(plan);
  const size_t rows = matrix.training_rows();
  outputs_ = plan.base_scores.size();
  stride_ = matrix.training_words() * kWordRows;
  values_.reserve(2 * outputs_ * stride_);
  bag_.reserve(matrix.padded_rows / kWordRows);
  std::fill(bag_.data() + matrix.training_words(), bag_.data() + matrix.padded_rows / kWordRows, 0);
  spreads_.resize(ceil_div(rows, kRowsPerTask) * outputs_);

  const Bag bag = choose_bag(plan.params.sampling, plan.params.tree.learning_rate, round, rows);
  const auto measure = [&](size_t begin, size_t end) {
    for (size_t k = 0; k < outputs_; ++k) {
      spreads_[begin / kRowsPerTask * outputs_ + k] = {spread_of(gradients(k) + begin, end - begin),
                                                       spread_of(hessians(k) + begin, end - begin)};
    }
  };
  parallel_ranges(rows, kRowsPerTask, [&](size_t begin, size_t end) {
    fill(plan, scores, custom, begin, end);
    draw_bag(plan, bag, begin, end);
    if (bag.top_rows == 0) measure(begin, end);
  });
  if (bag.top_rows == 0) return;
  keep_largest(bag, rows);
  parallel_ranges(rows, kRowsPerTask, measure);
}

Scale RoundGradients::scale(const FitPlan& plan, int output) const {
  Spreads all;
  for (size_t i = output; i < spreads_.size(); i += outputs_) {
    all.g.merge(spreads_[i].g);
    all.h.merge(spreads_[i].h);
  }
  return choose_scale(plan.precision, all.g, all.h);
}

TreeRows RoundGradients::round_for_tree(const FitPlan& plan, int round, int output, const Scale& scale,
                                        TreeRowsMemory& memory) const {
  memory.digits.reserve(scale.digits * stride_);
  memory.active.reserve(stride_ / kWordRows);
  Digit* const digits = memory.digits.data();
  const uint64_t key = rounding_key(plan.params.sampling.seed, round, output);
  std::atomic<size_t> in_bag = 0;
  std::atomic<size_t> active = 0;
  parallel_ranges(matrix_of(plan).training_rows(), kRowsPerTask, [&](size_t begin, size_t end) {
    (scale.digits == 1 ? round_rows<1> : round_rows<2>)(gradients(output), hessians(output), scale, key, begin, end,
                                                        digits);
    with_simd([&](auto) {
      std::array<size_t, 2> counts{};
      for (size_t first = begin, word = begin / kWordRows; first < end; first += kWordRows, ++word) {
        const Digit* own = digits + first * scale.digits;
        memory.active[word] = bag_[word] & (scale.digits == 1 ? nonzero_rows<1>(own) : nonzero_rows<2>(own));
        counts = {counts[0] + std::popcount(bag_[word]), counts[1] + std::popcount(memory.active[word])};
      }
      in_bag += counts[0];
      active += counts[1];
    });
  });
  return {bag(),
          static_cast<uint32_t>(in_bag),
          memory.active.data(),
          static_cast<double>(active) / static_cast<double>(in_bag + 1),
          digits,
          scale.digits};
}

}  // namespace foldboost::cpu
