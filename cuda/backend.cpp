#include "cuda/backend.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "base/error.hpp"
#include "cuda/bin.hpp"
#include "cuda/columns.hpp"
#include "cuda/predict.hpp"
#include "cuda/self_check.hpp"
#include "cuda/trainer.hpp"

namespace foldboost::gpu {
namespace {

constexpr double kUsableShare = 0.75;  // Of free memory: fit_bytes() is an estimate, and binning needs room to sort.

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int device) : context_(std::make_shared<Context>(device)) {}

  Context& context() { return *context_; }

  std::string description() const override { return fmt::format("cuda:{} ({})", device(), context_->name()); }
  int device() const override { return context_->device(); }

  Column upload(const Column& column) override {
    Column uploaded = gpu::upload(*context_, column);
    context_->wait();  // Another back end, with its own stream, may be the one to read it.
    return uploaded;
  }

  Column download(const Column& column) override { return gpu::download(*context_, column); }

  size_t fits_at_once(const FitShape& shape) const override {
    const auto usable = static_cast<size_t>(kUsableShare * static_cast<double>(context_->free_bytes()));
    return std::max<size_t>(usable / fit_bytes(shape), 1);
  }

  std::vector<std::shared_ptr<const BinnedData>> bin(std::span<const BinRequest> requests) override {
    return gpu::bin(*context_, requests);
  }

  std::unique_ptr<Trainer> start(std::span<const FitPlan> plans) override { return make_trainer(*context_, plans); }

  std::vector<double> predict(const Forest& forest, const RowSet& set) override {
    return gpu::predict(*context_, forest, set);
  }

 private:
  std::shared_ptr<Context> context_;
};

void require_usable(int device) {
  const GpuList list = list_gpus();
  const auto count = static_cast<int>(list.gpus.size());
  if (count == 0) throw InputError("there is no GPU to use: {}", list.problem);
  if (device < 0 || device >= count) throw InputError("there is no GPU {}: the last is cuda:{}", device, count - 1);
  if (const std::string& problem = list.gpus[device].problem; !problem.empty()) {
    throw InputError("GPU {} cannot be used: {}", device, problem);
  }
}

/// A GPU that fails is checked, and refused, again at each use.
void check_on_first_use(Backend& backend, Backend& cpu) {
  static std::mutex mutex;
  static std::set<int> passed;
  const std::scoped_lock lock(mutex);
  if (passed.contains(backend.device())) return;
  check_against_cpu(backend, cpu);
  passed.insert(backend.device());
}

}  // namespace

Context& context_of(Backend& backend) { return dynamic_cast<CudaBackend&>(backend).context(); }

}  // namespace foldboost::gpu

namespace foldboost {

std::unique_ptr<Backend> make_cuda_backend(int device, Backend& cpu) {
  gpu::require_usable(device);
  auto backend = std::make_unique<gpu::CudaBackend>(device);
  gpu::check_on_first_use(*backend, cpu);
  return backend;
}

}  // namespace foldboost
