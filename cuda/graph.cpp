#include "cuda/graph.hpp"

#include <utility>

namespace foldboost::gpu {
namespace {

// Other modes forbid calls that are harmless here, such as allocating on the context's own stream.
constexpr cudaStreamCaptureMode kMode = cudaStreamCaptureModeRelaxed;

/// Adds a WHILE node after all that the stream has captured, and returns its empty body.
cudaGraph_t append_loop(cudaStream_t stream, LoopHandle& handle) {
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  const cudaGraphNode_t* before = nullptr;
  size_t count = 0;
  cudaGraphNode_t node = nullptr;
  cudaGraphNodeParams params{};
  const auto describe = [&] {
    check(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault), "add a loop");
    params.type = cudaGraphNodeTypeConditional;
    params.conditional.handle = handle;
    params.conditional.type = cudaGraphCondTypeWhile;
    params.conditional.size = 1;
  };
#if CUDART_VERSION >= 13000
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &before, nullptr, &count), "add a loop");
  describe();
  check(cudaGraphAddNode(&node, graph, before, nullptr, count, &params), "add a loop");
  check(cudaStreamUpdateCaptureDependencies(stream, &node, nullptr, 1, cudaStreamSetCaptureDependencies), "add a loop");
#else
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &before, &count), "add a loop");
  describe();
  check(cudaGraphAddNode(&node, graph, before, count, &params), "add a loop");
  check(cudaStreamUpdateCaptureDependencies(stream, &node, 1, cudaStreamSetCaptureDependencies), "add a loop");
#endif
  return params.conditional.phGraph_out[0];
}

}  // namespace

Graph::Graph(Context& context, const std::function<void()>& record) : context_(context.shared_from_this()) {
  check(cudaSetDevice(context.device()), "select the GPU");
  cudaGraph_t created = nullptr;
  check(cudaGraphCreate(&created, 0), "create a graph");
  try {
    record_into(context, created, record);
  } catch (...) {
    graph_.reset(created);
    context.recorded_memory_.clear();  // It would keep the context alive for ever.
    throw;
  }
  graph_.reset(created);
  memory_ = std::exchange(context.recorded_memory_, {});
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, created, 0), "prepare a graph");
  executable_.reset(executable);
  context.wait();  // Or compute-sanitizer takes a loop's use of new memory for a use before its allocation.
}

void Graph::launch() const { check(cudaGraphLaunch(executable_.get(), context_->stream()), "launch a graph"); }

void Graph::loop(Context& context, const std::function<void(LoopHandle)>& body) {
  LoopHandle handle = 0;
  cudaGraph_t graph = append_loop(context.stream(), handle);
  record_into(context, graph, [&] { body(handle); });
}

// Recording has a stream of its own, so that memory released meanwhile is not taken for a step of the graph.
void Graph::record_into(Context& context, cudaGraph_t& graph, const std::function<void()>& record) {
  const Handle<cudaStream_t> stream = make_stream(cudaStreamNonBlocking);
  check(cudaStreamBeginCaptureToGraph(stream.get(), graph, nullptr, nullptr, 0, kMode), "record a graph");
  cudaStream_t outer = std::exchange(context.recording_, stream.get());
  const auto finish = [&] {
    context.recording_ = outer;
    graph = nullptr;
    return cudaStreamEndCapture(stream.get(), &graph);
  };
  try {
    record();
  } catch (...) {
    finish();
    cudaGetLastError();
    throw;
  }
  check(finish(), "record a graph");
}

}  // namespace foldboost::gpu
