#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "cuda/backend.hpp"
#include "cuda/error.hpp"

namespace foldboost {
namespace {

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

std::string why_no_devices(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "no NVIDIA driver is installed";
  if (status == cudaErrorInsufficientDriver) {
    return fmt::format("the NVIDIA driver supports CUDA {}, and this build needs {}", version_text(driver),
                       version_text(CUDART_VERSION));
  }
  return cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status);
}

GpuInfo describe(int device) {
  cudaDeviceProp properties{};
  gpu::check(cudaGetDeviceProperties(&properties, device), "describe a GPU");
  GpuInfo info{device, properties.name, properties.major * 10 + properties.minor, properties.totalGlobalMem};
  const int oldest_built = std::min({__CUDA_ARCH_LIST__}) / 10;
  if (info.compute_capability < oldest_built) {
    info.problem = fmt::format("{} is sm_{}, and this build needs sm_{} or later", info.name, info.compute_capability,
                               oldest_built);
  } else if (properties.memoryPoolsSupported == 0) {
    info.problem = fmt::format("the driver has no memory pools for {}", info.name);
  }
  return info;
}

}  // namespace

GpuList list_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    cudaGetLastError();
    return {{}, why_no_devices(status)};
  }
  GpuList list;
  for (int device = 0; device < count; ++device) list.gpus.push_back(describe(device));
  if (std::none_of(list.gpus.begin(), list.gpus.end(), [](const GpuInfo& gpu) { return gpu.problem.empty(); })) {
    list.problem = list.gpus.front().problem;
  }
  return list;
}

}  // namespace foldboost
