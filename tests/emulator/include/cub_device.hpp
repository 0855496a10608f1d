// Stand-ins for CUB's device-wide algorithms: the standard library's, run in the stream's order.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <concepts>
#include <numeric>
#include <utility>
#include <vector>

// NOLINTBEGIN: the names are CUB's.
namespace foldboost::emulator {

/// CUB's two-step protocol. The scratch memory is overwritten, so that releasing it too early is caught.
template <class Algorithm, class... Pointer>
cudaError_t run_algorithm(void* scratch, size_t& bytes, cudaStream_t stream, Algorithm algorithm,
                          Pointer*... pointers) {
  constexpr size_t kScratchBytes = 256;
  if (scratch == nullptr) {
    bytes = kScratchBytes;
    return cudaSuccess;
  }
  if (bytes < kScratchBytes) return cudaErrorInvalidValue;
  (require_device_pointer(pointers), ...);
  return queue_algorithm(stream, [=] {
    std::memset(scratch, kPoison, kScratchBytes);
    algorithm();
  });
}

template <std::unsigned_integral Key, class Value>
void radix_sort(const Key* keys, Key* sorted, const Value* values, Value* sorted_values, size_t count, int begin_bit,
                int end_bit) {
  constexpr int kBits = 8 * sizeof(Key);
  if (begin_bit < 0 || begin_bit >= end_bit || end_bit > kBits) fault("a sort's bits are out of range");
  if (keys < sorted + count && sorted < keys + count) fault("a sort's input and output overlap");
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
    return foldboost::emulator::run_algorithm(scratch, bytes, stream, sort, keys, sorted, values, sorted_values);
  }

  template <class Key>
  static cudaError_t SortKeys(void* scratch, size_t& bytes, const Key* keys, Key* sorted, int count, int begin_bit,
                              int end_bit, cudaStream_t stream) {
    return SortPairs<Key, uint32_t>(scratch, bytes, keys, sorted, nullptr, nullptr, count, begin_bit, end_bit, stream);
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
        if (ends[i] <= begins[i]) continue;
        if (ends[i] > Offset(count)) foldboost::emulator::fault("a segment ends past the keys");
        foldboost::emulator::radix_sort<Key, uint32_t>(keys + begins[i], sorted + begins[i], nullptr, nullptr,
                                                       ends[i] - begins[i], begin_bit, end_bit);
      }
    };
    return foldboost::emulator::run_algorithm(scratch, bytes, stream, sort, keys, sorted, begins, ends);
  }
};

struct DeviceScan {
  template <std::integral T>
  static cudaError_t InclusiveSum(void* scratch, size_t& bytes, const T* values, T* sums, int count,
                                  cudaStream_t stream) {
    const auto scan = [=] { std::inclusive_scan(values, values + count, sums); };
    return foldboost::emulator::run_algorithm(scratch, bytes, stream, scan, values, sums);
  }

  template <std::integral T>
  static cudaError_t ExclusiveSum(void* scratch, size_t& bytes, const T* values, T* sums, int count,
                                  cudaStream_t stream) {
    const auto scan = [=] {
      T total = 0;
      for (int i = 0; i < count; ++i) total += std::exchange(sums[i] = values[i], total);
    };
    return foldboost::emulator::run_algorithm(scratch, bytes, stream, scan, values, sums);
  }
};

struct DeviceSelect {
  template <class T, class Flag, class Count>
  static cudaError_t Flagged(void* scratch, size_t& bytes, const T* values, const Flag* flags, T* selected,
                             Count* selected_count, int count, cudaStream_t stream) {
    const auto select = [=] {
      Count taken = 0;
      for (int i = 0; i < count; ++i) {
        if (flags[i]) selected[taken++] = values[i];
      }
      *selected_count = taken;
    };
    return foldboost::emulator::run_algorithm(scratch, bytes, stream, select, values, flags, selected, selected_count);
  }
};

}  // namespace cub
// NOLINTEND
