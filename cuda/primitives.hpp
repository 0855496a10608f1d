// CUB's device-wide algorithms, compiled once each because they are slow to compile. All take device pointers, queue
// their work without waiting, and can be recorded in a Graph. Counts stay below 2^31.
#pragma once

#include <cstdint>

#include "cuda/context.hpp"

namespace foldboost::gpu {

/// The bits of the keys that a sort compares, from `begin` up to but not including `end`. Fewer bits are faster.
struct Bits {
  int begin = 0;
  int end = 64;
};

// The sorts are stable and rising. No two of their arrays may overlap, and they leave their input as it is.

/// Key is uint32_t or uint64_t.
template <class Key>
void sort_pairs(Context& context, const Key* keys, Key* sorted, const uint32_t* values, uint32_t* sorted_values,
                size_t count, Bits bits = {});

/// Sorts keys[begins[i]..ends[i]) for each i below `segments`, all within `count` keys. One block sorts a segment.
void sort_segments(Context& context, const uint64_t* keys, uint64_t* sorted, size_t count, const uint32_t* begins,
                   const uint32_t* ends, size_t segments, Bits bits = {});

// For the sums, T is uint32_t or uint64_t, and `sums` may be `values`. They wrap, so signed sums can use them too.

template <class T>
void exclusive_sum(Context& context, const T* values, T* sums, size_t count);

template <class T>
void inclusive_sum(Context& context, const T* values, T* sums, size_t count);

/// Calls algorithm(void* scratch, size_t& bytes) as CUB expects: once to learn the size, and again with the memory.
template <class Algorithm>
void with_scratch(Context& context, const Algorithm& algorithm) {
  size_t bytes = 0;
  check(algorithm(nullptr, bytes), "plan a sort or scan");
  const auto scratch = context.allocate(bytes + 1);  // Never null, which would only ask for the size again.
  check(algorithm(scratch.get(), bytes), "sort or scan");
}

}  // namespace foldboost::gpu
