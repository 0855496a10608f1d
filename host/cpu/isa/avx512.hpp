#pragma once

#include "cpu/isa/avx2.hpp"

namespace foldboost::cpu {

[[FB_AVX512]] inline void mark_rows(Avx512 /*isa*/, uint64_t mask, uint8_t mark, uint8_t* marks) {
  _mm512_mask_storeu_epi8(marks, mask, _mm512_set1_epi8(static_cast<char>(mark)));
}

[[FB_AVX512]] inline uint64_t bins_between(Avx512 /*isa*/, const uint8_t* bins, uint32_t low, uint32_t high) {
  return _mm512_cmple_epu8_mask(_mm512_sub_epi8(_mm512_loadu_si512(bins), _mm512_set1_epi8(static_cast<char>(low))),
                                _mm512_set1_epi8(static_cast<char>(high - low)));
}

}  // namespace foldboost::cpu
