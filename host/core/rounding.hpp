// Gradients become integers, so that their sums do not depend on the order of adding.
//
// Each tree has its own scale, a power of two, and its integers are counted in *quanta*. Most trees round at random to
// one *digit*, a signed 16-bit number. Where that would drown ordinary rows beside an outlier, a tree keeps two digits,
// and a back end builds its histograms one digit at a time with the same kernel.
#pragma once

#include "core/loss.hpp"
#include "core/random.hpp"

namespace foldboost {

inline constexpr int kDigitBits = 15;

/// This many digits, each from -2^15 to 2^15 - 1, add up within 32 bits.
inline constexpr uint32_t kRowsPerFlush = 65535;

/// A tree takes two digits when its largest gradient is this many binary orders above the typical one.
inline constexpr int kWidestNarrowRange = 9;

/// The sizes of one tree's gradients, or of its hessians, over all the training rows, in the bag or not.
struct Spread {
  uint32_t top = 0;        // The largest biased exponent.
  uint32_t nonzero = 0;    // How many there are, zeros apart.
  uint64_t exponents = 0;  // The sum of their biased exponents, which gives the geometric mean.

  FB_HD static uint32_t exponent_of(float value) { return bits_as<uint32_t>(value) >> 23 & 0xFFU; }

  FB_HD void add(float value) { merge({exponent_of(value), exponent_of(value) != 0 ? 1U : 0U, exponent_of(value)}); }

  FB_HD void merge(const Spread& other) {
    top = greater(top, other.top);
    nonzero += other.nonzero;
    exponents += other.exponents;
  }

  FB_HD bool is_wide(int orders = kWidestNarrowRange) const {
    return exponents + uint64_t{nonzero} * orders < uint64_t{nonzero} * top;
  }

  /// Every value is below 2 to this power.
  FB_HD int ceiling() const { return clamped(static_cast<int>(top) - 126, -96, 128); }
};

/// What decides a tree's digits. A loss whose gradients are bounded loses nothing when rows that it already fits well
/// round coarsely, so there only the weights decide, once for the fit.
enum class Precision : uint8_t { kOneDigit, kTwoDigits, kBySpread };

struct Scale {
  int g_ceiling = 0;
  int h_ceiling = 0;
  int digits = 1;

  /// What one quantum is worth.
  FB_HD double g_unit() const { return power_of_two(g_ceiling - digits * kDigitBits); }
  FB_HD double h_unit() const { return power_of_two(h_ceiling - digits * kDigitBits); }
};

FB_HD Scale choose_scale(Precision precision, const Spread& g, const Spread& h) {
  const bool wide = precision == Precision::kBySpread ? g.is_wide() || h.is_wide() : precision == Precision::kTwoDigits;
  return {g.ceiling(), h.ceiling(), wide ? 2 : 1};
}

/// A row's gradient and hessian in quanta.
struct Quanta {
  int32_t g = 0;
  int32_t h = 0;
};

FB_HD uint64_t rounding_key(int64_t seed, int round, int output) {
  return derive(stream_key(seed, Stream::kRounding, round), output);
}

/// `value` in two digits, where it is below 2^ceiling.
FB_HD int32_t two_digits(float value, int ceiling) {
  const auto largest =
      bits_as<float>((static_cast<uint32_t>(127 + ceiling) << 23) - 1);  // Only an overflow exceeds it.
  const auto factor = bits_as<float>(static_cast<uint32_t>(127 + 2 * kDigitBits - ceiling) << 23);
  return static_cast<int32_t>(clamped(value, -largest, largest) * factor);
}

/// `row` is the row's position among the fit's training rows.
FB_HD Quanta to_quanta(Gradient gradient, const Scale& scale, uint64_t key, uint32_t row) {
  constexpr int32_t kMask = (1 << kDigitBits) - 1;
  const Quanta fine{two_digits(gradient.g, scale.g_ceiling), two_digits(gradient.h, scale.h_ceiling)};
  if (scale.digits == 2) return fine;
  const uint32_t noise = draw(key, row);
  return {lesser((fine.g + static_cast<int32_t>(noise & kMask)) >> kDigitBits, kMask),
          lesser((fine.h + static_cast<int32_t>(noise >> 16 & kMask)) >> kDigitBits, kMask)};
}

/// One digit of a row's quanta; digit d counts 2^(15 d). Only the highest digit has a sign.
FB_HD Quanta digit_of(Quanta quanta, int digit, int digits) {
  const int32_t mask = digit + 1 == digits ? -1 : (1 << kDigitBits) - 1;
  return {quanta.g >> (digit * kDigitBits) & mask, quanta.h >> (digit * kDigitBits) & mask};
}

/// Gradient and hessian sums in quanta.
struct Sums {
  int64_t g = 0;
  int64_t h = 0;

  FB_HD Sums operator+(const Sums& other) const { return {g + other.g, h + other.h}; }
  FB_HD Sums operator-(const Sums& other) const { return {g - other.g, h - other.h}; }
  FB_HD bool is_zero() const { return g == 0 && h == 0; }
};

}  // namespace foldboost
