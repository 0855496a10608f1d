// Finding the cuts of many columns at once, as core/bins.hpp defines them.
#pragma once

#include <span>
#include <vector>

#include "core/column_view.hpp"
#include "core/settings.hpp"
#include "cuda/buffer.hpp"

namespace foldboost::gpu {

/// Columns that share their training rows. The rows and the cells are on the device.
struct CutRequest {
  std::vector<ColumnView> columns;
  std::vector<bool> categorical;
  const uint32_t* rows = nullptr;
  uint32_t row_count = 0;
  BinSettings settings;
};

/// Where one column's cuts lie among all.
struct CutPlace {
  size_t first = 0;
  uint32_t count = 0;
  bool has_missing = false;
};

struct Cuts {
  std::vector<CutPlace> places;  // [request][column]
  std::vector<double> on_host;
  Buffer<double> on_device;
};

/// Waits for the stream.
Cuts find_cuts(Context& context, std::span<const CutRequest> requests);

}  // namespace foldboost::gpu
