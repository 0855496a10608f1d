// Binned data on the device.
//
// Every set is held by column: parting rows and scoring them read one column for many rows. A *narrow* column, of at
// most kNarrowBins bins, takes a byte for a row, and a *wide* one two. The training set's narrow columns are held by
// row as well, since a histogram reads many columns of scattered rows. Each byte of a row is a bundle (see
// train/bundles.hpp), which is *joint* if it has more than one *member*.
#pragma once

#include <span>
#include <vector>

#include "core/portable.hpp"
#include "cuda/buffer.hpp"
#include "train/backend.hpp"

namespace foldboost::gpu {

inline constexpr uint32_t kNarrowBins = 256;

/// Rows are padded to a multiple of this many bytes, which is both a memory sector and a warp.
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

/// A column adds (bin - first_bin) * worth to its bundle's value.
struct Numeral {
  uint16_t radix = 0;
  uint8_t worth = 1;
  uint8_t first_bin = 0;  // 1 in a joint bundle, if no training row is in bin 0.

  FB_HD uint32_t bins() const { return uint32_t{radix} + first_bin; }
};

struct Member {
  int32_t column;
  uint32_t slab;
  Numeral numeral;
};

struct RowByte {
  uint32_t first_member;
  uint32_t end_member;
  uint32_t values;

  FB_HD bool is_joint() const { return end_member - first_member > 1; }
};

/// The usable narrow columns of the training set.
struct RowMajor {
  const uint8_t* bytes = nullptr;
  const RowByte* bundles = nullptr;  // Those with the most values come first, so that neighbours have about as many.
  const Member* members = nullptr;
  uint32_t stride = 0;  // A multiple of kTileColumns; the padding is 0.
  uint32_t bundle_count = 0;
  uint32_t member_count = 0;
  uint32_t most_values = 0;
};

/// To make one: set `columns` and `set_rows`, call allocate(), queue the filling of each by_column(), call pack_rows().
class DeviceBins : public BinnedData {
 public:
  void allocate(Context& context);

  /// For each column, `uses_bin_0` is 0 only if no training row is in that bin. `bundle_values` is the Tuning's.
  void pack_rows(Context& context, std::span<const uint32_t> uses_bin_0, uint32_t bundle_values);

  const std::vector<ColumnPlace>& places() const { return places_; }
  ColumnMajor by_column(size_t set) const;
  const RowMajor& by_row() const { return by_row_; }

 private:
  std::vector<ColumnPlace> places_;
  std::vector<Buffer<uint8_t>> sets_;
  Buffer<uint8_t> rows_;
  Buffer<RowByte> bundles_;
  Buffer<Member> members_;
  RowMajor by_row_;
};

}  // namespace foldboost::gpu
