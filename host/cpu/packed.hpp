// A gradient and its hessian as one number, so that one addition serves both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "cpu/masks.hpp"

namespace foldboost::cpu {

/// One digit of a row's gradient, in the high half, and of its hessian.
using Digit = uint32_t;

/// A gradient in the high half and a hessian in the low one, which borrows from it when negative.
using Packed = uint64_t;

inline Packed pack(Digit digit) {
  return (static_cast<Packed>(static_cast<int32_t>(digit) >> 16) << 32) +
         static_cast<Packed>(static_cast<int16_t>(digit));
}

/// Both digits of a tree that has two. A store costs the same whatever its width, so they are added as one vector.
using PackedPair [[gnu::vector_size(2 * sizeof(Packed))]] = Packed;

template <class Slot>
inline constexpr size_t kDigitsIn = std::is_same_v<Slot, PackedPair> ? 2 : 1;

/// `digits` is [row][digit].
template <class Slot>
Slot pack_row(const Digit* digits, size_t row) {
  if constexpr (kDigitsIn<Slot> == 1) {
    return pack(digits[row]);
  } else {
    return Slot{pack(digits[2 * row]), pack(digits[2 * row + 1])};
  }
}

inline int32_t hessian_in(Packed packed) { return static_cast<int32_t>(packed); }
inline int32_t gradient_in(Packed packed) { return static_cast<int32_t>((packed + (Packed{1} << 31)) >> 32); }

/// Histograms are read and written this many entries at a time, and so a little past a column's last.
inline constexpr uint32_t kEntriesAtOnce = 8;

/// Writes the running sums of `count` slots.
inline void unpack_running(Portable /*isa*/, const Packed* slots, size_t count, int32_t* g, int32_t* h) {
  Packed running = 0;
  for (size_t i = 0; i < count; ++i) {
    running += slots[i];
    g[i] = gradient_in(running);
    h[i] = hessian_in(running);
  }
}

#ifdef __x86_64__
/// Writes the running sums of eight numbers, from `before`, and adds their total to each lane of that.
[[FB_AVX2]] inline void store_running(__m256i sums, __m256i& before, int32_t* out) {
  sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 4));
  sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 8));
  const __m256i halves = _mm256_shuffle_epi32(sums, 0xFF);
  const __m256i swapped = _mm256_permute2x128_si256(halves, halves, 0x01);
  sums = _mm256_add_epi32(sums, _mm256_blend_epi32(_mm256_setzero_si256(), swapped, 0xF0));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_add_epi32(sums, before));
  before = _mm256_add_epi32(before, _mm256_add_epi32(halves, swapped));
}

[[FB_AVX2]] inline void unpack_running(Avx2 /*isa*/, const Packed* slots, size_t count, int32_t* g, int32_t* h) {
  __m256i g_before = _mm256_setzero_si256();
  __m256i h_before = _mm256_setzero_si256();
  for (size_t i = 0; i < count; i += kEntriesAtOnce) {
    const auto* pairs = reinterpret_cast<const __m128i*>(slots + i);
    const __m256 even = _mm256_castsi256_ps(_mm256_loadu2_m128i(pairs + 2, pairs));
    const __m256 odd = _mm256_castsi256_ps(_mm256_loadu2_m128i(pairs + 3, pairs + 1));
    const __m256i low = _mm256_castps_si256(_mm256_shuffle_ps(even, odd, 0x88));
    const __m256i high = _mm256_castps_si256(_mm256_shuffle_ps(even, odd, 0xDD));
    store_running(_mm256_sub_epi32(high, _mm256_srai_epi32(low, 31)), g_before, g + i);
    store_running(low, h_before, h + i);
  }
}
#endif

}  // namespace foldboost::cpu
