// Measures what no kernel on this GPU can beat, and prints it as JSON. A kernel's bytes, atomics and launches divided
// by these give its floor.
#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <exception>

#include "cuda/backend.hpp"
#include "cuda/buffer.hpp"
#include "cuda/graph.hpp"
#include "cuda/launch.cuh"

namespace foldboost::gpu {
namespace {

constexpr int kRepeats = 7;
constexpr unsigned kLaunches = 1000;
constexpr unsigned kAtomicThreads = 1024;
constexpr unsigned kAtomicsPerThread = 16384;
constexpr unsigned kBins = 256;

/// The least of several timings, in seconds, until the device has finished.
template <class Work>
double fastest(const Context& context, const Work& work) {
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int i = 0; i < kRepeats; ++i) {
    context.wait();
    const auto start = std::chrono::steady_clock::now();
    work();
    context.wait();
    least = std::min<std::chrono::duration<double>>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

/// Bytes read plus bytes written, for arrays far larger than the L2 cache.
double copy_rate(Context& context) {
  const size_t bytes = 16 * context.limits().l2_bytes;
  const auto from = zeroed<std::byte>(context, bytes);
  const Buffer<std::byte> to(context, bytes);
  return 2 * static_cast<double>(bytes) / fastest(context, [&] { copy(context, to.data(), from.data(), bytes); });
}

double upload_rate(Context& context) {
  const Pinned<std::byte> from(size_t{64} << 20);
  const Buffer<std::byte> to(context, from.size());
  return static_cast<double>(from.size()) /
         fastest(context, [&] { copy(context, to.data(), from.data(), from.size()); });
}

/// Adds to random bins of a [bin][lane] tile, as a histogram does, but with nothing to load.
__global__ void __launch_bounds__(kAtomicThreads) add_to_shared(unsigned* total) {
  FB_SHARED(tile, unsigned[kBins * kWarpSize]);
  for (unsigned i = threadIdx.x; i < kBins * kWarpSize; i += kAtomicThreads) tile[i] = 0;
  __syncthreads();
  unsigned state = threadIdx.x;
#pragma unroll 16
  for (unsigned i = 0; i < kAtomicsPerThread; ++i) {
    state = state * 1664525U + 1013904223U;
    atomicAdd(&tile[(state >> 24) * kWarpSize + threadIdx.x % kWarpSize], state);
  }
  __syncthreads();
  atomicAdd(total, tile[threadIdx.x]);
}

double shared_atomic_rate(Context& context) {
  const auto total = zeroed<unsigned>(context, 1);
  const unsigned blocks = resident_blocks(context, add_to_shared, kAtomicThreads);
  const double seconds =
      fastest(context, [&] { launch(context, add_to_shared, {blocks, kAtomicThreads}, total.data()); });
  return static_cast<double>(blocks) * kAtomicThreads * kAtomicsPerThread / seconds;
}

__global__ void do_nothing() {}

__global__ void count_passes(unsigned* passes, LoopHandle loop) {
  cudaGraphSetConditional(loop, ++*passes % kLaunches != 0 ? 1 : 0);
}

void print_ceilings(Context& context) {
  const auto microseconds_each = [&](const auto& work) { return fastest(context, work) * 1e6 / kLaunches; };
  const auto launch_all = [&](bool waiting) {
    for (unsigned i = 0; i < kLaunches; ++i) {
      launch(context, do_nothing, {1, 1});
      if (waiting) context.wait();
    }
  };
  const auto passes = zeroed<unsigned>(context, 1);
  const Graph chain(context, [&] { launch_all(false); });
  const Graph loop(context, [&] {
    Graph::loop(context, [&](LoopHandle handle) { launch(context, count_passes, {1, 1}, passes.data(), handle); });
  });
  fmt::print("{{\"copy_bytes_per_second\": {:.4g},\n", copy_rate(context));
  fmt::print(" \"upload_bytes_per_second\": {:.4g},\n", upload_rate(context));
  fmt::print(" \"shared_atomics_per_second\": {:.4g},\n", shared_atomic_rate(context));
  fmt::print(" \"launch_microseconds\": {:.3f},\n", microseconds_each([&] { launch_all(false); }));
  fmt::print(" \"launch_and_wait_microseconds\": {:.3f},\n", microseconds_each([&] { launch_all(true); }));
  fmt::print(" \"graph_kernel_microseconds\": {:.3f},\n", microseconds_each([&] { chain.launch(); }));
  fmt::print(" \"graph_loop_pass_microseconds\": {:.3f}}}\n", microseconds_each([&] { loop.launch(); }));
}

}  // namespace
}  // namespace foldboost::gpu

// It makes no back end, so that it still measures on a card that fails the self-check.
int main() try {
  if (const std::string problem = foldboost::list_gpus().problem; !problem.empty()) throw std::runtime_error(problem);
  foldboost::gpu::print_ceilings(*std::make_shared<foldboost::gpu::Context>(0));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
