#pragma once

#include <type_traits>

#include "core/portable.hpp"

namespace foldboost {

/// How a column's cells are stored. Missing is NaN in a float type, and the lowest value of an integer type.
enum class Storage : uint8_t { kInt8, kInt16, kInt32, kInt64, kFloat32, kFloat64 };

template <class T>
FB_HD constexpr T missing_cell() {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(kMissing);
  } else {
    return static_cast<T>(uint64_t{1} << (8 * sizeof(T) - 1));
  }
}

template <class T>
FB_HD double cell_value(T cell) {
  return std::is_integral_v<T> && cell == missing_cell<T>() ? kMissing : static_cast<double>(cell);
}

/// Cells that someone else owns, in host or device memory.
struct ColumnView {
  const void* data = nullptr;
  int64_t stride = 1;  // In cells, so that a column of a row-major matrix needs no copy.
  Storage storage = Storage::kFloat64;

  /// Calls visitor(const T* cells) with the stored type.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
  template <class Visitor>
  FB_HD auto visit(const Visitor& visitor) const {
    switch (storage) {
      case Storage::kInt8:
        return visitor(static_cast<const int8_t*>(data));
      case Storage::kInt16:
        return visitor(static_cast<const int16_t*>(data));
      case Storage::kInt32:
        return visitor(static_cast<const int32_t*>(data));
      case Storage::kInt64:
        return visitor(static_cast<const int64_t*>(data));
      case Storage::kFloat32:
        return visitor(static_cast<const float*>(data));
      default:
        return visitor(static_cast<const double*>(data));
    }
  }

  /// The cell as a double, NaN if missing. Rounds integers beyond 2^53: keys and ids use visit().
  FB_HD double operator[](size_t row) const {
    const int64_t at = static_cast<int64_t>(row) * stride;
    return visit([at](const auto* cells) { return cell_value(cells[at]); });
  }

  FB_HD bool is_integer() const { return storage <= Storage::kInt64; }
};

}  // namespace foldboost
