#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string_view>

namespace foldboost::gpu {

class CudaError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The GPU stays usable after this one, so a caller may try again with less.
class OutOfDeviceMemory : public CudaError {
 public:
  using CudaError::CudaError;
};

/// Throws unless the call succeeded. `action` completes "CUDA failed to ...".
void check(cudaError_t status, std::string_view action);

}  // namespace foldboost::gpu
