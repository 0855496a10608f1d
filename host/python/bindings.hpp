// What the parts of the extension module share. The module is private: users call the package around it.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <span>
#include <vector>

#include "base/parallel.hpp"
#include "data/table.hpp"
#include "model/inputs.hpp"
#include "train/backend.hpp"

namespace foldboost::python {

namespace nb = nanobind;

void bind_tables(nb::module_& module);
void bind_forest(nb::module_& module);
void bind_training(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_sweep(nb::module_& module);
void bind_workflows(nb::module_& module);

/// Runs Python's signal handlers, and throws what they raise. Takes the GIL.
void check_signals();

/// Returns work(), run without the GIL on that many threads (0 for all), where Ctrl-C can stop it.
template <class Work>
auto unlocked(int threads, const Work& work) {
  const nb::gil_scoped_release released;
  const InterruptScope interrupt(check_signals);
  std::optional<ThreadScope> scope;
  if (threads > 0) scope.emplace(threads);
  return work();
}

/// A contiguous host array of any shape, read as a flat list.
template <class T>
using Flat = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> span_of(const Flat<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
std::vector<T> vector_of(const std::optional<Flat<T>>& array) {
  return array ? std::vector<T>(array->data(), array->data() + array->size()) : std::vector<T>();
}

/// Hands the values to NumPy without a copy.
template <class T>
nb::ndarray<nb::numpy, T> to_numpy(std::vector<T> values) {
  auto* held = new std::vector<T>(std::move(values));
  const nb::capsule owner(held, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return {held->data(), {held->size()}, owner};
}

using AnyArray = nb::ndarray<nb::ro>;

/// Where the columns of a matrix lie, or a vector as one column. Throws InputError if they cannot be viewed.
struct ArrayColumns {
  explicit ArrayColumns(const AnyArray& array);

  MatrixView views;
  size_t rows = 0;
  size_t count = 0;
  int device = kHost;
};

/// Those rows of a table, or all. Throws InputError if one is not there.
RowSet row_set(const Table& table, const std::optional<Flat<uint32_t>>& rows);

/// kHost, or the GPU that holds some of the columns.
int device_of(std::span<const Column> columns);

}  // namespace foldboost::python
