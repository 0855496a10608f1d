// Counter-based random numbers. Each is a hash of what it is for, so no draw depends on a thread or on an order.
#pragma once

#include "core/portable.hpp"

namespace foldboost {

enum class Stream : uint8_t { kFolds, kBinSample, kBag, kRounding, kTreeColumns, kNodeColumns, kThreshold, kResample };

/// A new key from a key and a counter, through the SplitMix64 finaliser. One-to-one in the counter.
FB_HD uint64_t derive(uint64_t key, uint64_t counter) {
  uint64_t x = key + (counter + 1) * 0x9E3779B97F4A7C15;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

FB_HD uint64_t stream_key(uint64_t seed, Stream stream, uint64_t counter) {
  return derive(derive(derive(0, seed), static_cast<uint64_t>(stream)), counter);
}

/// 32 random bits for one row or column, in 32-bit arithmetic. One-to-one in the index, so draws never tie.
FB_HD uint32_t draw(uint64_t key, uint32_t index) {
  uint32_t x = index * 0x9E3779B1U + static_cast<uint32_t>(key);
  x = (x ^ x >> 16) * 0x21F0AAADU;
  x = (x ^ x >> 15 ^ static_cast<uint32_t>(key >> 32)) * 0x735A2D97U;
  return x ^ x >> 15;
}

/// Scales 32 random bits to a number below `count`.
FB_HD uint32_t draw_below(uint32_t bits, uint32_t count) {
  return static_cast<uint32_t>(static_cast<uint64_t>(bits) * count >> 32);
}

}  // namespace foldboost
