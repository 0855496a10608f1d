#include "jobs/device.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "cpu/backend.hpp"
#include "cuda/backend.hpp"

namespace foldboost {
namespace {

#ifdef FOLDBOOST_WITH_CUDA
constexpr std::string_view kBuiltIn = "cpu, cuda";
GpuList find_gpus() { return list_gpus(); }
Device open_gpu(int number) {
  auto backend = make_cuda_backend(number, *make_cpu_backend());
  auto compute = features::cuda_compute(*backend);
  return {std::move(backend), std::move(compute)};
}
#else
constexpr std::string_view kBuiltIn = "cpu";
GpuList find_gpus() { return {.problem = "this foldboost was built without CUDA"}; }
Device open_gpu(int /*number*/) { throw InputError("no GPU can be used: {}", find_gpus().problem); }
#endif

int gpu_number(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (name.starts_with(kPrefix)) {
    int number = -1;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data() + kPrefix.size(), end, number).ptr == end && number >= 0) return number;
  }
  throw InputError("the device must be auto, cpu, cuda or cuda:N, not '{}'", name);
}

}  // namespace

std::vector<int> usable_gpus() {
  std::vector<int> numbers;
  for (const GpuInfo& gpu : find_gpus().gpus) {
    if (gpu.problem.empty()) numbers.push_back(gpu.device);
  }
  return numbers;
}

Device open_device(std::string_view name) {
  if (name == "auto" || name == "cuda") {
    if (const std::vector<int> gpus = usable_gpus(); !gpus.empty()) return open_gpu(gpus.front());
  }
  if (name == "auto" || name == "cpu") return {make_cpu_backend(), features::cpu_compute()};
  return open_gpu(name == "cuda" ? 0 : gpu_number(name));
}

std::string describe_devices() {
  constexpr double kGibibyte = 1 << 30;
  std::string text = fmt::format("built in: {}\n{}\n", kBuiltIn, make_cpu_backend()->description());
  const GpuList found = find_gpus();
  for (const GpuInfo& gpu : found.gpus) {
    text += fmt::format("cuda:{} ({}, sm_{}, {:.0f} GiB){}{}\n", gpu.device, gpu.name, gpu.compute_capability,
                        static_cast<double>(gpu.memory_bytes) / kGibibyte,
                        gpu.problem.empty() ? "" : " is not usable: ", gpu.problem);
  }
  if (!found.problem.empty()) text += fmt::format("no usable GPU: {}\n", found.problem);
  return text;
}

}  // namespace foldboost
