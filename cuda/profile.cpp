#include "cuda/profile.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace foldboost::gpu {
namespace {

Handle<cudaEvent_t> timing_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDefault), "create an event");
  return {event, cudaEventDestroy};
}

}  // namespace

const char* stage_name(Stage stage) {
  constexpr std::array<const char*, kStages> kNames{
      "start",  "softmax",       "top_rows", "spread",    "bag",       "histogram", "wide_histogram", "node_columns",
      "search", "sorted_search", "wave",     "partition", "quantiles", "scores",    "metrics",        "progress"};
  return kNames[static_cast<size_t>(stage)];
}

void Profile::time(const Context& context, Stage stage, const std::function<void()>& enqueue) {
  cudaStream_t stream = context.stream();
  Span span{stage, timing_event(), timing_event()};
  check(cudaEventRecord(span.start.get(), stream), "time a stage");
  enqueue();
  check(cudaEventRecord(span.end.get(), stream), "time a stage");
  spans_.push_back(std::move(span));
}

void Profile::collect(const Context& context, size_t trees) {
  const std::vector<Cost> costs = to_host(context, costs_);
  for (size_t stage = 0; stage < kStages; ++stage) totals_[stage].cost = costs[stage];
  for (const Span& span : std::exchange(spans_, {})) {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, span.start.get(), span.end.get()), "time a stage");
    Total& total = totals_[static_cast<size_t>(span.stage)];
    ++total.calls;
    total.microseconds += 1e3 * milliseconds;
  }
  trees_ += trees;
}

std::string Profile::report() const {
  const auto trees = static_cast<double>(std::max<size_t>(trees_, 1));
  std::string table = fmt::format("GPU profile of {} trees\n{:<15}{:>9}{:>11}{:>11}{:>9}{:>15}{:>13}\n", trees_,
                                  "stage", "calls", "us/tree", "MB/tree", "GB/s", "Matomics/tree", "Gatomics/s");
  for (size_t stage = 0; stage < kStages; ++stage) {
    const Total& total = totals_[stage];
    if (total.calls == 0) continue;
    const auto bytes = static_cast<double>(total.cost.bytes);
    const auto atomics = static_cast<double>(total.cost.atomics);
    const double nanoseconds = std::max(1e3 * total.microseconds, 1.0);
    table += fmt::format("{:<15}{:>9}{:>11.1f}{:>11.3f}{:>9.0f}{:>15.3f}{:>13.0f}\n",
                         stage_name(static_cast<Stage>(stage)), total.calls, total.microseconds / trees,
                         bytes / trees / 1e6, bytes / nanoseconds, atomics / trees / 1e6, atomics / nanoseconds);
  }
  return table;
}

}  // namespace foldboost::gpu
