#include <algorithm>

#include "cuda/launch.cuh"
#include "cuda/matrix.cuh"
#include "cuda/tuning.hpp"
#include "train/bundles.hpp"

namespace foldboost::gpu {
namespace {

constexpr size_t kSectorBytes = 32;

size_t pitch_of(uint32_t rows) { return ceil_div<size_t>(rows, kSectorBytes) * kSectorBytes; }

__device__ uint32_t bundle_value(const ColumnMajor& from, const RowMajor& layout, uint32_t position, size_t row) {
  const RowByte bundle = layout.bundles[position];
  uint32_t value = 0;
#pragma unroll 1
  for (uint32_t i = bundle.first_member; i < bundle.end_member; ++i) {
    const Member member = layout.members[i];
    value += (from.narrow({member.slab})[row] - member.numeral.first_bin) * member.numeral.worth;
  }
  return value;
}

/// A thread gathers one tile of one row. A warp so reads a whole sector of each column, and writes whole sectors.
__global__ void pack_rows_kernel(ColumnMajor from, uint32_t rows, RowMajor layout, uint4* to) {
  const uint32_t tiles = layout.stride / kTileColumns;
  for (size_t i = grid_thread(); i < size_t{rows} * tiles; i += grid_threads()) {
    const size_t row = i % rows;
    const auto tile = static_cast<uint32_t>(i / rows);
    uint32_t words[kTileColumns / 4] = {};
#pragma unroll
    for (uint32_t lane = 0; lane < kTileColumns; ++lane) {
      const uint32_t position = tile * kTileColumns + lane;
      if (position < layout.bundle_count) words[lane / 4] |= bundle_value(from, layout, position, row) << lane % 4 * 8;
    }
    uint4* sector = to + (row * tiles + tile) * 2;
    sector[0] = {words[0], words[1], words[2], words[3]};
    sector[1] = {words[4], words[5], words[6], words[7]};
  }
}

/// The narrow columns, ready to be bundled.
struct Narrow {
  std::span<const ColumnPlace> places;
  std::vector<uint32_t> columns;
  std::vector<uint32_t> radices;  // For every column.

  /// In the order of a row. A column that is alone keeps its bin as its value.
  std::vector<Bundle> bundled(uint32_t most_values) const {
    std::vector<Bundle> bundles = make_bundles(columns, radices, most_values);
    for (Bundle& bundle : bundles) {
      if (bundle.columns.size() == 1) bundle.values = places[bundle.columns[0]].bins;
    }
    std::ranges::stable_sort(bundles, std::greater(), &Bundle::values);
    return bundles;
  }
};

/// Larger bundles make fewer tiles to add each row to, but higher ones to clear and flush. Both are counted in bins.
std::vector<Bundle> cheapest_bundles(const Narrow& narrow, uint32_t rows) {
  const uint32_t adding = std::min(rows / kRowsPerTileBin, kNarrowBins);
  std::vector<Bundle> best;
  size_t least = SIZE_MAX;
  for (uint32_t most_values = 2; most_values <= kNarrowBins; most_values *= 2) {
    std::vector<Bundle> bundles = narrow.bundled(most_values);
    size_t cost = 0;
    for (size_t first = 0; first < bundles.size(); first += kTileColumns) cost += adding + bundles[first].values;
    if (cost >= least) continue;
    least = cost;
    best = std::move(bundles);
  }
  return best;
}

/// The largest column is the lowest digit, whose sums take the most work, so that the most warps share that work.
void add_members(const Narrow& narrow, const Bundle& bundle, std::vector<Member>& members) {
  uint32_t worth = 1;
  for (const uint32_t c : bundle.columns) {
    const ColumnPlace place = narrow.places[c];
    const uint32_t radix = bundle.columns.size() == 1 ? place.bins : narrow.radices[c];
    const Numeral numeral{static_cast<uint16_t>(radix), static_cast<uint8_t>(worth),
                          static_cast<uint8_t>(place.bins - radix)};
    members.push_back({static_cast<int32_t>(c), place.slab, numeral});
    worth *= radix;
  }
}

}  // namespace

void DeviceBins::allocate(Context& context) {
  uint32_t slabs = 0;
  for (const ColumnCuts& column : columns) {
    places_.push_back({slabs, static_cast<uint32_t>(column.cuts.size()) + 1});
    slabs += places_.back().is_wide() ? 2 : 1;
  }
  for (const uint32_t rows : set_rows) sets_.emplace_back(context, slabs * pitch_of(rows));
}

void DeviceBins::pack_rows(Context& context, std::span<const uint32_t> uses_bin_0, uint32_t bundle_values) {
  Narrow narrow{places_};
  for (uint32_t c = 0; c < places_.size(); ++c) {
    if (columns[c].usable() && !places_[c].is_wide()) narrow.columns.push_back(c);
    narrow.radices.push_back(places_[c].bins - (uses_bin_0[c] != 0 ? 0 : 1));
  }
  std::vector<RowByte> bundles;
  std::vector<Member> members;
  for (const Bundle& bundle :
       bundle_values != 0 ? narrow.bundled(bundle_values) : cheapest_bundles(narrow, set_rows[0])) {
    const auto first = static_cast<uint32_t>(members.size());
    add_members(narrow, bundle, members);
    bundles.push_back({first, static_cast<uint32_t>(members.size()), bundle.values});
  }
  const auto count = static_cast<uint32_t>(bundles.size());
  const uint32_t stride = ceil_div(count, kTileColumns) * kTileColumns;
  rows_ = Buffer<uint8_t>(context, size_t{stride} * set_rows[0]);
  bundles_ = to_device(context, bundles);
  members_ = to_device(context, members);
  by_row_ = {.bytes = rows_.data(),
             .bundles = bundles_.data(),
             .members = members_.data(),
             .stride = stride,
             .bundle_count = count,
             .member_count = static_cast<uint32_t>(members.size()),
             .most_values = bundles.empty() ? 0 : bundles.front().values};
  launch(context, pack_rows_kernel, cover(context, rows_.size() / kTileColumns), by_column(0), set_rows[0], by_row_,
         reinterpret_cast<uint4*>(rows_.data()));
}

ColumnMajor DeviceBins::by_column(size_t set) const { return {sets_[set].data(), pitch_of(set_rows[set])}; }

}  // namespace foldboost::gpu
