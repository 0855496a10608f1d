// Streams, events and graphs. Queued work runs as late as it may, when the host waits for it, so a missing wait shows
// as stale data. A graph is a list of steps: capturing from one stream cannot make any other shape.
#include <deque>
#include <list>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "tests/emulator/internal.hpp"

using namespace foldboost::emulator;  // NOLINT: these functions are the emulator's, under CUDA's names.

namespace {

struct Queue {
  std::deque<Work> pending;
  uint64_t finished = 0;

  uint64_t queued() const { return finished + pending.size(); }

  void run_until(uint64_t count) {
    if (finished >= count) return;
    ++controls()->waits;
    open_device_memory(true);
    for (; finished < count; ++finished, pending.pop_front()) pending.front()();
    open_device_memory(false);
  }
};

struct Condition {
  unsigned initial = 0;
  unsigned value = 0;
};

Condition& condition_of(cudaGraphConditionalHandle handle) { return *std::bit_cast<Condition*>(handle); }

struct Loop {
  std::shared_ptr<CUgraph_st> body;
  cudaGraph_t handed_out;
};

}  // namespace

struct CUgraph_st {
  std::vector<Work> steps;
  std::vector<std::shared_ptr<Condition>> conditions;
  std::list<Loop> loops;
  bool is_body = false;

  void run() const {
    for (const auto& condition : conditions) condition->value = condition->initial;
    for (const Work& step : steps) step();
  }
};

struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;
};

struct CUstream_st {
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  cudaGraph_t capturing = nullptr;
  bool capture_broken = false;
};

struct CUevent_st {
  std::shared_ptr<Queue> queue;
  uint64_t position = 0;
};

namespace foldboost::emulator {
namespace {

std::set<cudaStream_t> streams;

}  // namespace

cudaError_t break_capture(cudaStream_t stream) {
  stream->capture_broken = true;
  return fail(cudaErrorStreamCaptureUnsupported);
}

bool is_capturing(cudaStream_t stream) {
  if (!streams.contains(stream)) fault("work for the default stream, or for one that was destroyed");
  return stream->capturing != nullptr;
}

cudaError_t enqueue(cudaStream_t stream, Work work) {
  if (is_capturing(stream)) {
    stream->capturing->steps.push_back(std::move(work));
  } else {
    stream->queue->pending.push_back(std::move(work));
  }
  return cudaSuccess;
}

void finish_all_streams() {
  for (cudaStream_t stream : streams) stream->queue->run_until(stream->queue->queued());
}

}  // namespace foldboost::emulator

// NOLINTBEGIN(cppcoreguidelines-owning-memory): CUDA's handles are plain pointers.
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const auto lock = lock_runtime();
  streams.insert(*stream = new CUstream_st);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto lock = lock_runtime();
  if (is_capturing(stream)) return break_capture(stream);
  stream->queue->run_until(stream->queue->queued());
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const auto lock = lock_runtime();
  const cudaError_t status = cudaStreamSynchronize(stream);
  streams.erase(stream);
  delete stream;
  return status;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto lock = lock_runtime();
  if (is_capturing(stream)) return break_capture(stream);
  *event = {stream->queue, stream->queue->queued()};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto lock = lock_runtime();
  if (event->queue) event->queue->run_until(event->position);
  return cudaSuccess;
}

// Emulated time would mean nothing, so each queued step takes a millisecond.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const auto lock = lock_runtime();
  if (!start->queue || !end->queue || end->queue->finished < end->position) return fail(cudaErrorInvalidValue);
  *milliseconds = static_cast<float>(end->position - start->position);
  return cudaSuccess;
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) {
  *graph = new CUgraph_st;
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)};
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}
// NOLINTEND(cppcoreguidelines-owning-memory)

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const auto lock = lock_runtime();
  if (is_capturing(stream)) return break_capture(stream);
  ++controls()->host_calls;
  return enqueue(stream, [graph = executable->graph] { graph->run(); });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t* /*before*/,
                                          const cudaGraphEdgeData* /*edges*/, size_t /*count*/,
                                          cudaStreamCaptureMode /*mode*/) {
  const auto lock = lock_runtime();
  if (is_capturing(stream)) return break_capture(stream);
  stream->capturing = graph;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = std::exchange(stream->capturing, nullptr);
  if (std::exchange(stream->capture_broken, false)) {
    if (!(*graph)->is_body) cudaGraphDestroy(*graph);
    *graph = nullptr;
  }
  return *graph != nullptr ? cudaSuccess : fail(cudaErrorInvalidValue);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* /*id*/,
                                     cudaGraph_t* graph, const cudaGraphNode_t** /*last*/,
                                     const cudaGraphEdgeData** /*edges*/, size_t* /*count*/) {
  *graph = stream->capturing;
  *status = *graph != nullptr ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* /*last*/,
                                                const cudaGraphEdgeData* /*edges*/, size_t /*count*/,
                                                unsigned /*flags*/) {
  return stream->capturing != nullptr ? cudaSuccess : fail(cudaErrorInvalidValue);
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph, unsigned initial,
                                             unsigned /*flags*/) {
  if (graph == nullptr) return fail(cudaErrorInvalidValue);
  if (graph->is_body) fault("loops are nested, but a GPU resets a condition only when the whole graph starts");
  graph->conditions.push_back(std::make_shared<Condition>(Condition{initial}));
  *handle = std::bit_cast<cudaGraphConditionalHandle>(graph->conditions.back().get());
  return cudaSuccess;
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t* /*node*/, cudaGraph_t graph, const cudaGraphNode_t* /*before*/,
                             const cudaGraphEdgeData* /*edges*/, size_t /*count*/, cudaGraphNodeParams* params) {
  if (params->type != cudaGraphNodeTypeConditional || params->conditional.type != cudaGraphCondTypeWhile) {
    return fail(cudaErrorInvalidValue);
  }
  const auto body = std::make_shared<CUgraph_st>(CUgraph_st{.is_body = true});
  params->conditional.phGraph_out = &graph->loops.emplace_back(Loop{body, body.get()}).handed_out;
  graph->steps.emplace_back([body, handle = params->conditional.handle] {
    while (condition_of(handle).value != 0) body->run();
  });
  return cudaSuccess;
}

void cudaGraphSetConditional(cudaGraphConditionalHandle handle, unsigned value) { condition_of(handle).value = value; }
