#include <algorithm>

#include "cuda/launch.cuh"
#include "cuda/matrix.cuh"

namespace foldboost::gpu {
namespace {

constexpr size_t kSectorBytes = 32;

size_t pitch_of(uint32_t rows) { return ceil_div<size_t>(rows, kSectorBytes) * kSectorBytes; }

/// A thread gathers one tile of one row. A warp so reads a whole sector of each column, and writes whole sectors.
__global__ void pack_rows_kernel(ColumnMajor from, uint32_t rows, const ColumnPlace* places, uint32_t columns,
                                 uint4* to) {
  const uint32_t tiles = ceil_div(columns, kTileColumns);
  for (size_t i = grid_thread(); i < size_t{rows} * tiles; i += grid_threads()) {
    const size_t row = i % rows;
    const auto tile = static_cast<uint32_t>(i / rows);
    uint32_t words[kTileColumns / 4] = {};
#pragma unroll
    for (uint32_t lane = 0; lane < kTileColumns; ++lane) {
      const uint32_t column = tile * kTileColumns + lane;
      if (column < columns) words[lane / 4] |= uint32_t{from.narrow(places[column])[row]} << lane % 4 * 8;
    }
    uint4* sector = to + (row * tiles + tile) * 2;
    sector[0] = {words[0], words[1], words[2], words[3]};
    sector[1] = {words[4], words[5], words[6], words[7]};
  }
}

}  // namespace

void DeviceBins::allocate(Context& context) {
  uint32_t slabs = 0;
  for (const ColumnCuts& column : columns) {
    const ColumnPlace place{slabs, static_cast<uint32_t>(column.cuts.size()) + 1};
    if (column.usable() && !place.is_wide()) row_order_.push_back(static_cast<int32_t>(places_.size()));
    places_.push_back(place);
    slabs += place.is_wide() ? 2 : 1;
  }
  std::ranges::stable_sort(row_order_, [&](int32_t a, int32_t b) { return places_[a].bins > places_[b].bins; });
  for (const uint32_t rows : set_rows) sets_.emplace_back(context, slabs * pitch_of(rows));
  rows_ = Buffer<uint8_t>(context, size_t{by_row().stride} * set_rows[0]);
}

void DeviceBins::pack_rows(Context& context) {
  std::vector<ColumnPlace> ordered;
  ordered.reserve(row_order_.size());
  for (const int32_t column : row_order_) ordered.push_back(places_[column]);
  const Buffer<ColumnPlace> on_device = to_device(context, ordered);
  launch(context, pack_rows_kernel, cover(context, rows_.size() / kTileColumns), by_column(0), set_rows[0],
         on_device.data(), static_cast<uint32_t>(ordered.size()), reinterpret_cast<uint4*>(rows_.data()));
}

ColumnMajor DeviceBins::by_column(size_t set) const { return {sets_[set].data(), pitch_of(set_rows[set])}; }

RowMajor DeviceBins::by_row() const {
  return {rows_.data(), ceil_div(static_cast<uint32_t>(row_order_.size()), kTileColumns) * kTileColumns};
}

}  // namespace foldboost::gpu
