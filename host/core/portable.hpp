// What lets one header serve g++ and nvcc. Everything in core/ is plain data and inline functions, with no allocation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define FB_HD __host__ __device__ __forceinline__
#else
#define FB_HD inline
#endif

namespace foldboost {

inline constexpr double kInfinity = __builtin_huge_val();
inline constexpr double kMissing = __builtin_nan("");

template <class To, class From>
FB_HD To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// These take values, not references: device code cannot take the address of a constant.
template <class T>
FB_HD T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
FB_HD T greater(T a, T b) {
  return a > b ? a : b;
}

template <class T>
FB_HD T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

template <class T>
FB_HD T magnitude(T value) {
  return greater(value, -value);
}

template <class T>
FB_HD constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

FB_HD bool is_missing(double value) { return value != value; }

/// An integer that sorts as the double does, with the two zeros equal. Missing values sort last.
FB_HD uint64_t sort_key(double value) {
  const auto bits = bits_as<uint64_t>(value + 0.0);
  const uint64_t key = bits ^ (-(bits >> 63) | uint64_t{1} << 63);
  return key | -static_cast<uint64_t>(is_missing(value));
}

FB_HD double from_sort_key(uint64_t key) { return bits_as<double>((key >> 63) != 0 ? key ^ uint64_t{1} << 63 : ~key); }

/// How many of the sorted values are below `value`, or with kOrEqual, not above it. Compiles without branches.
template <bool kOrEqual = false, class T>
FB_HD uint32_t count_below(const T* sorted, uint32_t count, T value) {
  if (count == 0) return 0;
  const auto below = [value](T other) { return kOrEqual ? other <= value : other < value; };
  uint32_t first = 0;
  for (; count > 1; count -= count / 2) first += below(sorted[first + count / 2 - 1]) ? count / 2 : 0;
  return first + (below(sorted[first]) ? 1 : 0);
}

}  // namespace foldboost
