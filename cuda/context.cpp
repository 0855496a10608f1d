#include "cuda/context.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <limits>

#include "cuda/staging.hpp"

namespace foldboost::gpu {
namespace {

double mebibytes(size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

Limits limits_of(const cudaDeviceProp& properties) {
  return {.multiprocessors = static_cast<unsigned>(properties.multiProcessorCount),
          .threads_per_multiprocessor = static_cast<unsigned>(properties.maxThreadsPerMultiProcessor),
          .shared_per_block = properties.sharedMemPerBlockOptin,
          .shared_per_multiprocessor = properties.sharedMemPerMultiprocessor,
          .l2_bytes = static_cast<size_t>(properties.l2CacheSize),
          .compute_capability = properties.major * 10 + properties.minor,
          .reads_host_memory = properties.pageableMemoryAccessUsesHostPageTables != 0};
}

/// A pool that keeps what is released until it is destroyed, so that most allocations never reach the driver.
Handle<cudaMemPool_t> make_pool(int device) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t created = nullptr;
  check(cudaMemPoolCreate(&created, &properties), "create a memory pool");
  Handle<cudaMemPool_t> pool(created, cudaMemPoolDestroy);
  uint64_t kept = std::numeric_limits<uint64_t>::max();
  check(cudaMemPoolSetAttribute(created, cudaMemPoolAttrReleaseThreshold, &kept), "set up a memory pool");
  return pool;
}

size_t pool_bytes(cudaMemPool_t pool, cudaMemPoolAttr which) {
  uint64_t bytes = 0;
  check(cudaMemPoolGetAttribute(pool, which, &bytes), "measure a memory pool");
  return bytes;
}

}  // namespace

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or CUB would report the same error again from its next call.
  const std::string message = fmt::format("CUDA failed to {}: {}", action, cudaGetErrorString(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfDeviceMemory(message);
  throw CudaError(message);
}

Handle<cudaStream_t> make_stream(unsigned flags) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, flags), "create a stream");
  return {stream, cudaStreamDestroy};
}

Context::Context(int device) : device_(device) {
  check(cudaSetDevice(device), fmt::format("start GPU {}", device));
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "describe the GPU");
  name_ = properties.name;
  limits_ = limits_of(properties);
  pool_ = make_pool(device);
  // This kind of stream follows the legacy default stream, on which the maker of a DLPack array orders its work.
  stream_ = make_stream(cudaStreamDefault);
}

Context::~Context() {
  cudaSetDevice(device_);
  cudaStreamSynchronize(stream_.get());
}

cudaStream_t Context::stream() const {
  check(cudaSetDevice(device_), "select the GPU");
  return recording() ? recording_ : stream_.get();
}

void Context::wait() const { check(cudaStreamSynchronize(stream()), "finish the queued work"); }

std::shared_ptr<void> Context::allocate(size_t bytes) {
  if (bytes == 0) return nullptr;
  check(cudaSetDevice(device_), "select the GPU");
  void* memory = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream_.get());
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw OutOfDeviceMemory(
        fmt::format("too little memory on GPU {} ({}): the job holds {:.1f} MiB and needs {:.1f} MiB more, but {:.1f} "
                    "MiB are free. Use fewer rows, columns or leaves, or the device 'cpu'",
                    device_, name_, mebibytes(pool_bytes(pool_.get(), cudaMemPoolAttrUsedMemCurrent)), mebibytes(bytes),
                    mebibytes(free_bytes())));
  }
  check(status, "allocate device memory");
  std::shared_ptr<void> owner(memory, [self = shared_from_this()](void* released) {
    cudaSetDevice(self->device_);
    cudaFreeAsync(released, self->stream_.get());
  });
  if (recording()) recorded_memory_.push_back(owner);
  return owner;
}

size_t Context::free_bytes() const {
  check(cudaSetDevice(device_), "select the GPU");
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measure free memory");
  return free + pool_bytes(pool_.get(), cudaMemPoolAttrReservedMemCurrent) -
         pool_bytes(pool_.get(), cudaMemPoolAttrUsedMemCurrent);
}

Staging& Context::staging() {
  if (!staging_) staging_ = std::make_unique<Staging>(*this);
  return *staging_;
}

Event::Event(const Context& context) {
  check(cudaSetDevice(context.device()), "select the GPU");
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  event_.reset(event);
}

void Event::record(const Context& context) {
  check(cudaEventRecord(event_.get(), context.stream()), "record an event");
}

void Event::wait() const { check(cudaEventSynchronize(event_.get()), "finish the queued work"); }

}  // namespace foldboost::gpu
