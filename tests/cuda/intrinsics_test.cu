// What the emulator must agree on with a GPU. The expected values follow from CUDA's and CUB's documentation.
#include <gmock/gmock.h>

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "cuda/buffer.hpp"
#include "cuda/graph.hpp"
#include "cuda/launch.cuh"
#include "cuda/primitives.hpp"

namespace foldboost::gpu {
namespace {

using testing::ElementsAre;

constexpr unsigned kThreads = 96;

/// Sets a bit of `wrong` for each check that fails.
struct Checks {
  uint32_t* wrong;
  unsigned next = 0;

  __device__ void operator()(bool right) { atomicOr(wrong, (right ? 0U : 1U) << next++); }
};

__global__ void check_warps(uint32_t* wrong) {
  Checks check{wrong};
  const unsigned lane = threadIdx.x % kWarpSize;
  check(__shfl_sync(kAllLanes, uint64_t{lane} << 40, 35) == uint64_t{3} << 40);
  check(__shfl_sync(kAllLanes, lane, 1, 8) == lane / 8 * 8 + 1);
  check(__shfl_up_sync(kAllLanes, lane, 2) == (lane < 2 ? lane : lane - 2));
  check(__shfl_down_sync(kAllLanes, lane, 2, 16) == (lane % 16 >= 14 ? lane : lane + 2));
  check(__shfl_xor_sync(kAllLanes, lane, 5) == (lane ^ 5));
  check(__ballot_sync(kAllLanes, lane % 4 == 0) == 0x11111111);
  check(__ballot_sync(lane < 8 ? 0xFF : ~0xFFU, 1) == (lane < 8 ? 0xFF : ~0xFFU));
  check(__any_sync(kAllLanes, lane == 7) != 0 && __all_sync(kAllLanes, lane != 7) == 0);
  check(__match_any_sync(kAllLanes, lane / 4) == 0xFU << lane / 4 * 4);
  check(__syncthreads_count(lane == 0) == kThreads / kWarpSize);
  check(__byte_perm(0x33221100, 0x77665544, 0x0527) == 0x00552277);
}

__global__ void check_collectives(uint32_t* wrong) {
  FB_SHARED(block_scan, cub::BlockScan<unsigned, kThreads>::TempStorage);
  FB_SHARED(block_sum, cub::BlockReduce<unsigned, kThreads>::TempStorage);
  FB_SHARED(warp_scan, cub::WarpScan<unsigned>::TempStorage[kThreads / kWarpSize]);
  FB_SHARED(warp_sum, cub::WarpReduce<unsigned, 8>::TempStorage[kThreads / 8]);
  Checks check{wrong};
  const unsigned own = threadIdx.x;
  unsigned before = 0;
  unsigned total = 0;
  cub::BlockScan<unsigned, kThreads>(block_scan).ExclusiveSum(own, before, total);
  check(before == own * (own - 1) / 2 && total == kThreads * (kThreads - 1) / 2);
  check(cub::BlockReduce<unsigned, kThreads>(block_sum).Sum(2, 50) == 100 || own != 0);
  cub::WarpScan<unsigned>(warp_scan[own / kWarpSize]).InclusiveSum(1, before);
  check(before == own % kWarpSize + 1);
  check(cub::WarpReduce<unsigned, 8>(warp_sum[own / 8]).Sum(own) == 8 * own + 28 || own % 8 != 0);
}

TEST(Intrinsics, DoAsDocumented) {
  const auto context = std::make_shared<Context>(0);
  const auto wrong = zeroed<uint32_t>(*context, 2);
  launch(*context, check_warps, {2, kThreads}, wrong.data());
  launch(*context, check_collectives, {2, kThreads}, wrong.data() + 1);
  EXPECT_THAT(to_host(*context, wrong), ElementsAre(0, 0));
}

__global__ void count_to_multiple(uint32_t* count, uint32_t divisor, LoopHandle loop) {
  cudaGraphSetConditional(loop, ++*count % divisor != 0 ? 1 : 0);
}

TEST(Graph, LoopsUntilAKernelSaysStopOnEachReplay) {
  const auto context = std::make_shared<Context>(0);
  const auto counts = zeroed<uint32_t>(*context, 2);
  const Graph graph(*context, [&] {
    Graph::loop(*context,
                [&](LoopHandle loop) { launch(*context, count_to_multiple, {1, 1}, counts.data(), 5, loop); });
    inclusive_sum(*context, counts.data(), counts.data(), 2);
  });
  graph.launch();
  graph.launch();
  EXPECT_THAT(to_host(*context, counts), ElementsAre(10, 15));
}

TEST(Primitives, SortAndScan) {
  const auto context = std::make_shared<Context>(0);
  const auto keys = to_device(*context, std::vector<uint32_t>{0x13, 0x22, 0x03, 0x31});
  const auto values = to_device(*context, std::vector<uint32_t>{1, 2, 3, 4});
  const Buffer<uint32_t> first(*context, 4);
  const Buffer<uint32_t> second(*context, 4);
  sort_pairs(*context, keys.data(), first.data(), values.data(), second.data(), 4, {0, 4});
  EXPECT_THAT(to_host(*context, second), ElementsAre(4, 2, 1, 3));
  exclusive_sum(*context, values.data(), first.data(), 4);
  EXPECT_THAT(to_host(*context, first), ElementsAre(0, 1, 3, 6));
}

// CUB's documents call a segment of one key empty, but its kernel copies that key, and finding cuts relies on it.
TEST(Primitives, SegmentsOfNoKeyOneKeyAndMore) {
  const auto context = std::make_shared<Context>(0);
  const auto keys = to_device(*context, std::vector<uint64_t>{7, 0, 0x31, 0x12, 0x11, 0});
  const auto begins = to_device(*context, std::vector<uint32_t>{0, 1, 2});
  const auto ends = to_device(*context, std::vector<uint32_t>{1, 1, 5});
  const Buffer<uint64_t> sorted(*context, keys.size());
  sort_segments(*context, keys.data(), sorted.data(), keys.size(), begins.data(), ends.data(), 3, {.begin = 4});
  EXPECT_THAT(to_host(*context, sorted), ElementsAre(7, testing::_, 0x12, 0x11, 0x31, testing::_));
}

}  // namespace
}  // namespace foldboost::gpu
