// Chooses each column's place in the row-wise layout, by what it will cost a histogram.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "cpu/matrix.hpp"

namespace foldboost::cpu {
namespace {

constexpr size_t kPanelBytes = 64;
constexpr uint32_t kMostSlots = 65536;
constexpr size_t kRowsPerJointValue = 128;  // Parting a bundle's sums must stay cheap beside adding a node's rows.

// What a row costs, in additions to a bundle. Trees that sample columns skip bundles, but not sparse cells.
constexpr double kSparseCellCost = 2.4;
constexpr double kSparseRowCost = 20;

uint32_t radix_of(const StoredColumn& stored) { return stored.bins - stored.first_bin; }

/// What a column would save by being sparse rather than a share of a bundle.
double sparse_saving(const StoredColumn& stored, uint32_t most_values) {
  const double per_bundle = std::floor(std::log2(most_values) / std::log2(std::max(radix_of(stored), 2U)));
  return 1 / std::max(per_bundle, 1.0) - kSparseCellCost * stored.uncommon_share;
}

void add_sparse(Matrix& matrix, uint32_t column) {
  StoredColumn& stored = matrix.stored[column];
  if (matrix.sparse.empty() || matrix.sparse.back().slots + stored.bins > kMostSlots) matrix.sparse.emplace_back();
  SparseBlock& block = matrix.sparse.back();
  stored.home = Home::kSparse;
  stored.block = matrix.sparse.size() - 1;
  stored.offset = std::exchange(block.slots, block.slots + stored.bins);
  block.columns.push_back(column);
}

void add_bundle(Matrix& matrix, Bundle bundle, size_t cell_bytes) {
  const auto has_room = [=](const Panel& panel) {
    return panel.cell_bytes == cell_bytes && panel.bundles.size() * cell_bytes < kPanelBytes;
  };
  if (matrix.panels.empty() || !has_room(matrix.panels.back())) matrix.panels.push_back({cell_bytes});
  for (const uint32_t c : bundle.columns) {
    StoredColumn& stored = matrix.stored[c];
    stored.home = Home::kPanel;
    stored.block = matrix.panels.size() - 1;
    stored.offset = matrix.panels.back().bundles.size();
    if (bundle.columns.size() == 1) stored.first_bin = 0;  // Alone, its value is its bin.
  }
  matrix.panels.back().bundles.push_back(std::move(bundle));
}

}  // namespace

void choose_homes(Matrix& matrix) {
  const auto most_values =
      static_cast<uint32_t>(std::clamp<size_t>(matrix.training_rows() / kRowsPerJointValue, 4, kByteBins));
  std::vector<uint32_t> dense;
  double total_saving = 0;
  for (uint32_t c = 0; c < matrix.stored.size(); ++c) {
    StoredColumn& stored = matrix.stored[c];
    if (!matrix.columns[c].usable()) continue;
    if (stored.bins > kByteBins) {
      add_bundle(matrix, {{c}, stored.bins}, sizeof(uint16_t));
      continue;
    }
    stored.first_bin = std::memchr(stored.bytes, 0, matrix.training_rows()) == nullptr ? 1 : 0;
    total_saving += std::max(sparse_saving(stored, most_values), 0.0);
    dense.push_back(c);
  }
  std::erase_if(dense, [&](uint32_t c) {
    const bool sparse = total_saving > kSparseRowCost && sparse_saving(matrix.stored[c], most_values) > 0;
    if (sparse) add_sparse(matrix, c);
    return sparse;
  });
  std::vector<uint32_t> radices(matrix.stored.size());
  std::ranges::transform(matrix.stored, radices.begin(), radix_of);
  for (Bundle& bundle : make_bundles(dense, radices, most_values)) add_bundle(matrix, std::move(bundle), 1);
}

}  // namespace foldboost::cpu
