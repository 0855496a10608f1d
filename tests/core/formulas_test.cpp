// The formulas that the naive trainer shares with the back ends, each against an independent statement of it.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "core/bins.hpp"
#include "core/growth.hpp"
#include "core/ranked.hpp"
#include "core/sampling.hpp"

namespace foldboost {
namespace {

TEST(Math, AgreesWithTheStandardLibrary) {
  for (int i = -8600; i <= 8600; ++i) {
    const double x = i * 0.0100037;
    const auto narrow = static_cast<float>(x);
    ASSERT_NEAR(portable_exp(narrow) / std::exp(double{narrow}), 1, 2e-7) << x;
    ASSERT_NEAR(portable_exp(8 * x) / std::exp(8 * x), 1, 5e-16) << x;
    ASSERT_NEAR(portable_log(std::exp(8 * x)), std::log(std::exp(8 * x)), 4e-16 * std::abs(8 * x)) << x;
    ASSERT_NEAR(portable_log(1 + x / 100), std::log(1 + x / 100), 4e-16 * std::abs(std::log(1 + x / 100))) << x;
  }
  EXPECT_EQ(portable_exp(0.0), 1);
  EXPECT_TRUE(std::isfinite(portable_exp(kInfinity)));
}

TEST(SortKey, OrdersAsTheValuesDo) {
  const std::vector values{-kInfinity, -3.0, -1e-310, 0.0, 1e-310, 2.0, kInfinity};
  for (size_t i = 0; i < values.size(); ++i) {
    EXPECT_EQ(from_sort_key(sort_key(values[i])), values[i]);
    EXPECT_LT(sort_key(values[i]), sort_key(i + 1 < values.size() ? values[i + 1] : -kMissing));
  }
  EXPECT_EQ(sort_key(-0.0), sort_key(0.0));
}

TEST(Rounding, IsUnbiasedBelowOneQuantum) {
  constexpr int kRows = 400'000;
  const Scale scale{1, 1, 1};
  Sums sums;
  for (uint32_t row = 0; row < kRows; ++row) {
    const Quanta quanta = to_quanta({-1e-5F, 2e-5F}, scale, rounding_key(0, 0, 0), row);
    sums = sums + Sums{quanta.g, quanta.h};
  }
  EXPECT_NEAR(static_cast<double>(sums.g) * scale.g_unit() / kRows, -1e-5, 2e-7);
  EXPECT_NEAR(static_cast<double>(sums.h) * scale.h_unit() / kRows, 2e-5, 2e-7);
}

TEST(Rounding, DigitsFitSixteenBitsAndAddUp) {
  constexpr auto kHuge = static_cast<float>(kInfinity);
  for (const float value : {-kHuge, -1.9999999F, -0.3F, 0.0F, 1e-6F, 1.9999999F, kHuge, static_cast<float>(kMissing)}) {
    for (const int digits : {1, 2}) {
      const Quanta quanta = to_quanta({value, value}, {1, 1, digits}, 5, 6);
      int64_t total = 0;
      for (int d = 0; d < digits; ++d) {
        EXPECT_TRUE(std::in_range<int16_t>(digit_of(quanta, d, digits).g)) << value;
        total += digit_of(quanta, d, digits).g * (int64_t{1} << d * kDigitBits);
      }
      EXPECT_EQ(total, quanta.g);
    }
  }
}

TEST(Sampling, BagsHaveTheirShareAndDifferByRound) {
  constexpr uint32_t kRows = 100'000;
  const SamplingSettings settings{.bagging_fraction = 0.7};
  const Bag first = choose_bag(settings, 0.1, 0, kRows);
  const Bag second = choose_bag(settings, 0.1, 1, kRows);
  double in_first = 0;
  double in_both = 0;
  double neighbours = 0;
  for (uint32_t row = 0; row < kRows; ++row) {
    if (!first.draws(row, false)) continue;
    ++in_first;
    in_both += second.draws(row, false) ? 1 : 0;
    neighbours += first.draws(row + 1, false) ? 1 : 0;
  }
  EXPECT_NEAR(in_first / kRows, 0.7, 0.005);
  EXPECT_NEAR(in_both / kRows, 0.49, 0.005);
  EXPECT_NEAR(neighbours / kRows, 0.49, 0.005);
}

/// The values in each bin of a numeric column.
std::vector<std::vector<double>> binned(std::vector<double> values, const BinSettings& settings) {
  std::ranges::sort(values);
  std::vector<uint64_t> keys(values.size());
  std::ranges::transform(values, keys.begin(), sort_key);
  std::vector<double> cuts(kMostBins);
  cuts.resize(numeric_cuts({keys.data(), static_cast<uint32_t>(keys.size())}, settings, cuts.data()));
  std::vector<std::vector<double>> bins(cuts.size());
  for (const double value : values) bins.at(bin_of(cuts.data(), cuts.size(), false, value) - 1).push_back(value);
  return bins;
}

TEST(Search, TheQuickBoundNeverRulesOutASplitsOwnScore) {
  std::mt19937_64 random(8);
  const auto sized = [&](int bits) { return static_cast<int64_t>(random() >> (64 - bits) >> random() % bits); };
  const auto either_sign = [&](auto size) { return random() % 2 == 0 ? size : -size; };
  const auto maybe = [&](float value, float otherwise) { return random() % 2 == 0 ? value : otherwise; };
  int ruled_out = 0;
  for (int trial = 0; trial < 200'000; ++trial) {
    const int bits = trial % 2 == 0 ? 30 : 60;
    const Sums left{either_sign(sized(bits)), 1 + sized(bits)};
    const Sums right{either_sign(sized(bits)), 1 + sized(bits)};
    const auto any = [&] { return static_cast<float>(sized(bits)) / static_cast<float>(1 + sized(bits)); };
    const auto endless = static_cast<float>(kInfinity);
    const Search search{.rule = {maybe(any(), 0), maybe(any(), 0), maybe(any(), endless), maybe(any(), 0),
                                 either_sign(any()), maybe(-any(), -endless), maybe(any(), endless)},
                        .total = left + right,
                        .least_hessian = 1};
    for (const float score : {split_score<false>(search, search.rule, left.g, left.h, 0),
                              split_score<true>(search, search.rule, left.g, left.h, 0)}) {
      ASSERT_TRUE(score == 0 || may_reach(search, left.g, left.h, score)) << trial;
      ruled_out += may_reach(search, left.g, left.h, 1.001F * score) ? 0 : 1;
    }
  }
  EXPECT_GT(ruled_out, 100'000);
}

TEST(Bins, RunsAreTheStandardLibrarysEqualRanges) {
  std::mt19937 random(1);
  for (uint32_t size = 1; size < 200; ++size) {
    std::vector<uint64_t> keys(size);
    for (uint64_t& key : keys) key = random() % (1 + size % 17);
    std::ranges::sort(keys);
    const Sample sample{keys.data(), size};
    for (uint32_t i = 0; i < size; ++i) {
      const auto run = std::ranges::equal_range(keys, keys[i]);
      ASSERT_EQ(sample.run_begin(i), run.begin() - keys.begin());
      ASSERT_EQ(sample.run_end(i), run.end() - keys.begin());
    }
  }
}

TEST(Bins, FewValuesGetABinEach) {
  const double next = std::nextafter(1.0, 2.0);
  EXPECT_EQ(binned({-kInfinity, -1e308, 1, next, 1.7e308, kInfinity}, {.min_data_in_bin = 1}),
            (std::vector<std::vector<double>>{{-kInfinity}, {-1e308}, {1}, {next}, {1.7e308}, {kInfinity}}));
  EXPECT_EQ(binned({1, 2, 2, 3, 3, 3, 4}, {}), (std::vector<std::vector<double>>{{1, 2, 2}, {3, 3, 3}, {4}}));
}

TEST(Bins, ACommonValueGetsItsOwnAndTheRestShareEqually) {
  for (const double common : {-1.0, 5000.5, 1e9}) {
    std::vector<double> values(100'000, common);
    std::iota(values.begin(), values.begin() + 10'120, 0.0);
    const auto bins = binned(values, {});
    EXPECT_EQ(bins.size(), 254);
    for (const auto& bin : bins) {
      const bool holds_common = std::ranges::count(bin, common) > 0;
      EXPECT_TRUE(holds_common ? bin.size() < 89'880 + 20 : bin.size() >= 20 && bin.size() <= 41) << bin.size();
    }
  }
}

TEST(Bins, NeverEmptyNorTooMany) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<double> values(1 + random() % 400);
    for (double& value : values) value = std::floor(std::exp(std::normal_distribution(0.0, trial % 5 + 0.5)(random)));
    const BinSettings settings{3 + static_cast<int>(random() % 30), 1 + static_cast<int>(random() % 6)};
    const auto bins = binned(values, settings);
    ASSERT_LT(bins.size(), settings.max_bin);
    ASSERT_TRUE(std::ranges::none_of(bins, &std::vector<double>::empty)) << trial;
  }
}

TEST(Ranked, QuantilesCountWeightsAsCopies) {
  const std::vector keys{sort_key(1), sort_key(2), sort_key(4), sort_key(8)};
  const std::vector<int64_t> cumulative{0, 1, 1, 3, 6};  // As the list 1, 4, 4, 8, 8, 8.
  const Ranked weighted{keys.data(), cumulative.data(), 4};
  EXPECT_EQ(weighted.quantile(0.1), 1);
  EXPECT_EQ(weighted.quantile(0.3), 4);
  EXPECT_EQ(weighted.quantile(0.5), 6);
  EXPECT_EQ(weighted.quantile(0.99), 8);
  EXPECT_EQ((Ranked{keys.data(), nullptr, 4}.quantile(0.5)), 3);
  EXPECT_EQ((Ranked{keys.data(), nullptr, 3}.quantile(0.5)), 2);
}

}  // namespace
}  // namespace foldboost
