#include "cpu/sections.hpp"

#include <algorithm>
#include <numeric>

namespace foldboost::cpu {
namespace {

constexpr size_t kHistogramBytes = size_t{1} << 30;

/// Each section lists the rows and fetches their gradients again, so it takes whole blocks until it has this many bins.
constexpr size_t kLeastEntries = 12000;

}  // namespace

void Sections::start(const Matrix& matrix, std::span<const int32_t> columns, const TreeRows& tree) {
  tree_ = tree;
  const auto block_of = [&](int32_t column) {
    const StoredColumn& stored = matrix.stored[column];
    return stored.block + (stored.home == Home::kSparse ? matrix.panels.size() : 0);
  };
  std::vector<size_t> bins(matrix.panels.size() + matrix.sparse.size());
  for (const int32_t column : columns) bins[block_of(column)] += matrix.stored[column].bins;
  entries_ = std::reduce(bins.begin(), bins.end());

  std::vector<size_t> section_of(bins.size());
  size_t last = 0;
  for (size_t block = 0, held = 0, left = entries_; block < bins.size(); ++block) {
    if (std::min(held, left) >= kLeastEntries) {
      ++last;
      held = 0;
    }
    section_of[block] = last;
    held += bins[block];
    left -= bins[block];
  }
  std::vector<std::vector<int32_t>> members(last + 1);
  for (const int32_t column : columns) members[section_of[block_of(column)]].push_back(column);
  layouts_.clear();
  for (const auto& own : members) layouts_.emplace_back(matrix, own);
  while (pools_.size() < size()) pools_.emplace_back();
  resize(1);
}

Sums Sections::build(int32_t branch, size_t section, const RowList& rows) {
  BuiltHistogram built = build_histogram(layouts_[section], tree_, rows, pools_[section]);
  at(branch, section) = std::move(built.histogram);
  return built.total;
}

void Sections::subtract(int32_t parent, int32_t child, int32_t sibling, size_t section, uint32_t sibling_rows) {
  at(sibling, section) = cpu::subtract(std::move(at(parent, section)), at(child, section),
                                       tree_.needs_wide_sums(sibling_rows), pools_[section]);
}

void Sections::release(int32_t branch) {
  for (size_t section = 0; section < size(); ++section) release(branch, section);
}

bool Sections::has_room() const { return pools_[0].lent() * entries_ * sizeof(Sums) < kHistogramBytes; }

}  // namespace foldboost::cpu
