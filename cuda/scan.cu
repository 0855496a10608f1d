#include <cub/device/device_scan.cuh>

#include "cuda/primitives.hpp"

namespace foldboost::gpu {

template <class T>
void exclusive_sum(Context& context, const T* values, T* sums, size_t count) {
  if (count == 0) return;
  with_scratch(context, [&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, values, sums, static_cast<int>(count), context.stream());
  });
}

template <class T>
void inclusive_sum(Context& context, const T* values, T* sums, size_t count) {
  if (count == 0) return;
  with_scratch(context, [&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, values, sums, static_cast<int>(count), context.stream());
  });
}

template void exclusive_sum(Context&, const uint32_t*, uint32_t*, size_t);
template void exclusive_sum(Context&, const uint64_t*, uint64_t*, size_t);
template void inclusive_sum(Context&, const uint32_t*, uint32_t*, size_t);
template void inclusive_sum(Context&, const uint64_t*, uint64_t*, size_t);

}  // namespace foldboost::gpu
