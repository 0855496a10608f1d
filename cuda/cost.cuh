#pragma once

#include "cuda/launch.cuh"
#include "cuda/profile.hpp"

namespace foldboost::gpu {

/// Counts the least that a block must move and add, unless `cost` is null. All its threads may call this.
__device__ inline void note_cost(Cost* cost, uint64_t bytes, uint64_t atomics = 0) {
  if (cost == nullptr || threadIdx.x != 0) return;
  atomic_add(&cost->bytes, bytes);
  atomic_add(&cost->atomics, atomics);
}

}  // namespace foldboost::gpu
