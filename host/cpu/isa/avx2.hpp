#pragma once

#include <immintrin.h>

#include "cpu/isa/portable.hpp"

namespace foldboost::cpu {

[[FB_AVX2]] inline __m256i load_bytes(const uint8_t* bytes) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
}

[[FB_AVX2]] inline uint64_t equal_bytes(__m256i a, __m256i b) {
  return static_cast<uint32_t>(_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b)));
}

[[FB_AVX2]] inline void mark_rows(Avx2 /*isa*/, uint64_t mask, uint8_t mark, uint8_t* marks) {
  constexpr int64_t kEachByte = 0x0101010101010101;
  const __m256i single_bits = _mm256_set1_epi64x(static_cast<int64_t>(0x8040201008040201));
  const __m256i all = _mm256_set1_epi64x(static_cast<int64_t>(mask));
  for (int64_t byte = 0; byte < 8; byte += 4, marks += 32) {
    const __m256i spread = _mm256_shuffle_epi8(all, _mm256_setr_epi64x(byte * kEachByte, (byte + 1) * kEachByte,
                                                                       (byte + 2) * kEachByte, (byte + 3) * kEachByte));
    const __m256i set = _mm256_cmpeq_epi8(_mm256_and_si256(spread, single_bits), single_bits);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(marks),
                        _mm256_blendv_epi8(load_bytes(marks), _mm256_set1_epi8(static_cast<char>(mark)), set));
  }
}

[[FB_AVX2]] inline uint64_t bins_between(Avx2 /*isa*/, const uint8_t* bins, uint32_t low, uint32_t high) {
  uint64_t mask = 0;
  for (int half = 0; half < 64; half += 32) {
    const __m256i above = _mm256_sub_epi8(load_bytes(bins + half), _mm256_set1_epi8(static_cast<char>(low)));
    mask |= equal_bytes(_mm256_min_epu8(above, _mm256_set1_epi8(static_cast<char>(high - low))), above) << half;
  }
  return mask;
}

[[FB_AVX2]] inline uint64_t bins_among(Avx2 /*isa*/, const uint8_t* bins, const uint8_t* set, uint64_t /*rows*/) {
  const __m256i both = load_bytes(set);
  const __m256i low_set = _mm256_permute2x128_si256(both, both, 0x00);
  const __m256i high_set = _mm256_permute2x128_si256(both, both, 0x11);
  const __m256i single_bits = _mm256_set1_epi64x(static_cast<int64_t>(0x8040201008040201));
  const __m256i nibble = _mm256_set1_epi8(15);
  uint64_t mask = 0;
  for (int half = 0; half < 64; half += 32) {
    const __m256i bin = load_bytes(bins + half);
    const __m256i index = _mm256_and_si256(_mm256_srli_epi16(bin, 3), nibble);
    const __m256i byte =
        _mm256_blendv_epi8(_mm256_shuffle_epi8(low_set, index), _mm256_shuffle_epi8(high_set, index), bin);
    const __m256i bit = _mm256_shuffle_epi8(single_bits, _mm256_and_si256(bin, nibble));
    mask |= equal_bytes(_mm256_and_si256(byte, bit), bit) << half;
  }
  return mask;
}

/// `set` is padded to whole 32-bit words.
[[FB_AVX2]] inline uint64_t bins_among(Avx2 /*isa*/, const uint16_t* bins, const uint8_t* set, uint64_t rows) {
  constexpr int kRowsWorthGathering = 21;
  if (std::popcount(rows) < kRowsWorthGathering) return bins_among(Portable(), bins, set, rows);
  uint64_t mask = 0;
  for (int i = 0; i < 64; i += 8) {
    const __m256i bin = _mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(bins + i)));
    const __m256i words = _mm256_i32gather_epi32(reinterpret_cast<const int*>(set), _mm256_srli_epi32(bin, 5), 4);
    const __m256i signs = _mm256_sllv_epi32(words, _mm256_andnot_si256(bin, _mm256_set1_epi32(31)));
    mask |= static_cast<uint64_t>(_mm256_movemask_ps(_mm256_castsi256_ps(signs))) << i;
  }
  return mask;
}

/// Each half of the window is shuffled by itself, and a control byte with its top bit set gives zero.
inline auto byte_picker(Avx2 /*isa*/, const std::array<uint8_t, 16>& picks) {
  std::array<uint8_t, 32> control;
  control.fill(0x80);
  for (size_t i = 0; i < picks.size(); ++i) control[(picks[i] & 16U) + i] = picks[i] & 15U;
  return control;
}

[[FB_AVX2]] inline void pick_bytes(Avx2 /*isa*/, const std::array<uint8_t, 32>& picker, const uint8_t* window,
                                   uint8_t* out) {
  const __m256i halves = _mm256_shuffle_epi8(load_bytes(window), load_bytes(picker.data()));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(out),
                   _mm_or_si128(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
}

/// For each byte, the positions of its set bits.
inline constexpr auto kBitPositions = [] {
  std::array<std::array<uint8_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (unsigned rest = byte, n = 0; rest != 0; rest &= rest - 1) table[byte][n++] = std::countr_zero(rest);
  }
  return table;
}();

template <int kLikely>
[[FB_AVX2]] void list_rows(Avx2 /*isa*/, uint64_t mask, uint32_t first, uint32_t* rows) {
  if (kLikely <= 8) return list_rows<kLikely>(Portable(), mask, first, rows);
  __m256i base = _mm256_set1_epi32(static_cast<int>(first));
  for (int i = 0; i < 8; ++i, mask >>= 8) {
    const auto byte = static_cast<uint8_t>(mask);
    const __m128i positions = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(kBitPositions[byte].data()));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(rows), _mm256_add_epi32(_mm256_cvtepu8_epi32(positions), base));
    base = _mm256_add_epi32(base, _mm256_set1_epi32(8));
    rows += std::popcount(byte);
  }
}

}  // namespace foldboost::cpu
