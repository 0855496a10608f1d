// Many jobs of different lengths in one launch. A block takes a stretch of one job at a time.
#pragma once

#include "cuda/launch.cuh"

namespace foldboost::gpu {

struct Stretches {
  static constexpr uint32_t kLength = 4096;

  size_t jobs = 0;
  uint32_t longest = 0;

  FB_HD size_t count() const { return jobs * ceil_div(longest, kLength); }
  Grid grid(const Context& context) const { return cover(context, count() * kBlockSize); }

  /// Calls body(job, i) for this thread's share of each job's `count` items. Blocks that run together take the same
  /// stretch of neighbouring jobs, so the columns of a row-major matrix are found in the cache.
  template <class Job, class Body>
  __device__ void visit(const Job* all, const Body& body) const {
    for (size_t item = blockIdx.x; item < count(); item += gridDim.x) {
      const Job job = all[item % jobs];
      const auto first = static_cast<uint32_t>(item / jobs) * kLength;
      const uint32_t end = lesser(first + kLength, job.count);
      for (uint32_t i = first + threadIdx.x; i < end; i += blockDim.x) body(job, i);
    }
  }
};

template <class Jobs>
Stretches stretches_of(const Jobs& jobs) {
  Stretches stretches{jobs.size()};
  for (const auto& job : jobs) stretches.longest = std::max(stretches.longest, job.count);
  return stretches;
}

}  // namespace foldboost::gpu
