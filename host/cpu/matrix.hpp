// Binned data on the CPU, in two layouts.
//
// Splitting a node reads one column, so every column is stored by itself, for the rows of all sets. Each set starts at
// a multiple of 64 rows, a *word*.
//
// A histogram reads many columns of a few rows, so the training rows are stored by row as well. Dense columns share
// *panels*, up to a cache line wide. Each byte of a panel's row is a *bundle*: one column, or several few-valued ones
// as the digits of one number, so that a single addition serves them all. A column that mostly holds one bin lists only
// its other cells, in a *sparse block*; the common bin's sums are what is left of the node's. Columns with more than
// 256 bins have panels of their own, with two bytes a cell. These choices change no result.
#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "train/backend.hpp"
#include "train/bundles.hpp"

namespace foldboost::cpu {

inline constexpr size_t kWordRows = 64;
inline constexpr uint32_t kByteBins = 256;

/// A sparse row is padded to a multiple of this many entries, with slots below this number that belong to no column.
inline constexpr uint32_t kSparseStep = 4;

enum class Home : uint8_t { kNone, kPanel, kSparse };

struct StoredColumn {
  uint32_t bins = 0;
  uint8_t* bytes = nullptr;    // Its cells if it has at most kByteBins bins,
  uint16_t* shorts = nullptr;  // and otherwise.
  uint32_t common_bin = 0;
  double uncommon_share = 1;  // Of the sample.
  uint32_t first_bin = 0;     // Of its digit in a bundle: 1 where no training row is missing.
  Home home = Home::kNone;
  uint32_t block = 0;   // Which panel or sparse block.
  uint32_t offset = 0;  // Its place in a row of the panel, or the slot of its bin 0 in the sparse block.
};

/// A panel's row is read this many bytes at a time.
inline constexpr size_t kWindowBytes = 32;

struct Panel {
  size_t cell_bytes = 1;
  std::vector<Bundle> bundles;  // The first column of each is its highest digit.
  size_t width = 0;             // In bytes.
  Buffer<uint8_t> cells;
};

struct SparseBlock {
  std::vector<uint32_t> columns;
  uint32_t slots = kSparseStep;
  Buffer<size_t> starts;  // For each row and one more.
  Buffer<uint16_t> entries;
};

struct Matrix : BinnedData {
  std::vector<size_t> set_begin;
  size_t padded_rows = 0;
  std::vector<StoredColumn> stored;
  Buffer<uint8_t> cells;
  std::vector<Panel> panels;
  std::vector<SparseBlock> sparse;

  size_t training_rows() const { return set_rows[0]; }
  size_t training_words() const { return ceil_div(training_rows(), kWordRows); }
};

/// Finds the cuts, and stores the columns in both layouts.
std::shared_ptr<const Matrix> bin_matrix(const BinRequest& request);

/// Decides which columns go to which panels and sparse blocks.
void choose_homes(Matrix& matrix);

/// Fills the panels and the sparse blocks from the columns.
void store_by_row(Matrix& matrix);

}  // namespace foldboost::cpu
