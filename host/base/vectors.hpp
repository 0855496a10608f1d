// Vectors with a cell for each row. Beside a GPU, making and checking these on one thread can outlast the training.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "base/parallel.hpp"

namespace foldboost {

/// For a loop that does little for each row.
inline constexpr size_t kLightRowsPerTask = 65536;

/// Has all threads fetch the pages of fresh memory that is about to be filled, as huge pages where the system has them.
void prepare_pages(void* memory, size_t bytes);

/// An empty vector that is about to get `count` cells.
template <class T>
std::vector<T> vector_with_room(size_t count) {
  std::vector<T> cells;
  cells.reserve(count);
  prepare_pages(cells.data(), count * sizeof(T));
  return cells;
}

template <class T>
std::vector<T> filled_vector(size_t count, T value = {}) {
  std::vector<T> cells = vector_with_room<T>(count);
  cells.resize(count, value);
  return cells;
}

template <class T>
std::vector<T> copy_of(const std::vector<T>& cells) {
  std::vector<T> copy = vector_with_room<T>(cells.size());
  copy.assign(cells.begin(), cells.end());
  return copy;
}

/// cell_at(i) for each i below count, in any order.
template <class T, class CellAt>
std::vector<T> tabulate(size_t count, const CellAt& cell_at) {
  std::vector<T> cells = vector_with_room<T>(count);
  cells.resize(count);
  parallel_ranges(count, kLightRowsPerTask, [&, to = cells.data()](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) to[i] = static_cast<T>(cell_at(i));
  });
  return cells;
}

/// The numbers below count that pass test(i), and then those that do not, both rising.
template <class Test>
std::array<std::vector<uint32_t>, 2> partition_indices(size_t count, const Test& test) {
  std::vector<size_t> passed_before(count / kLightRowsPerTask + 2);
  parallel_ranges(count, kLightRowsPerTask, [&](size_t begin, size_t end) {
    size_t passed = 0;
    for (size_t i = begin; i < end; ++i) passed += test(i) ? 1 : 0;
    passed_before[begin / kLightRowsPerTask + 1] = passed;
  });
  std::partial_sum(passed_before.begin(), passed_before.end(), passed_before.begin());
  std::array sides{filled_vector<uint32_t>(passed_before.back()),
                   filled_vector<uint32_t>(count - passed_before.back())};
  parallel_ranges(count, kLightRowsPerTask, [&](size_t begin, size_t end) {
    size_t passed = passed_before[begin / kLightRowsPerTask];
    for (size_t i = begin; i < end; ++i) {
      const size_t passes = test(i) ? 1 : 0;  // An index, since a branch on it could not be predicted.
      const std::array places{passed, i - passed};
      sides[1 - passes][places[1 - passes]] = static_cast<uint32_t>(i);
      passed += passes;
    }
  });
  return sides;
}

/// The lowest i below count that passes test(i). Later ones may be tested too.
template <class Test>
std::optional<size_t> find_first(size_t count, const Test& test) {
  std::atomic<size_t> first = count;
  parallel_ranges(count, kLightRowsPerTask, [&](size_t begin, size_t end) {
    if (first < begin) return;
    while (begin < end && !test(begin)) ++begin;
    for (size_t known = first; begin < std::min(end, known);) first.compare_exchange_weak(known, begin);
  });
  return first < count ? std::optional(first.load()) : std::nullopt;
}

}  // namespace foldboost
