// An executor is a Compute with these primitives, which run in the order in which they are called:
//
//   allocate(bytes)                  device memory, as a shared pointer
//   for_each(count, body, cost)      body(i) for each i below count; `cost` is roughly the cells that one call reads
//   for_each_wide(count, body, cost) the same, for a body whose loops gain from vector instructions
//   sort(words, bits)                a Sorted, by a stable sort of the words' lowest bits, which may spoil `words`
//   exclusive_sum(indices)           in place
//   to_host(array)                   a vector; the only primitive that waits
//
// and two constants, which are 1 where threads are cheap, and otherwise make the loops of a wide body long enough:
//
//   kBatch                           the rows that one call takes
//   kLanes                           the lanes of a convoy that one call takes
#pragma once

#include "features/compute/compute.hpp"

#ifdef __CUDACC__
#define FB_BODY __device__
#else
#define FB_BODY
#endif

namespace foldboost::features {

struct Sorted {
  Array<uint64_t> words;
  Indices order;  // Where each word came from.
};

template <class T, class Executor>
Array<T> new_array(Executor& executor, size_t size) {
  const std::shared_ptr<void> memory = executor.allocate(size * sizeof(T));
  return {memory, static_cast<T*>(memory.get()), size};
}

template <class T, class Executor>
Array<T> zeros(Executor& executor, size_t size) {
  const Array<T> array = new_array<T>(executor, size);
  executor.for_each(size, [cells = array.data] FB_BODY(size_t i) { cells[i] = 0; });
  return array;
}

template <class Executor>
uint32_t last_of(Executor& executor, const Indices& array) {
  return executor.to_host(Indices{array.owner, array.data + array.size - 1, 1}).front();
}

/// A column's views where bodies can read them.
template <class Executor>
Column views_of(Executor& executor, std::span<const Column> columns) {
  std::vector<int8_t> bytes(columns.size() * sizeof(ColumnView));
  for (size_t i = 0; i < columns.size(); ++i)
    memcpy(&bytes[i * sizeof(ColumnView)], &columns[i].view, sizeof(ColumnView));
  return executor.upload(make_column("", std::move(bytes)));
}

/// A column for a statistic, and the handle through which accumulators fill it.
template <class Executor>
std::pair<Column, Results> new_results(Executor& executor, Statistic statistic, bool whole, size_t size) {
  if (whole && is_extreme(statistic)) {
    const auto cells = new_array<int64_t>(executor, size);
    return {executor.as_column(cells), {statistic, nullptr, cells.data}};
  }
  const auto cells = new_array<double>(executor, size);
  return {executor.as_column(cells), {statistic, cells.data, nullptr}};
}

/// Calls visitor(choice), with a constant if the choice is before kEnd, so that the visitor's loop has no switch.
template <auto kEnd, int kTried = 0, class Visitor>
FB_HD void with_constant(decltype(kEnd) choice, const Visitor& visitor) {
  constexpr auto kThis = static_cast<decltype(kEnd)>(kTried);
  if constexpr (kThis == kEnd) {
    visitor(choice);
  } else if (choice == kThis) {
    visitor(kThis);
  } else {
    with_constant<kEnd, kTried + 1>(choice, visitor);
  }
}

/// Asks for a cell that will soon be read. A GPU has other threads to run while it waits.
FB_HD void prefetch([[maybe_unused]] const void* cell) {
#ifndef __CUDA_ARCH__
  __builtin_prefetch(cell);
#endif
}

// Only these atomics are used, and only so that no result depends on the order of threads.

FB_HD void add_atomically(uint32_t* sum, uint32_t value) {
#ifdef __CUDA_ARCH__
  atomicAdd(sum, value);
#else
  __atomic_fetch_add(sum, value, __ATOMIC_RELAXED);
#endif
}

FB_HD void raise_atomically(uint64_t* most, uint64_t value) {
#ifdef __CUDA_ARCH__
  atomicMax(reinterpret_cast<unsigned long long*>(most), value);
#else
  uint64_t seen = __atomic_load_n(most, __ATOMIC_RELAXED);
  while (seen < value && !__atomic_compare_exchange_n(most, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

/// Returns what the cell held, and puts `value` there if that was `vacant`.
FB_HD uint64_t replace_atomically(uint64_t* cell, uint64_t vacant, uint64_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(reinterpret_cast<unsigned long long*>(cell), vacant, value);
#else
  uint64_t seen = __atomic_load_n(cell, __ATOMIC_RELAXED);
  if (seen == vacant) __atomic_compare_exchange_n(cell, &seen, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return seen;
#endif
}

/// The first index from `begin` at which below(index) is false, or `end`. It is never true after that.
template <class Below>
FB_HD uint32_t first_not(uint32_t begin, uint32_t end, const Below& below) {
  if (begin == end) return end;
  for (uint32_t count = end - begin; count > 1; count -= count / 2)
    begin += below(begin + count / 2 - 1) ? count / 2 : 0;
  return begin + (below(begin) ? 1 : 0);
}

}  // namespace foldboost::features
