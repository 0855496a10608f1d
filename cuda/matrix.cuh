// Binned data on the device.
//
// Every set is held by column: parting rows and scoring them read one column for many rows. A *narrow* column, of at
// most kNarrowBins bins, takes a byte for a row, and a *wide* one two. The training set's narrow columns are held by
// row as well, since a histogram reads many columns of scattered rows.
#pragma once

#include <vector>

#include "core/portable.hpp"
#include "cuda/buffer.hpp"
#include "train/backend.hpp"

namespace foldboost::gpu {

inline constexpr uint32_t kNarrowBins = 256;

/// Rows are padded to a multiple of this many columns, which is both a memory sector and a warp.
inline constexpr uint32_t kTileColumns = 32;

/// Where a column lies in each set's ColumnMajor.
struct ColumnPlace {
  uint32_t slab = 0;  // The bytes that one row has in all the columns before it.
  uint32_t bins = 0;

  FB_HD bool is_wide() const { return bins > kNarrowBins; }
};

/// One set's bins.
struct ColumnMajor {
  uint8_t* bytes = nullptr;
  size_t pitch = 0;  // The rows, rounded up so that each column begins a sector.

  FB_HD uint8_t* narrow(ColumnPlace place) const { return bytes + place.slab * pitch; }
  FB_HD uint16_t* wide(ColumnPlace place) const { return reinterpret_cast<uint16_t*>(narrow(place)); }

  FB_HD uint32_t get(ColumnPlace place, size_t row) const {
    return place.is_wide() ? wide(place)[row] : narrow(place)[row];
  }

  FB_HD void set(ColumnPlace place, size_t row, uint32_t bin) const {
    if (place.is_wide()) {
      wide(place)[row] = static_cast<uint16_t>(bin);
    } else {
      narrow(place)[row] = static_cast<uint8_t>(bin);
    }
  }
};

/// The usable narrow columns of the training set.
struct RowMajor {
  const uint8_t* bytes = nullptr;
  uint32_t stride = 0;  // A multiple of kTileColumns; the padding is 0.
};

/// To make one: set `columns` and `set_rows`, call allocate(), queue the filling of each by_column(), call pack_rows().
class DeviceBins : public BinnedData {
 public:
  void allocate(Context& context);
  void pack_rows(Context& context);

  const std::vector<ColumnPlace>& places() const { return places_; }
  ColumnMajor by_column(size_t set) const;
  RowMajor by_row() const;

  /// The column of each byte of a row. Those with the most bins come first, so that neighbours have about as many.
  const std::vector<int32_t>& row_order() const { return row_order_; }

 private:
  std::vector<ColumnPlace> places_;
  std::vector<int32_t> row_order_;
  std::vector<Buffer<uint8_t>> sets_;
  Buffer<uint8_t> rows_;
};

}  // namespace foldboost::gpu
