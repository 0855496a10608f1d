#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string_view>

#include "base/out_of_device_memory.hpp"

namespace foldboost::gpu {

class CudaError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws unless the call succeeded. `action` completes "CUDA failed to ...".
void check(cudaError_t status, std::string_view action);

}  // namespace foldboost::gpu
