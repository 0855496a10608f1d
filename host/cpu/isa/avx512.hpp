#pragma once

#include <numeric>

#include "cpu/isa/avx2.hpp"

namespace foldboost::cpu {

[[FB_AVX512]] inline void mark_rows(Avx512 /*isa*/, uint64_t mask, uint8_t mark, uint8_t* marks) {
  _mm512_mask_storeu_epi8(marks, mask, _mm512_set1_epi8(static_cast<char>(mark)));
}

[[FB_AVX512]] inline uint64_t bins_between(Avx512 /*isa*/, const uint8_t* bins, uint32_t low, uint32_t high) {
  return _mm512_cmple_epu8_mask(_mm512_sub_epi8(_mm512_loadu_si512(bins), _mm512_set1_epi8(static_cast<char>(low))),
                                _mm512_set1_epi8(static_cast<char>(high - low)));
}

/// Appends those of eight words that hold a row, and writes over the places of all eight.
[[FB_AVX512]] inline void append_words(__m512i masks, __m256i words, RowWord*& list) {
  const __mmask8 filled = _mm512_test_epi64_mask(masks, masks);
  const __m512i first = _mm512_maskz_compress_epi64(filled, masks);
  const __m512i second = _mm512_castsi256_si512(_mm256_maskz_compress_epi32(filled, words));
  const __m512i front = _mm512_setr_epi32(0, 1, 16, 2, 3, 17, 4, 5, 18, 6, 7, 19, 8, 9, 20, 10);
  const __m512i back = _mm512_setr_epi32(11, 21, 12, 13, 22, 14, 15, 23, 0, 0, 0, 0, 0, 0, 0, 0);
  _mm512_storeu_si512(list, _mm512_permutex2var_epi32(first, front, second));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(list) + 2,
                      _mm512_castsi512_si256(_mm512_permutex2var_epi32(first, back, second)));
  list += std::popcount(filled);
}

[[FB_AVX512]] inline void part_words(Avx512 /*isa*/, const RowWord* words, const uint64_t* going, size_t count,
                                     RowWord*& stayed, RowWord*& moved) {
  const __m512i of_masks = _mm512_setr_epi32(0, 1, 3, 4, 6, 7, 9, 10, 12, 13, 15, 16, 18, 19, 21, 22);
  const __m512i of_words = _mm512_setr_epi32(2, 5, 8, 11, 14, 17, 20, 23, 0, 0, 0, 0, 0, 0, 0, 0);
  for (; count >= 8; count -= 8, words += 8, going += 8) {
    const __m512i front = _mm512_loadu_si512(words);
    const __m512i back = _mm512_castsi256_si512(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(words) + 2));
    const __m256i numbers = _mm512_castsi512_si256(_mm512_permutex2var_epi32(front, of_words, back));
    const __m512i gone = _mm512_loadu_si512(going);
    append_words(_mm512_xor_si512(_mm512_permutex2var_epi32(front, of_masks, back), gone), numbers, stayed);
    append_words(gone, numbers, moved);
  }
  part_words(Portable(), words, going, count, stayed, moved);
}

inline constexpr auto kRowsOfWord = [] {
  std::array<uint8_t, 64> rows{};
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}();

template <int kLikely>
[[FB_AVX512]] void list_rows(Avx512 /*isa*/, uint64_t mask, uint32_t first, uint32_t* rows) {
  __m512i positions = _mm512_maskz_compress_epi8(mask, _mm512_loadu_si512(kRowsOfWord.data()));
  const __m512i base = _mm512_set1_epi32(static_cast<int>(first));
  int listed = 0;
  do {
    _mm512_storeu_si512(rows + listed, _mm512_add_epi32(_mm512_cvtepu8_epi32(_mm512_castsi512_si128(positions)), base));
    positions = _mm512_alignr_epi32(positions, positions, 4);
    listed += 16;
  } while (listed < kLikely || listed < std::popcount(mask));
}

}  // namespace foldboost::cpu
