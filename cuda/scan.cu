#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "cuda/buffer.hpp"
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

void select_flagged(Context& context, const uint32_t* values, const uint8_t* flags, size_t count, uint32_t* selected,
                    uint32_t* selected_count) {
  if (count == 0) return fill_bytes(context, selected_count, 1);
  with_scratch(context, [&](void* scratch, size_t& bytes) {
    return cub::DeviceSelect::Flagged(scratch, bytes, values, flags, selected, selected_count, static_cast<int>(count),
                                      context.stream());
  });
}

}  // namespace foldboost::gpu
