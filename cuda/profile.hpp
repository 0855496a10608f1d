// Each stage's time beside its bytes and atomics, which shows in one run how far it is from the device's ceilings.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cuda/buffer.hpp"

namespace foldboost::gpu {

enum class Stage : uint8_t {
  kStart,
  kSoftmax,
  kTopRows,
  kSpread,
  kBag,
  kHistogram,
  kWideHistogram,
  kNodeColumns,
  kSearch,
  kSortedSearch,
  kWave,
  kPartition,
  kQuantiles,
  kScores,
  kMetrics,
  kProgress,
};

inline constexpr size_t kStages = static_cast<size_t>(Stage::kProgress) + 1;

const char* stage_name(Stage stage);

struct Cost {
  uint64_t bytes;
  uint64_t atomics;  // In shared memory.
};

class Profile {
 public:
  explicit Profile(Context& context) : costs_(zeroed<Cost>(context, kStages)) {}

  /// For the kernels to add to.
  Cost* costs() const { return costs_.data(); }

  /// Queues a stage between two events.
  void time(const Context& context, Stage stage, const std::function<void()>& enqueue);

  /// Waits, and adds what was timed since the last call to the totals.
  void collect(const Context& context, size_t trees);

  /// A table of the totals for each tree.
  std::string report() const;

 private:
  struct Span {
    Stage stage;
    Handle<cudaEvent_t> start;
    Handle<cudaEvent_t> end;
  };

  struct Total {
    uint64_t calls = 0;
    double microseconds = 0;
    Cost cost{};
  };

  Buffer<Cost> costs_;
  std::vector<Span> spans_;
  std::array<Total, kStages> totals_{};
  size_t trees_ = 0;
};

}  // namespace foldboost::gpu
