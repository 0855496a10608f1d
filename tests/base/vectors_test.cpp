#include "base/vectors.hpp"

#include <gtest/gtest.h>

#include <ranges>

namespace foldboost {
namespace {

constexpr std::array<size_t, 6> kCounts{0,        1, kLightRowsPerTask - 1, kLightRowsPerTask, kLightRowsPerTask + 1,
                                        1'500'000};

TEST(Vectors, HoldWhatOneThreadWouldPutInThem) {
  const ThreadScope threads(4);
  for (const size_t count : kCounts) {
    const auto all = std::views::iota(0U, static_cast<uint32_t>(count));
    const auto listed = [](auto numbers) { return std::ranges::to<std::vector>(numbers); };
    const auto test = [](size_t i) { return i * i % 7 < 2; };
    EXPECT_EQ(copy_of(tabulate<uint32_t>(count, std::identity())), listed(all));
    EXPECT_EQ(filled_vector(count, 2.5), std::vector(count, 2.5));
    const auto [passed, failed] = partition_indices(count, test);
    EXPECT_EQ(passed, listed(all | std::views::filter(test)));
    EXPECT_EQ(failed, listed(all | std::views::filter(std::not_fn(test))));
  }
}

TEST(Vectors, TheFirstFoundIsTheLowestWhicheverThreadFindsOne) {
  const ThreadScope threads(4);
  for (const size_t count : kCounts) {
    for (const size_t first : kCounts) {
      EXPECT_EQ(find_first(count, [&](size_t i) { return i >= first; }),
                first < count ? std::optional(first) : std::nullopt);
    }
  }
}

}  // namespace
}  // namespace foldboost
