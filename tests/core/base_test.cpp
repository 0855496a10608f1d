#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <random>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/sort.hpp"

namespace foldboost {
namespace {

size_t nested_sum() {
  std::atomic<size_t> sum = 0;
  parallel_for(
      7, [&](size_t i) { parallel_ranges(1000, 9, [&](size_t begin, size_t end) { sum += i * (end - begin); }); });
  return sum;
}

TEST(Parallel, NestedLoopsRunEachItemOnceForSeveralCallers) {
  const auto call = [] {
    const ThreadScope scope(5);
    for (int repeat = 0; repeat < 200; ++repeat) ASSERT_EQ(nested_sum(), 21'000);
  };
  const std::jthread other(call);
  call();
}

TEST(Parallel, AnExceptionReachesTheCaller) {
  const ThreadScope scope(4);
  const auto fail = [](size_t i) { i == 50 ? throw InputError("item {}", i) : void(); };
  EXPECT_THROW(parallel_for(3, [&](size_t) { parallel_for(100, fail); }), InputError);
  EXPECT_EQ(nested_sum(), 21'000);
}

TEST(Parallel, WorksInAForkedChild) {
  const ThreadScope scope(3);
  nested_sum();
  const pid_t child = fork();
  if (child == 0) _exit(nested_sum() == 21'000 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Sort, AgreesWithTheStandardSort) {
  std::mt19937_64 random(1);
  for (const size_t size : {0, 1, 64, 65, 5000, 40'000}) {
    for (const uint64_t mask : {0ULL, 7ULL, 0xFFFF000000ULL, 0x80000000000FFFFFULL, ~0ULL}) {
      std::vector<uint64_t> keys(size);
      for (uint64_t& key : keys) key = (random() & mask) ^ 0x1234;
      std::vector<uint64_t> expected = keys;
      std::ranges::sort(expected);
      radix_sort(keys, std::vector<uint64_t>(size).data());
      ASSERT_EQ(keys, expected) << size << " keys under mask " << mask;
    }
  }
}

TEST(Sort, KeepsEqualKeysInOrderOnAnyThreads) {
  using Item = std::pair<uint64_t, size_t>;
  std::mt19937_64 random(2);
  for (const size_t size : {0, 50, 3000, 150'000, 1'100'000}) {
    for (const uint64_t mask : {0ULL, 0x7FULL, 0x8000000000F0F0F0ULL, ~0ULL}) {
      std::vector<Item> items(size);
      for (size_t i = 0; i < size; ++i) items[i] = {(random() & mask) >> (i % 8 == 0 ? 0 : 40), i};
      std::vector<Item> expected = items;
      std::ranges::sort(expected);
      const ThreadScope scope(3);
      parallel_sort(std::span(items), std::vector<Item>(size).data(), [](const Item& item) { return item.first; });
      ASSERT_TRUE(items == expected) << size << " keys under mask " << mask;
    }
  }
}

}  // namespace
}  // namespace foldboost
