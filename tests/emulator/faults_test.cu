// Planted faults, each beside its correct form, show that the emulator can fail.
#include <gmock/gmock.h>

#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>

#include "cuda/buffer.hpp"
#include "cuda/graph.hpp"
#include "cuda/launch.cuh"
#include "cuda/primitives.hpp"
#include "tests/emulator/controls.hpp"

namespace foldboost::gpu {
namespace {

constexpr unsigned kThreads = 64;
constexpr Grid kTwoBlocks{2, kThreads, kThreads * sizeof(int)};

using Kernel = void (*)(int* out, bool faulty);

std::vector<int> run(Kernel kernel, bool faulty, const Grid& grid = kTwoBlocks) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto context = std::make_shared<Context>(0);
  const auto out = zeroed<int>(*context, kThreads);
  launch(*context, kernel, grid, out.data(), faulty);
  return to_host(*context, out);
}

void expect_caught(Kernel kernel, const char* report) {
  run(kernel, false);
  EXPECT_DEATH(run(kernel, true), report);
}

__global__ void pass_through_shared(int* out, bool faulty) {
  int* cells = dynamic_shared<int>();
  cells[threadIdx.x] = 1;
  if (!faulty) __syncthreads();
  atomicAdd(out, cells[kThreads - 1 - threadIdx.x] == 1 ? 1 : 0);
}

TEST(Faults, ThreadsAtDifferentBarriers) {
  expect_caught(
      [](int* /*out*/, bool faulty) {
        if (faulty && threadIdx.x == 3) __syncthreads();
        __syncthreads();
      },
      "different barriers");
}

TEST(Faults, LaneMissesAShuffle) {
  expect_caught(
      [](int* /*out*/, bool faulty) {
        if (!faulty || threadIdx.x != 3) __shfl_sync(kAllLanes, 1, 0);
        __syncthreads();
      },
      "never arrives");
}

TEST(Faults, CollectiveMissesAThread) {
  expect_caught(
      [](int* /*out*/, bool faulty) {
        FB_SHARED(storage, cub::BlockReduce<int, kThreads>::TempStorage);
        if (!faulty || threadIdx.x != 3) cub::BlockReduce<int, kThreads>(storage).Sum(1);
      },
      "missing a thread");
}

TEST(Faults, ArraysOfASortOrScanOverlap) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto context = std::make_shared<Context>(0);
  const auto memory = zeroed<uint32_t>(*context, 16);
  uint32_t* at = memory.data();
  sort_pairs(*context, at, at + 4, at + 8, at + 12, 4);
  EXPECT_DEATH(sort_pairs(*context, at, at + 4, at + 8, at + 8, 4), "overlap");
  exclusive_sum(*context, at, at, 4);
  EXPECT_DEATH(exclusive_sum(*context, at, at + 1, 4), "overlap");
}

TEST(Faults, TooMuchStaticSharedMemory) {
  expect_caught(
      [](int* /*out*/, bool faulty) {
        if (faulty) {
          FB_SHARED(cells, int[13000]);
          cells[threadIdx.x] = 0;
        }
      },
      "too much shared memory");
}

TEST(Faults, OversizeLaunches) {
  EXPECT_THROW(run(pass_through_shared, false, {1, 1025}), CudaError);
  EXPECT_THROW(run(pass_through_shared, false, {dim3(1, 65536), kThreads}), CudaError);
  EXPECT_THROW(run(pass_through_shared, false, {1, kThreads, 65 << 10}), CudaError);
}

TEST(Faults, HostAndDevicePointersConfused) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto context = std::make_shared<Context>(0);
  const auto cells = zeroed<int>(*context, 1);
  context->wait();
  int on_host = 0;
  EXPECT_DEATH(launch(*context, pass_through_shared, kTwoBlocks, &on_host, false), "host pointer");
  EXPECT_DEATH(*static_cast<volatile int*>(cells.data()) = 1, "host code touched device memory");
  EXPECT_THROW(to_host(*context, cells.data(), 2), CudaError);
}

TEST(Faults, UninitialisedMemoryAndAMissingWaitShow) {
  const auto context = std::make_shared<Context>(0);
  EXPECT_NE(to_host(*context, Buffer<int>(*context, 1))[0], 0);
  const Pinned<int> result(1);
  copy(*context, result.data(), zeroed<int>(*context, 1).data(), 1);
  EXPECT_NE(result[0], 0);
  context->wait();
  EXPECT_EQ(result[0], 0);
}

