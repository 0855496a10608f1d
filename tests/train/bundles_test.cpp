#include "train/bundles.hpp"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

namespace foldboost {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST(Bundles, SmallColumnsFillWhatLargeOnesLeave) {
  const std::vector<uint32_t> radices{2, 200, 16, 3, 16, 50, 9, 2};
  EXPECT_THAT(make_bundles({0, 1, 2, 3, 4, 5, 7}, radices, 256),
              ElementsAre(FieldsAre(ElementsAre(1), 200), FieldsAre(ElementsAre(5, 3), 150),
                          FieldsAre(ElementsAre(2, 4), 256), FieldsAre(ElementsAre(0, 7), 4)));
}

TEST(Bundles, EachColumnIsInOneAndTheLimitHolds) {
  std::mt19937 random(1);
  for (const uint32_t most_values : {1, 4, 37, 256}) {
    std::vector<uint32_t> radices(300);
    for (uint32_t& radix : radices) radix = 1 + random() % (1U << random() % 9);
    std::vector<uint32_t> columns(radices.size());
    std::iota(columns.begin(), columns.end(), 0);
    std::vector<uint32_t> placed;
    for (const Bundle& bundle : make_bundles(columns, radices, most_values)) {
      uint32_t values = 1;
      for (const uint32_t c : bundle.columns) values *= radices[placed.emplace_back(c)];
      EXPECT_EQ(bundle.values, values);
      EXPECT_TRUE(bundle.columns.size() == 1 || (values <= most_values && most_values > 1));
    }
    std::ranges::sort(placed);
    EXPECT_EQ(placed, columns);
  }
}

}  // namespace
}  // namespace foldboost
