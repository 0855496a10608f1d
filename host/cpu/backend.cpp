#include "cpu/backend.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/simd.hpp"
#include "cpu/matrix.hpp"
#include "cpu/predict.hpp"
#include "cpu/trainer.hpp"

namespace foldboost::cpu {
namespace {

// Small fits keep threads busy only side by side. Large ones do so alone, and are taken in turn to save memory.
constexpr size_t kBatchBytesPerThread = size_t{128} << 20;
constexpr size_t kBytesPerCell = 2;
constexpr size_t kBytesPerScore = 24;

void require_host(const Column& column) {
  if (column.device != kHost)
    throw InputError("column '{}' is on a GPU, so it needs device=cuda:{}", column.name, column.device);
}

class CpuBackend final : public Backend {
 public:
  std::string description() const override {
    return fmt::format("cpu ({} thread{}, {})", thread_count(), thread_count() == 1 ? "" : "s", isa_name(active_isa()));
  }

  int device() const override { return kHost; }
  Column upload(const Column& column) override { return download(column); }

  Column download(const Column& column) override {
    require_host(column);
    return column;
  }

  size_t fits_at_once(const FitShape& shape) const override {
    const size_t bytes = shape.rows * (shape.columns * kBytesPerCell + shape.num_class * kBytesPerScore);
    return std::max<size_t>(kBatchBytesPerThread * thread_count() / (bytes + 1), 1);
  }

  std::vector<std::shared_ptr<const BinnedData>> bin(std::span<const BinRequest> requests) override {
    std::vector<std::shared_ptr<const BinnedData>> binned(requests.size());
    parallel_for(requests.size(), [&](size_t i) {
      for (const RowSet& set : requests[i].sets) std::ranges::for_each(set.columns, require_host);
      if (requests[i].sets[0].rows.empty()) throw InputError("there are no rows to train on");
      binned[i] = bin_matrix(requests[i]);
    });
    return binned;
  }

  std::unique_ptr<Trainer> start(std::span<const FitPlan> plans) override { return make_trainer(plans); }

  std::vector<double> predict(const Forest& forest, const RowSet& set) override {
    std::ranges::for_each(set.columns, require_host);
    return cpu::predict(forest, set);
  }
};

}  // namespace
}  // namespace foldboost::cpu

namespace foldboost {

std::unique_ptr<Backend> make_cpu_backend() { return std::make_unique<cpu::CpuBackend>(); }

}  // namespace foldboost
