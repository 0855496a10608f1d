#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>

#include "cuda/primitives.hpp"

namespace foldboost::gpu {

template <class Key>
void sort_pairs(Context& context, const Key* keys, Key* sorted, const uint32_t* values, uint32_t* sorted_values,
                size_t count, Bits bits) {
  if (count == 0) return;
  const int end = std::min<int>(bits.end, 8 * sizeof(Key));
  with_scratch(context, [&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted, values, sorted_values, static_cast<int>(count),
                                           bits.begin, end, context.stream());
  });
}

template void sort_pairs(Context&, const uint32_t*, uint32_t*, const uint32_t*, uint32_t*, size_t, Bits);
template void sort_pairs(Context&, const uint64_t*, uint64_t*, const uint32_t*, uint32_t*, size_t, Bits);

void sort_segments(Context& context, const uint64_t* keys, uint64_t* sorted, size_t count, const uint32_t* begins,
                   const uint32_t* ends, size_t segments, Bits bits) {
  if (count == 0 || segments == 0) return;
  with_scratch(context, [&](void* scratch, size_t& bytes) {
    return cub::DeviceSegmentedRadixSort::SortKeys(scratch, bytes, keys, sorted, static_cast<int>(count),
                                                   static_cast<int>(segments), begins, ends, bits.begin, bits.end,
                                                   context.stream());
  });
}

}  // namespace foldboost::gpu
