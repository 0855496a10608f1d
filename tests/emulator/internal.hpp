// What the emulator's parts need from each other.
#pragma once

#include <cuda_runtime.h>

#include <functional>
#include <mutex>

#include "tests/emulator/controls.hpp"

namespace foldboost::emulator {

inline constexpr unsigned kMostThreads = 1024;
inline constexpr size_t kDefaultSharedBytes = size_t{48} << 10;

using Work = std::function<void()>;

/// One host thread at a time is inside the runtime.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_runtime();

/// Notes the error for cudaGetLastError(), and returns it.
cudaError_t fail(cudaError_t error);

/// Runs every thread of a launch, whose blocks may each take `shared_limit` bytes of shared memory.
void run_grid(const cudaLaunchConfig_t& config, size_t shared_limit, const Work& thread);

/// Adds work to a stream, or to the graph that it is capturing.
cudaError_t enqueue(cudaStream_t stream, Work work);
bool is_capturing(cudaStream_t stream);

/// Refuses a call that a graph cannot hold. Ending that capture then fails too, and destroys the graph.
cudaError_t break_capture(cudaStream_t stream);
void finish_all_streams();

/// Device memory can be touched only while it is open, which is while queued work runs.
void open_device_memory(bool open);

}  // namespace foldboost::emulator
