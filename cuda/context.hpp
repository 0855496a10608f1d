// One back end's hold on a GPU: a stream, a memory pool and the device's limits. All work goes to that stream, in
// order, and the host waits only where a function says so.
#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "cuda/error.hpp"

namespace foldboost::gpu {

struct Limits {
  unsigned multiprocessors = 0;
  unsigned threads_per_multiprocessor = 0;
  size_t shared_per_block = 0;  // With the opt-in, which launch() makes: 64 KiB on sm_75, 227 KiB on sm_90.
  size_t shared_per_multiprocessor = 0;
  size_t l2_bytes = 0;
  int compute_capability = 0;      // 90 for sm_90.
  bool reads_host_memory = false;  // Ordinary memory, where it lies, as on Grace Hopper.
};

/// Owns a stream, an event or any other handle that a runtime function destroys.
template <class Pointer>
using Handle = std::unique_ptr<std::remove_pointer_t<Pointer>, cudaError_t (*)(Pointer)>;

Handle<cudaStream_t> make_stream(unsigned flags);

class Staging;

/// Make it with std::make_shared: its memory keeps it alive, and may outlive the back end.
class Context : public std::enable_shared_from_this<Context> {
 public:
  explicit Context(int device);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  int device() const { return device_; }
  const std::string& name() const { return name_; }
  const Limits& limits() const { return limits_; }

  /// Makes this GPU the thread's current one, and gives the stream to queue on: while a Graph records, the graph's.
  cudaStream_t stream() const;

  /// Waits for everything queued so far.
  void wait() const;

  /// Uninitialised memory, aligned to 256 bytes, or OutOfDeviceMemory. Taking and releasing it are ordered in the
  /// stream and do not wait, so it may be dropped as soon as its last use is queued.
  std::shared_ptr<void> allocate(size_t bytes);

  /// What allocate() could still give.
  size_t free_bytes() const;

  bool recording() const { return recording_ != nullptr; }

  /// Pinned memory through which columns are uploaded.
  Staging& staging();

 private:
  friend class Graph;

  int device_;
  std::string name_;
  Limits limits_;
  Handle<cudaMemPool_t> pool_{nullptr, cudaMemPoolDestroy};
  Handle<cudaStream_t> stream_{nullptr, cudaStreamDestroy};
  std::unique_ptr<Staging> staging_;
  cudaStream_t recording_ = nullptr;
  std::vector<std::shared_ptr<void>> recorded_memory_;
};

/// A point in a context's stream.
class Event {
 public:
  explicit Event(const Context& context);

  void record(const Context& context);

  /// Waits for the work queued before the latest record(), if there was one.
  void wait() const;

 private:
  Handle<cudaEvent_t> event_{nullptr, cudaEventDestroy};
};

}  // namespace foldboost::gpu
