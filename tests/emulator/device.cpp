// The emulated device's properties, its errors, and the checks on a launch.
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string_view>
#include <utility>

#include "tests/emulator/internal.hpp"

namespace foldboost::emulator {
namespace {

constexpr unsigned kMostBlocksAcross = 0x7FFFFFFF;
constexpr unsigned kMostBlocksDown = 65535;
constexpr unsigned kMostThreadsDeep = 64;

thread_local cudaError_t last_error = cudaSuccess;
std::map<const void*, size_t> allowed_shared;

bool is_valid(dim3 blocks, dim3 threads) {
  const uint64_t size = uint64_t{threads.x} * threads.y * threads.z;
  return size != 0 && size <= kMostThreads && threads.z <= kMostThreadsDeep &&
         std::min({blocks.x, blocks.y, blocks.z}) != 0 && blocks.x <= kMostBlocksAcross &&
         std::max(blocks.y, blocks.z) <= kMostBlocksDown;
}

}  // namespace

Controls* controls() {
  static Controls state;
  return &state;
}

std::unique_lock<std::recursive_mutex> lock_runtime() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

cudaError_t fail(cudaError_t error) { return last_error = error; }

void fault(const char* message) {
  std::cerr << "emulator: " << message << " (last in block " << blockIdx.x << ", thread " << threadIdx.x << ")\n";
  std::abort();
}

cudaError_t allow_shared(const void* kernel, size_t bytes) {
  const auto lock = lock_runtime();
  if (bytes > controls()->shared_per_block) return fail(cudaErrorInvalidValue);
  allowed_shared[kernel] = bytes;
  return cudaSuccess;
}

int resident_blocks(int threads, size_t shared_bytes) {
  return static_cast<int>(
      std::min<size_t>(kMostThreads / threads, controls()->shared_per_block / std::max<size_t>(shared_bytes, 1)));
}

cudaError_t queue_kernel(const cudaLaunchConfig_t& config, const void* kernel, Work thread) {
  const auto lock = lock_runtime();
  if (!is_valid(config.gridDim, config.blockDim)) return fail(cudaErrorInvalidConfiguration);
  const auto allowed = allowed_shared.find(kernel);
  const size_t limit = allowed == allowed_shared.end() ? kDefaultSharedBytes : allowed->second;
  if (config.dynamicSmemBytes > limit) return fail(cudaErrorInvalidValue);
  return queue_algorithm(config.stream,
                         [config, limit, thread = std::move(thread)] { run_grid(config, limit, thread); });
}

cudaError_t queue_algorithm(cudaStream_t stream, Work algorithm) {
  const auto lock = lock_runtime();
  if (!is_capturing(stream)) ++controls()->host_calls;
  return enqueue(stream, [algorithm = std::move(algorithm)] {
    ++controls()->launches;
    algorithm();
  });
}

}  // namespace foldboost::emulator

namespace emulator = foldboost::emulator;

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : emulator::fail(cudaErrorInvalidDevice); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  const emulator::Controls& controls = *emulator::controls();
  *properties = {.name = "Emulator",
                 .totalGlobalMem = controls.memory_bytes,
                 .sharedMemPerBlockOptin = controls.shared_per_block,
                 .sharedMemPerMultiprocessor = controls.shared_per_block,
                 .major = 7,
                 .minor = 5,
                 .multiProcessorCount = controls.multiprocessors,
                 .maxThreadsPerMultiProcessor = emulator::kMostThreads,
                 .l2CacheSize = 4 << 20,
                 .memoryPoolsSupported = 1,
                 .pageableMemoryAccessUsesHostPageTables = controls.reads_host_memory ? 1 : 0};
  return cudaSetDevice(device);
}

cudaError_t cudaGetLastError() { return std::exchange(emulator::last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "no error";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorInvalidDevice:
      return "invalid device ordinal";
    case cudaErrorStreamCaptureUnsupported:
      return "operation not permitted when stream is capturing";
    default:
      return "invalid argument";
  }
}
