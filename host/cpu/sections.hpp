// A tree's histograms. Its columns are cut into *sections*, and a branch has a histogram for each. A thread then
// builds, subtracts and searches one section while it is in the cache, and a wide table keeps many threads busy on one
// branch.
#pragma once

#include <deque>
#include <vector>

#include "cpu/histogram.hpp"

namespace foldboost::cpu {

/// Threads may work on different branches or sections at once, except during start() and resize().
class Sections {
 public:
  /// Begins a tree on those columns, with room for the root. There is at least one section.
  void start(const Matrix& matrix, std::span<const int32_t> columns, const TreeRows& tree);
  void resize(size_t branches) { histograms_.resize(branches * size()); }

  size_t size() const { return layouts_.size(); }
  const HistogramLayout& layout(size_t section) const { return layouts_[section]; }
  Histogram& at(int32_t branch, size_t section) { return histograms_[branch * size() + section]; }

  /// Returns the rows' total.
  Sums build(int32_t branch, size_t section, const RowList& rows);

  /// Uses up the parent's histogram.
  void subtract(int32_t parent, int32_t child, int32_t sibling, size_t section, uint32_t sibling_rows);

  void release(int32_t branch, size_t section) { pools_[section].release(at(branch, section)); }
  void release(int32_t branch);

  /// Whether more may be kept for later. A branch that has none builds both its children from their rows.
  bool has_room() const;

 private:
  TreeRows tree_{};
  std::vector<HistogramLayout> layouts_;
  size_t entries_ = 0;
  std::deque<HistogramPool> pools_;
  std::vector<Histogram> histograms_;
};

}  // namespace foldboost::cpu
