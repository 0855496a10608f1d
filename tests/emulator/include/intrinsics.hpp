// CUDA's keywords, built-in variables and device functions, for g++.
#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>

#include "meeting.hpp"

// NOLINTBEGIN: the names and types are CUDA's.
#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) alignas(bytes)
#define __CUDA_ARCH_LIST__ 750
#define __shared__ static_assert(false, "use FB_SHARED or dynamic_shared()");

#define FB_DYNAMIC_SHARED ::foldboost::emulator::dynamic_shared()
#define FB_SHARED(name, ...)                                     \
  static char name##_site;                                       \
  auto& name = *static_cast<std::type_identity_t<__VA_ARGS__>*>( \
      ::foldboost::emulator::static_shared(&name##_site, sizeof(__VA_ARGS__), alignof(__VA_ARGS__)))

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

#define FB_VECTORS(name, T)                                  \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };         \
  struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };   \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
FB_VECTORS(int, int)
FB_VECTORS(uint, unsigned)
FB_VECTORS(float, float)
#undef FB_VECTORS

namespace foldboost::emulator {

template <class T, class... Options>
concept OneOf = (std::same_as<T, Options> || ...);

template <class T>
concept Word = std::is_arithmetic_v<T> && sizeof(T) <= 8;

template <Word T>
T shuffle(unsigned mask, T value, unsigned source) {
  struct Slot {
    T sent, received;
    unsigned source;
  };
  return in_warp(mask, Slot{value, {}, source},
                 [](auto slots, unsigned lanes) {
                   for_lanes(lanes, [&](unsigned i) {
                     const unsigned from = slots[i].source;
                     (lanes >> from & 1) != 0 ? void(slots[i].received = slots[from].sent) : poison(slots[i].received);
                   });
                 })
      .received;
}

/// Gives every lane the combination of all their values.
template <class T, class Combine>
T fold_lanes(unsigned mask, T value, Combine) {
  return in_warp(mask, value, [](auto slots, unsigned lanes) {
    T total = slots[std::countr_zero(lanes)];
    for_lanes(lanes & (lanes - 1), [&](unsigned i) { total = Combine{}(total, slots[i]); });
    for_lanes(lanes, [&](unsigned i) { slots[i] = total; });
  });
}

/// Replaces a value by change(value), and returns the old one. Threads take turns, so only TSan needs real atomics.
template <class T, class Change>
T update(T* address, const Change& change) {
#ifdef __SANITIZE_THREAD__
  if (has_fenced())
    return __atomic_exchange_n(address, change(__atomic_load_n(address, __ATOMIC_RELAXED)), __ATOMIC_ACQ_REL);
  return __atomic_exchange_n(address, change(__atomic_load_n(address, __ATOMIC_RELAXED)), __ATOMIC_RELAXED);
#else
  const T old = *address;
  *address = change(old);
  return old;
#endif
}

template <class T>
T wrapping_sum(T a, T b) {
  return static_cast<T>(static_cast<std::make_unsigned_t<T>>(a) + static_cast<std::make_unsigned_t<T>>(b));
}

}  // namespace foldboost::emulator

// Barriers

inline void __syncthreads(unsigned line = __builtin_LINE()) { foldboost::emulator::meet_block(nullptr, nullptr, line); }
inline void __syncwarp(unsigned mask = ~0U) { foldboost::emulator::meet_warp(mask, nullptr, nullptr); }
inline void __threadfence() { foldboost::emulator::fence(); }

inline int __syncthreads_count(int predicate, unsigned line = __builtin_LINE()) {
  const auto count = [](auto slots, unsigned threads) {
    int total = 0;
    for (unsigned i = 0; i < threads; ++i) total += slots.has(i) ? slots[i] : 0;
    for (unsigned i = 0; i < threads; ++i) {
      if (slots.has(i)) slots[i] = total;
    }
  };
  return foldboost::emulator::in_block(predicate != 0 ? 1 : 0, count, line);
}

inline int __syncthreads_or(int predicate, unsigned line = __builtin_LINE()) {
  return __syncthreads_count(predicate, line) != 0;
}
inline int __syncthreads_and(int predicate, unsigned line = __builtin_LINE()) {
  return !__syncthreads_or(!predicate, line);
}

// Warps

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return foldboost::emulator::shuffle(mask, value, (foldboost::emulator::lane() & -width) | (source & (width - 1)));
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const unsigned lane = foldboost::emulator::lane();
  return foldboost::emulator::shuffle(mask, value, lane % width >= delta ? lane - delta : lane);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const unsigned lane = foldboost::emulator::lane();
  return foldboost::emulator::shuffle(mask, value, lane % width + delta < unsigned(width) ? lane + delta : lane);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = 32) {
  const unsigned lane = foldboost::emulator::lane();
  return foldboost::emulator::shuffle(mask, value, (lane ^ flipped) / width <= lane / width ? lane ^ flipped : lane);
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return foldboost::emulator::fold_lanes(mask, unsigned{predicate != 0} << foldboost::emulator::lane(), std::bit_or{});
}

inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }

template <foldboost::emulator::Word T>
unsigned __match_any_sync(unsigned mask, T value) {
  using foldboost::emulator::for_lanes;
  struct Slot {
    T value;
    unsigned same;
  };
  return foldboost::emulator::in_warp(
             mask, Slot{value, 0},
             [](auto slots, unsigned lanes) {
               for_lanes(lanes, [&](unsigned i) {
                 for_lanes(lanes, [&](unsigned j) {
                   slots[i].same |= unsigned{std::memcmp(&slots[i].value, &slots[j].value, sizeof(T)) == 0} << j;
                 });
               });
             })
      .same;
}

#define FB_REDUCE(name, result)                                                           \
  template <foldboost::emulator::OneOf<int, unsigned> T>                                  \
  T __reduce_##name##_sync(unsigned mask, T value) {                                      \
    return foldboost::emulator::fold_lanes(mask, value, [](T a, T b) { return result; }); \
  }
FB_REDUCE(add, foldboost::emulator::wrapping_sum(a, b))
FB_REDUCE(min, a < b ? a : b)
FB_REDUCE(max, a > b ? a : b)
FB_REDUCE(or, a | b)
#undef FB_REDUCE

// Atomics, for CUDA's integer types only. There are none for floats, whose sums would depend on the order.

#define FB_ATOMIC(name, result, ...)                                                                      \
  template <foldboost::emulator::OneOf<int, unsigned __VA_OPT__(, ) __VA_ARGS__> T>                       \
  T name(T* address, std::type_identity_t<T> value) {                                                     \
    return foldboost::emulator::update(address, [value]([[maybe_unused]] T old) -> T { return result; }); \
  }
FB_ATOMIC(atomicAdd, foldboost::emulator::wrapping_sum(old, value), unsigned long long)
FB_ATOMIC(atomicSub, unsigned(old) - unsigned(value))
FB_ATOMIC(atomicMin, old < value ? old : value, unsigned long long, long long)
FB_ATOMIC(atomicMax, old > value ? old : value, unsigned long long, long long)
FB_ATOMIC(atomicOr, old | value, unsigned long long)
FB_ATOMIC(atomicAnd, (old & value), unsigned long long)
FB_ATOMIC(atomicExch, value, unsigned long long)
#undef FB_ATOMIC

template <foldboost::emulator::OneOf<int, unsigned, unsigned long long> T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return foldboost::emulator::update(address, [=](T old) { return old == expected ? value : old; });
}

// Bits and loads

inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __popcll(unsigned long long bits) { return std::popcount(bits); }
inline int __clz(int bits) { return std::countl_zero(unsigned(bits)); }
inline int __clzll(long long bits) { return std::countl_zero(uint64_t(bits)); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i) result |= (bytes >> 8 * (selectors >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

template <class T>
T __ldg(const T* address) {
  return *address;
}

template <class T>
T __ldcg(const T* address) {
  return *address;
}
// NOLINTEND
