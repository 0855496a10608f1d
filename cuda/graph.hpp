// Work recorded once and replayed with one call, with loops that the device ends by itself.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cuda/context.hpp"

namespace foldboost::gpu {

/// A kernel passes this to cudaGraphSetConditional(), with 0 to end its loop after the current pass.
using LoopHandle = cudaGraphConditionalHandle;

class Graph {
 public:
  /// Records what `record` queues on the context: kernels, fills, copies of device or pinned memory, the calls of
  /// primitives.hpp, and loops. It must not wait. Memory allocated meanwhile lives as long as the graph.
  /// Waits for the stream at the end.
  Graph(Context& context, const std::function<void()>& record);

  void launch() const;

  /// While a graph is recorded, adds a loop. Each replay runs it at least once, and until a kernel in it says stop.
  /// Loops do not nest.
  static void loop(Context& context, const std::function<void(LoopHandle)>& body);

 private:
  /// If it throws, `graph` may be left null: the driver destroys a graph whose recording broke its rules.
  static void record_into(Context& context, cudaGraph_t& graph, const std::function<void()>& record);

  std::shared_ptr<Context> context_;
  std::vector<std::shared_ptr<void>> memory_;
  Handle<cudaGraph_t> graph_{nullptr, cudaGraphDestroy};  // It owns the loops' handles.
  Handle<cudaGraphExec_t> executable_{nullptr, cudaGraphExecDestroy};
};

}  // namespace foldboost::gpu
