// The primitives on a GPU.
#include "cuda/backend.hpp"
#include "cuda/columns.hpp"
#include "cuda/launch.cuh"
#include "cuda/primitives.hpp"
#include "features/compute/operations.hpp"
#include "features/features.hpp"

namespace foldboost::features {
namespace {

class CudaCompute final : public Operations<CudaCompute> {
 public:
  static constexpr size_t kBatch = 1;
  static constexpr size_t kLanes = 1;

  explicit CudaCompute(gpu::Context& context) : context_(context.shared_from_this()) {}

  int device() const override { return context_->device(); }
  Column upload(const Column& column) override { return gpu::upload(*context_, column); }
  Column download(const Column& column) override { return gpu::download(*context_, column); }

  std::shared_ptr<void> allocate(size_t bytes) { return context_->allocate(bytes); }

  template <class Body>
  void for_each(size_t count, const Body& body, size_t /*cost*/ = 1) {
    gpu::for_each(*context_, count, body);
  }

  template <class Body>
  void for_each_wide(size_t count, const Body& body, size_t /*cost*/) {
    for_each(count, body);
  }

  template <class T>
  std::vector<T> to_host(const Array<T>& array) {
    return gpu::to_host<T>(*context_, array.data, array.size);
  }

  void exclusive_sum(const Indices& values) { gpu::exclusive_sum(*context_, values.data, values.data, values.size); }

  Sorted sort(const Array<uint64_t>& words, int bits) {
    const Indices rows = new_array<uint32_t>(*this, words.size);
    for_each(rows.size, [out = rows.data] __device__(size_t i) { out[i] = static_cast<uint32_t>(i); });
    if (bits == 0) return {words, rows};
    const Sorted sorted{new_array<uint64_t>(*this, words.size), new_array<uint32_t>(*this, words.size)};
    gpu::sort_pairs(*context_, words.data, sorted.words.data, rows.data, sorted.order.data, words.size, {0, bits});
    return sorted;
  }

 private:
  std::shared_ptr<gpu::Context> context_;
};

}  // namespace

std::shared_ptr<Compute> cuda_compute(Backend& backend) {
  return std::make_shared<CudaCompute>(gpu::context_of(backend));
}

}  // namespace foldboost::features
