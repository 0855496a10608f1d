// exp and log from additions, multiplications and divisions, which every processor rounds alike. The library versions
// differ in their last bit between glibc and CUDA. None of these branches, so loops over them vectorise.
#pragma once

#include "core/portable.hpp"

namespace foldboost {

/// 2^exponent, for exponents from -1022 to 1023.
FB_HD double power_of_two(int exponent) { return bits_as<double>(static_cast<uint64_t>(exponent + 1023) << 52); }

/// e^x to about 1 ulp. Arguments are clamped so that the result is finite and positive.
FB_HD float portable_exp(float x) {
  constexpr float kRounder = 12582912.0F;  // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
  x = clamped(x, -87.0F, 87.0F);
  const float shifted = x * 1.44269504F + kRounder;
  const float n = shifted - kRounder;
  const float r = (x - n * 0.693359375F) + n * 2.12194440e-4F;  // ln 2 in two parts, the first exact when multiplied.
  const float tail = 0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)))));
  return (1.0F + (r + r * r * tail)) * bits_as<float>((bits_as<uint32_t>(shifted) + 127U) << 23);
}

FB_HD double portable_exp(double x) {
  constexpr double kRounder = 6755399441055744.0;  // 1.5 * 2^52
  x = clamped(x, -708.0, 709.0);
  const double shifted = x * 1.4426950408889634 + kRounder;
  const double n = shifted - kRounder;
  const double r = (x - n * 0.693147180369123816490) - n * 1.90821492927058770002e-10;
  const double far =
      1.0 / 40320 + r * (1.0 / 362880 + r * (1.0 / 3628800 + r * (1.0 / 39916800 + r * (1.0 / 479001600))));
  const double tail =
      0.5 + r * (1.0 / 6 + r * (1.0 / 24 + r * (1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * far)))));
  return (1.0 + (r + r * r * tail)) * bits_as<double>((bits_as<uint64_t>(shifted) + 1023U) << 52);
}

/// The natural logarithm of a positive, finite, normal number, to about 2 ulp.
FB_HD double portable_log(double x) {
  // Write x as m * 2^e with m between sqrt(1/2) and sqrt(2); then log m = 2 atanh((m - 1) / (m + 1)).
  constexpr uint64_t kRootHalf = 0x3FE6A09E667F3BCD;
  constexpr uint64_t kOne = 0x3FF0000000000000;
  constexpr uint64_t kTwoTo52 = 0x4330000000000000;
  const uint64_t moved = bits_as<uint64_t>(x) + (kOne - kRootHalf);
  const double e = bits_as<double>(kTwoTo52 | moved >> 52) - (bits_as<double>(kTwoTo52) + 1023);
  const auto m = bits_as<double>((moved & ((uint64_t{1} << 52) - 1)) + kRootHalf);
  const double s = (m - 1) / (m + 1);
  const double z = s * s;
  const double far = 1.0 / 13 + z * (1.0 / 15 + z * (1.0 / 17 + z * (1.0 / 19 + z * (1.0 / 21))));
  const double tail = z * (1.0 / 3 + z * (1.0 / 5 + z * (1.0 / 7 + z * (1.0 / 9 + z * (1.0 / 11 + z * far)))));
  return e * 0.693147180369123816490 + (2 * s + (2 * s * tail + e * 1.90821492927058770002e-10));
}

template <class Real>
FB_HD Real logistic(Real x) {
  return 1 / (1 + portable_exp(-x));
}

}  // namespace foldboost
