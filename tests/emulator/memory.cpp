// Device memory is one mapping that host code cannot touch. Addresses are not reused while any allocation lives, and
// allocations have gaps between them, so that ASan sees overruns and use after release.
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>
#include <string_view>
#include <vector>

#include "tests/emulator/internal.hpp"
#include "tests/emulator/sanitizers.hpp"

struct CUmemPoolHandle_st {};

namespace foldboost::emulator {
namespace {

constexpr size_t kArenaBytes = size_t{64} << 30;
constexpr size_t kPageBytes = 4096;
constexpr size_t kAlignment = 256;
constexpr size_t kGapBytes = 1024;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

struct Allocations {
  std::map<const char*, size_t> sizes;

  bool hold(const void* memory, size_t bytes) const {
    const auto* first = static_cast<const char*>(memory);
    auto after = sizes.upper_bound(first);
    if (after == sizes.begin()) return false;
    --after;
    return first + bytes <= after->first + after->second;
  }
};

char* arena = nullptr;
size_t top = 0;
size_t used_bytes = 0;
size_t unreleased = 0;  // Allocations whose release has not run yet, though it may be queued.
Allocations device;
Allocations pinned;
struct sigaction outer_handler;

bool in_arena(const void* memory) { return arena != nullptr && memory >= arena && memory <= arena + kArenaBytes; }

void on_segmentation_fault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  constexpr std::string_view kMessage = "emulator: host code touched device memory\n";
  if (in_arena(info->si_addr)) [[maybe_unused]]
    const auto written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  sigaction(SIGSEGV, &outer_handler, nullptr);  // The access is tried again, and gets the usual report.
}

void map_arena() {
  void* memory = mmap(nullptr, kArenaBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) fault("no address space for device memory");
  arena = static_cast<char*>(memory);
  struct sigaction action{};
  action.sa_sigaction = on_segmentation_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &outer_handler);
}

void prepare(char* memory, size_t bytes) {
  if (under_asan()) {
    __asan_poison_memory_region(memory - kGapBytes, round_up(bytes, kAlignment) + 2 * kGapBytes);
    __asan_unpoison_memory_region(memory, bytes);
  }
  std::memset(memory, kPoison, bytes);
}

/// Spoils the contents, and gives whole pages back to the system.
void discard(char* memory, size_t bytes) {
  const size_t head = std::min(bytes, round_up(memory - arena, kPageBytes) - (memory - arena));
  const size_t pages = (bytes - head) / kPageBytes * kPageBytes;
  std::memset(memory, kPoison, head);
  if (pages != 0) madvise(memory + head, pages, MADV_DONTNEED);
  std::memset(memory + head + pages, kPoison, bytes - head - pages);
  if (under_asan()) __asan_poison_memory_region(memory, round_up(bytes, kAlignment));
  --unreleased;
}

bool is_ordinary(const void* memory, size_t bytes) { return !in_arena(memory) && !pinned.hold(memory, bytes); }

bool overruns(const void* memory, size_t bytes) {
  return in_arena(memory) ? !device.hold(memory, bytes) : pinned.hold(memory, 1) && !pinned.hold(memory, bytes);
}

cudaError_t queue_transfer(cudaStream_t stream, Work work) {
  if (!is_capturing(stream)) ++controls()->host_calls;
  return enqueue(stream, std::move(work));
}

}  // namespace

void open_device_memory(bool open) {
  if (top != 0) mprotect(arena, round_up(top + kGapBytes, kPageBytes), open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

void require_device_pointer(const void* pointer) {
  const auto lock = lock_runtime();
  if (pointer != nullptr && is_ordinary(pointer, 0)) fault("a kernel was given a host pointer");
}

}  // namespace foldboost::emulator

using namespace foldboost::emulator;  // NOLINT: these functions are the emulator's, under CUDA's names.

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* /*properties*/) {
  static CUmemPoolHandle_st only_pool;
  *pool = &only_pool;
  return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t /*pool*/) { return cudaSuccess; }

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*attribute*/, void* /*value*/) {
  return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*attribute*/, void* value) {
  const auto lock = lock_runtime();
  *static_cast<uint64_t*>(value) = used_bytes;  // It reserves no more than it uses.
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const auto lock = lock_runtime();
  *total = controls()->memory_bytes;
  *free = *total - std::min(*total, used_bytes);
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t /*pool*/, cudaStream_t stream) {
  const auto lock = lock_runtime();
  if (is_capturing(stream)) return break_capture(stream);
  if (bytes > controls()->memory_bytes || used_bytes + bytes > controls()->memory_bytes)
    return fail(cudaErrorMemoryAllocation);
  if (arena == nullptr) map_arena();
  if (unreleased++ == 0) top = 0;
  char* first = arena + top + kGapBytes;
  top += kGapBytes + round_up(bytes, kAlignment);
  if (top + kGapBytes > kArenaBytes) fault("device addresses ran out");
  used_bytes += bytes;
  device.sizes[first] = bytes;
  *memory = first;
  return enqueue(stream, [first, bytes] { prepare(first, bytes); });
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  const auto lock = lock_runtime();
  auto* first = static_cast<char*>(memory);
  const auto entry = device.sizes.extract(first);
  if (entry.empty() || is_capturing(stream)) fault("device memory was released twice, or into a graph");
  used_bytes -= entry.mapped();
  return enqueue(stream, [first, bytes = entry.mapped()] { discard(first, bytes); });
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  const auto lock = lock_runtime();
  *memory = std::memset(operator new(bytes), kPoison, bytes);
  pinned.sizes[static_cast<char*>(*memory)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  const auto lock = lock_runtime();
  finish_all_streams();
  pinned.sizes.erase(static_cast<char*>(memory));
  operator delete(memory);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  const auto lock = lock_runtime();
  if (overruns(to, bytes) || overruns(from, bytes)) return fail(cudaErrorInvalidValue);
  if (is_capturing(stream) && (is_ordinary(to, bytes) || is_ordinary(from, bytes))) return break_capture(stream);
  if (is_ordinary(from, bytes) && !controls()->reads_host_memory) {
    const auto* first = static_cast<const char*>(from);
    queue_transfer(stream,
                   [to, staged = std::vector(first, first + bytes)] { std::memcpy(to, staged.data(), staged.size()); });
  } else {
    queue_transfer(stream, [=] { std::memcpy(to, from, bytes); });
  }
  return is_ordinary(to, bytes) ? cudaStreamSynchronize(stream) : cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream) {
  const auto lock = lock_runtime();
  if (!device.hold(to, bytes)) return fail(cudaErrorInvalidValue);
  return queue_transfer(stream, [=] { std::memset(to, byte, bytes); });
}
