// A batch's device memory, all taken before the first round, and what the host remembers of it.
#pragma once

#include <span>
#include <vector>

#include "cuda/metrics.hpp"
#include "cuda/work.cuh"

namespace foldboost::gpu {

/// Device arrays that are released together. An empty one is null.
class Arena {
 public:
  explicit Arena(Context& context) : context_(&context) {}

  template <class T>
  T* take(size_t count) {
    return count == 0 ? nullptr : keep(Buffer<T>(*context_, count));
  }

  template <class T>
  T* take_zeroed(size_t count) {
    return count == 0 ? nullptr : keep(zeroed<T>(*context_, count));
  }

  template <class T>
  T* upload(const std::vector<T>& values) {
    return values.empty() ? nullptr : keep(to_device(*context_, values));
  }

  /// Jobs with these numbers of items.
  WorkList work_list(const std::vector<size_t>& items);

 private:
  template <class T>
  T* keep(const Buffer<T>& buffer) {
    arrays_.push_back(buffer.owner());
    return buffer.data();
  }

  Context* context_;
  std::vector<std::shared_ptr<const void>> arrays_;
};

/// What some fit of the batch needs. A stage that none needs is not launched.
struct Features {
  bool softmax = false;
  bool top_rows = false;
  bool wide_columns = false;
  bool node_columns = false;
  bool quantiles = false;
  uint32_t tile_height = 0;
  uint32_t most_sorted_bins = 0;
};

/// Where each block of categories.cu sorts.
struct SortingScratch {
  uint64_t* keys = nullptr;  // [block][2][room]
  uint32_t room = 0;
  uint32_t blocks = 0;
};

struct HostFit {
  FitState state;  // As it was before the first round.
  size_t first_tree = 0;
  size_t outputs = 0;
  std::vector<uint32_t> set_rows;
  std::vector<double*> scores;  // Of each set, [output][row].
  double* best_scores = nullptr;
  Gradient* custom = nullptr;
};

struct Workspace {
  /// Throws OutOfDeviceMemory, or InputError for a batch whose work cannot be numbered in 31 bits.
  Workspace(Context& context, std::span<const FitPlan> plans, const Tuning& choices);

  std::vector<MetricPlaces> metric_places() const;

  Tuning tuning;
  Arena memory;
  DeviceBatch batch;
  Features features;
  SortingScratch sorting;
  std::vector<HostFit> fits;
  std::vector<TreeState> trees;  // As they were before the first round.
  uint32_t record_count = 0;
};

}  // namespace foldboost::gpu
