// Stand-ins for CUB's device-wide algorithms: the standard library's, run in the stream's order.
#pragma once

#include <cuda_runtime.h>
#include <cstdint>

#include <algorithm>
#include <concepts>
#include <numeric>
#include <utility>
#include <vector>

// NOLINTBEGIN: the names are CUB's.
namespace foldboost::emulator {

/// An array that an algorithm is given.
struct Extent {
  template <class T>
  Extent(const T* array, size_t count) : begin(reinterpret_cast<uintptr_t>(array)), end(begin + count * sizeof(T)) {
    require_device_pointer(array);
  }

  uintptr_t begin;
  uintptr_t end;
};

inline void require_apart(std::initializer_list<Extent> arrays) {
  for (const Extent* a = arrays.begin(); a != arrays.end(); ++a) {
    for (const Extent* b = arrays.begin(); b != a; ++b) {
      if (a->begin < b->end && b->begin < a->end) fault("the arrays of a sort or scan overlap");
    }
  }
}

/// CUB's two-step protocol. Its sorts keep a `copy` of their arrays in the scratch memory, so that counts against the
/// device's. The scratch memory is overwritten, so that releasing it too early is caught.
template <class Algorithm>
cudaError_t run_algorithm(void* scratch, size_t& bytes, size_t copy, cudaStream_t stream, Algorithm algorithm) {
  const size_t needed = copy + 256;
  if (scratch == nullptr) {
    bytes = needed;
    return cudaSuccess;
  }
  if (bytes < needed) return cudaErrorInvalidValue;
  require_device_pointer(scratch);
  return queue_algorithm(stream, [=] {
    std::memset(scratch, kPoison, needed);
    algorithm();
  });
}

/// A scan may be in place, but may not overlap its input in any other way.
template <class T, class Algorithm>
cudaError_t run_scan(void* scratch, size_t& bytes, const T* values, T* sums, int count, cudaStream_t stream,
                     Algorithm algorithm) {
  require_apart({Extent(values, count), Extent(sums, sums == values ? 0 : count)});
  return run_algorithm(scratch, bytes, 0, stream, algorithm);
}

template <std::unsigned_integral Key, class Value>
void radix_sort(const Key* keys, Key* sorted, const Value* values, Value* sorted_values, size_t count, int begin_bit,
                int end_bit) {
  constexpr int kBits = 8 * sizeof(Key);
  if (begin_bit < 0 || begin_bit >= end_bit || end_bit > kBits) fault("a sort's bits are out of range");
  std::vector<std::pair<Key, size_t>> order(count);
  for (size_t i = 0; i < count; ++i) order[i] = {keys[i] << (kBits - end_bit) >> (kBits - end_bit + begin_bit), i};
  std::sort(order.begin(), order.end());
  for (size_t i = 0; i < count; ++i) {
    sorted[i] = keys[order[i].second];
    if (values != nullptr) sorted_values[i] = values[order[i].second];
  }
}

}  // namespace foldboost::emulator

namespace cub {

struct DeviceRadixSort {
  template <class Key, class Value>
  static cudaError_t SortPairs(void* scratch, size_t& bytes, const Key* keys, Key* sorted, const Value* values,
                               Value* sorted_values, int count, int begin_bit, int end_bit, cudaStream_t stream) {
    const auto sort = [=] {
      foldboost::emulator::radix_sort(keys, sorted, values, sorted_values, count, begin_bit, end_bit);
    };
    const size_t size = count;
    foldboost::emulator::require_apart({{keys, size}, {sorted, size}, {values, size}, {sorted_values, size}});
    return foldboost::emulator::run_algorithm(scratch, bytes, size * (sizeof(Key) + sizeof(Value)), stream, sort);
  }
};

struct DeviceSegmentedRadixSort {
  template <class Key, class Offset>
  static cudaError_t SortKeys(void* scratch, size_t& bytes, const Key* keys, Key* sorted, int count, int segments,
                              const Offset* begins, const Offset* ends, int begin_bit, int end_bit,
                              cudaStream_t stream) {
    const auto sort = [=] {
      std::memset(sorted, foldboost::emulator::kPoison, count * sizeof(Key));
      for (int i = 0; i < segments; ++i) {
        // CUB subtracts in the offsets' own type, so unsigned ones that fall give a huge segment, not an empty one.
        if (ends[i] < begins[i]) foldboost::emulator::fault("a segment ends before it begins");
        if (ends[i] > Offset(count)) foldboost::emulator::fault("a segment ends past the keys");
        foldboost::emulator::radix_sort<Key, uint32_t>(keys + begins[i], sorted + begins[i], nullptr, nullptr,
                                                       ends[i] - begins[i], begin_bit, end_bit);
      }
    };
    const size_t size = count;
    for (const Offset* offsets : {begins, ends}) {
      foldboost::emulator::require_apart({{keys, size}, {sorted, size}, {offsets, size_t(segments)}});
    }
    return foldboost::emulator::run_algorithm(scratch, bytes, size * sizeof(Key), stream, sort);
  }
};

struct DeviceScan {
  template <std::integral T>
  static cudaError_t InclusiveSum(void* scratch, size_t& bytes, const T* values, T* sums, int count,
                                  cudaStream_t stream) {
    const auto scan = [=] { std::inclusive_scan(values, values + count, sums); };
    return foldboost::emulator::run_scan(scratch, bytes, values, sums, count, stream, scan);
  }

  template <std::integral T>
  static cudaError_t ExclusiveSum(void* scratch, size_t& bytes, const T* values, T* sums, int count,
                                  cudaStream_t stream) {
    const auto scan = [=] {
      T total = 0;
      for (int i = 0; i < count; ++i) total += std::exchange(sums[i] = values[i], total);
    };
    return foldboost::emulator::run_scan(scratch, bytes, values, sums, count, stream, scan);
  }
};

}  // namespace cub
// NOLINTEND
