// Launching kernels, and their shared memory.
#pragma once

#include <algorithm>

#include "core/portable.hpp"
#include "cuda/context.hpp"

// FB_SHARED(name, Type) stands for `__shared__ Type name`, as in FB_SHARED(sums, int[32]). The emulator has its own
// forms of these two, which give each block fresh memory.
#ifdef __CUDACC__
#define FB_SHARED(name, ...) __shared__ std::type_identity_t<__VA_ARGS__> name

extern __shared__ __align__(16) unsigned char fb_dynamic_shared[];
#define FB_DYNAMIC_SHARED fb_dynamic_shared
#endif

namespace foldboost::gpu {

inline constexpr unsigned kWarpSize = 32;
inline constexpr unsigned kAllLanes = 0xFFFFFFFF;
inline constexpr unsigned kBlockSize = 256;  // For kernels with no reason to choose another.

struct Grid {
  dim3 blocks;
  dim3 threads;
  size_t shared_bytes = 0;  // For dynamic_shared().
};

/// The block's Grid::shared_bytes, aligned to 16.
template <class T>
__device__ T* dynamic_shared() {
  return reinterpret_cast<T*>(FB_DYNAMIC_SHARED);
}

// A kernel launched with cover() loops: for (size_t i = grid_thread(); i < count; i += grid_threads()).
__device__ inline size_t grid_thread() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline size_t grid_threads() { return size_t{gridDim.x} * blockDim.x; }

/// A thread for each of `count` items, or as many as keep the device full.
inline Grid cover(const Context& context, size_t count, unsigned threads = kBlockSize) {
  const Limits& limits = context.limits();
  const size_t full = size_t{limits.multiprocessors} * ceil_div(limits.threads_per_multiprocessor, threads);
  return {static_cast<unsigned>(std::min(ceil_div<size_t>(count, threads), full)), threads};
}

/// Lets a kernel have all the shared memory that a block can. That costs no occupancy unless a launch asks for it.
template <class... Params>
void allow_all_shared(const Context& context, void (*kernel)(Params...)) {
  check(cudaSetDevice(context.device()), "select the GPU");
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
  const auto bytes = static_cast<int>(context.limits().shared_per_block - attributes.sharedSizeBytes);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes), "allow shared memory");
}

/// How many blocks of a kernel the device runs at once: the size of a grid whose blocks loop over work items.
template <class... Params>
unsigned resident_blocks(const Context& context, void (*kernel)(Params...), unsigned threads, size_t shared_bytes = 0) {
  allow_all_shared(context, kernel);
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, static_cast<int>(threads), shared_bytes),
        "size a grid");
  return context.limits().multiprocessors * static_cast<unsigned>(std::max(blocks, 1));
}

/// Queues a kernel. A grid with no blocks does nothing.
template <class... Params>
void launch(const Context& context, void (*kernel)(Params...), const Grid& grid, std::type_identity_t<Params>... args) {
  if (grid.blocks.x == 0 || grid.blocks.y == 0 || grid.blocks.z == 0) return;
  if (grid.shared_bytes != 0) allow_all_shared(context, kernel);
  cudaLaunchConfig_t config{};
  config.gridDim = grid.blocks;
  config.blockDim = grid.threads;
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = context.stream();
  check(cudaLaunchKernelEx(&config, kernel, args...), "launch a kernel");
}

template <class Body>
__global__ void for_each_kernel(size_t count, Body body) {
  for (size_t i = grid_thread(); i < count; i += grid_threads()) body(i);
}

/// Queues body(i) for each i below count, where body is a `[=] __device__(size_t i)` lambda.
template <class Body>
void for_each(const Context& context, size_t count, const Body& body) {
  launch(context, for_each_kernel<Body>, cover(context, count), count, body);
}

/// CUDA's 64-bit atomics take only unsigned long long, which is neither int64_t nor uint64_t on Linux.
template <class T>
  requires(std::is_integral_v<T> && sizeof(T) == 8)
__device__ T atomic_add(T* sum, std::type_identity_t<T> value) {
  using Word = unsigned long long;
  return static_cast<T>(atomicAdd(reinterpret_cast<Word*>(sum), static_cast<Word>(value)));
}

}  // namespace foldboost::gpu
