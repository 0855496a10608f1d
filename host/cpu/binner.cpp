#include "cpu/binner.hpp"

#include <algorithm>
#include <numeric>

#include "base/simd.hpp"
#include "base/sort.hpp"
#include "core/bins.hpp"
#include "cpu/matrix.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kBucketsPerCut = 64;
constexpr size_t kMostBuckets = 16384;
constexpr size_t kRowsPerBucket = 4;

/// An integer that never falls as the value rises.
int32_t float_order(double value) {
  const auto bits = bits_as<int32_t>(static_cast<float>(value + 0.0));
  return bits ^ (bits >> 31 & 0x7FFFFFFF);
}

void load_values(const ColumnView& view, std::span<const uint32_t> rows, double* __restrict values) {
  view.visit([&]<class T>(const T* cells) {
    std::array<T, Binner::kMostRows> taken;  // Gathering does not vectorise, and converting does.
    for (size_t i = 0; i < rows.size(); ++i) taken[i] = cells[rows[i] * view.stride];
    for (size_t i = 0; i < rows.size(); ++i) values[i] = cell_value(taken[i]);
  });
}

}  // namespace

void load_keys(const ColumnView& view, std::span<const uint32_t> rows, uint64_t* keys) {
  with_simd([=](auto) {
    std::array<double, Binner::kMostRows> values;
    load_values(view, rows, values.data());
    for (size_t i = 0; i < rows.size(); ++i) keys[i] = sort_key(values[i]);
  });
}

Binner::Binner(const BinnedData::ColumnCuts& column, size_t rows)
    : categorical_(column.categorical), cuts_(column.cuts.size()) {
  const auto finite = std::span(column.cuts).first(categorical_ ? cuts_ : cuts_ - 1);
  if (!finite.empty()) {
    lowest_ = float_order(finite.front());
    highest_ = float_order(finite.back());
  }
  const size_t buckets = std::min({kBucketsPerCut * cuts_, kMostBuckets, rows / kRowsPerBucket}) + 1;
  while (shift_ < 31 && bucket_of(kInfinity) >= buckets) ++shift_;
  std::vector<uint32_t> counts(bucket_of(kInfinity) + 1);
  for (const double cut : finite) most_in_bucket_ = std::max<size_t>(most_in_bucket_, ++counts[bucket_of(cut)]);
  first_cut_.resize(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), first_cut_.begin(), 0U);
  keys_.assign(cuts_ + most_in_bucket_ + 1, sort_key(kMissing));
  std::ranges::transform(column.cuts, keys_.begin(), sort_key);
}

uint32_t Binner::bucket_of(double value) const {
  return (static_cast<uint32_t>(clamped(float_order(value), lowest_, highest_)) - static_cast<uint32_t>(lowest_)) >>
         shift_;
}

template <class Bin>
void Binner::bin(const ColumnView& view, std::span<const uint32_t> rows, Bin* bins) const {
  with_simd([=, this](auto) {
    const size_t padded = ceil_div(rows.size(), kWordRows) * kWordRows;
    std::array<double, kMostRows> values;
    std::array<uint64_t, kMostRows> keys;
    std::array<uint32_t, kMostRows> places;  // First the buckets, then the number of cuts below.
    load_values(view, rows, values.data());
    std::fill(values.begin() + rows.size(), values.begin() + padded, kMissing);
    for (size_t i = 0; i < padded; ++i) {
      keys[i] = sort_key(values[i]);
      places[i] = bucket_of(values[i]);
    }
    const uint64_t* cuts = keys_.data();
    for (size_t i = 0; i < padded; i += kSearchLanes) {
      std::array<const uint64_t*, kSearchLanes> at;
      for (size_t j = 0; j < kSearchLanes; ++j) at[j] = cuts + first_cut_[places[i + j]];
      skip_lower_keys(at, most_in_bucket_, &keys[i]);
      for (size_t j = 0; j < kSearchLanes; ++j) places[i + j] = at[j] - cuts;
    }
    const auto finish = [&, count = cuts_](bool categorical) {
      for (size_t i = 0; i < padded; ++i) {
        bins[i] = static_cast<Bin>(bin_at(cuts, count, categorical, keys[i], keys[i] == sort_key(kMissing), places[i]));
      }
    };
    categorical_ ? finish(true) : finish(false);
  });
}

template void Binner::bin(const ColumnView&, std::span<const uint32_t>, uint8_t*) const;
template void Binner::bin(const ColumnView&, std::span<const uint32_t>, uint16_t*) const;

}  // namespace foldboost::cpu
