// The CUDA back end, for code that includes no CUDA header.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "train/backend.hpp"

namespace foldboost {

struct GpuInfo {
  int device = 0;
  std::string name;
  int compute_capability = 0;  // 90 for sm_90.
  size_t memory_bytes = 0;
  std::string problem;  // Why this build cannot use it; or empty.
};

struct GpuList {
  std::vector<GpuInfo> gpus;
  std::string problem;  // Why none of them is usable; or empty.
};

/// Starts no GPU and takes none of their memory.
GpuList list_gpus();

/// Throws InputError, with the reason, if there is no such GPU or it is not usable. A back end serves one thread at a
/// time; any number of them may share a GPU. A GPU's first use in a process is checked against `cpu`, the CPU's back
/// end.
std::unique_ptr<Backend> make_cuda_backend(int device, Backend& cpu);

namespace gpu {

class Context;

/// The context of a back end from make_cuda_backend(). Work queued on it is ordered with the back end's own.
Context& context_of(Backend& backend);

}  // namespace gpu
}  // namespace foldboost