TEST(Faults, WhatAGraphCannotHold) {
  const auto context = std::make_shared<Context>(0);
  EXPECT_THROW(Graph(*context, [&] { context->wait(); }), CudaError);
  EXPECT_THROW(Graph(*context, [&] { to_device(*context, std::vector{1}); }), CudaError);
  const auto ignore_the_error = [&] {
    context->allocate(1);
    cudaStreamSynchronize(context->stream());
  };
  EXPECT_THROW(Graph(*context, ignore_the_error), CudaError);
  EXPECT_EQ(context.use_count(), 1) << "the graph's memory is still held";
  EXPECT_EQ(to_host(*context, to_device(*context, std::vector{1}))[0], 1);
}

#if defined(__SANITIZE_ADDRESS__)

TEST(Faults, Overruns) {
  expect_caught([](int* out, bool faulty) { out[threadIdx.x + (faulty ? 1 : 0)] = 1; }, "use-after-poison");
  expect_caught([](int* /*out*/, bool faulty) { dynamic_shared<int>()[threadIdx.x + (faulty ? 1 : 0)] = 1; },
                "buffer-overflow");
  expect_caught(
      [](int* /*out*/, bool faulty) {
        FB_SHARED(cells, int[kThreads]);
        cells[threadIdx.x + (faulty ? 1 : 0)] = 1;
      },
      "out of bounds|buffer-overflow");
}

TEST(Faults, MisalignedVectorLoad) {
  expect_caught([](int* out, bool faulty) { out[0] = reinterpret_cast<int4*>(out + (faulty ? 1 : 4))->x; },
                "misaligned");
}

TEST(Faults, FloatTooLargeForItsInteger) {
  expect_caught([](int* out, bool faulty) { out[threadIdx.x] = static_cast<int>(faulty ? 3e9F : 2e9F); },
                "outside the range");
}

TEST(Faults, UseAfterRelease) {
  const auto context = std::make_shared<Context>(0);
  int* released = zeroed<int>(*context, 1).data();
  EXPECT_DEATH((launch(*context, pass_through_shared, kTwoBlocks, released, false), context->wait()),
               "use-after-poison");
}

#elif defined(__SANITIZE_THREAD__)

TEST(Faults, MissingBarrier) { expect_caught(pass_through_shared, "data race"); }

TEST(Faults, MissingWarpBarrier) {
  expect_caught(
      [](int* out, bool faulty) {
        dynamic_shared<int>()[threadIdx.x] = 1;
        faulty ? void(__ballot_sync(kAllLanes, 1)) : __syncwarp();
        atomicAdd(out, dynamic_shared<int>()[threadIdx.x ^ 1]);
      },
      "data race");
}

TEST(Faults, PlainAddBetweenBlocks) {
  expect_caught([](int* out, bool faulty) { faulty ? ++out[threadIdx.x] : atomicAdd(&out[threadIdx.x], 1); },
                "data race");
}

TEST(Faults, CollectiveStorageReused) {
  expect_caught(
      [](int* /*out*/, bool faulty) {
        FB_SHARED(storage, cub::BlockReduce<int, kThreads>::TempStorage);
        cub::BlockReduce<int, kThreads>(storage).Sum(1);
        if (!faulty) __syncthreads();
        cub::BlockReduce<int, kThreads>(storage).Sum(2);
      },
      "data race");
}

TEST(Faults, WarpCollectiveStorageReused) {
  expect_caught(
      [](int* /*out*/, bool faulty) {
        FB_SHARED(storage, cub::WarpReduce<int>::TempStorage[kThreads / kWarpSize]);
        cub::WarpReduce<int>(storage[threadIdx.x / kWarpSize]).Sum(1);
        if (!faulty) __syncwarp();
        cub::WarpReduce<int>(storage[threadIdx.x / kWarpSize]).Sum(2);
      },
      "data race");
}

TEST(Faults, LastBlockReadsWithoutAFence) {
  expect_caught(
      [](int* out, bool faulty) {
        if (threadIdx.x != 0) return;
        out[2 + blockIdx.x] = 1;
        if (!faulty) __threadfence();
        if (atomicAdd(out, 1) == 1) out[1] = out[2] + out[3];
      },
      "data race");
}

#else

TEST(Faults, MissingBarrierGivesAWrongResultInEveryOrder) {
  for (const auto order : {emulator::Order::kForward, emulator::Order::kReverse, emulator::Order::kShuffled}) {
    emulator::controls()->order = order;
    EXPECT_EQ(run(pass_through_shared, false)[0], 2 * kThreads);
    EXPECT_LT(run(pass_through_shared, true)[0], 2 * kThreads);
  }
}

#endif

}  // namespace
}  // namespace foldboost::gpu
