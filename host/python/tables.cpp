// Columns and tables to and from arrays and Arrow streams. foldboost/_columns.py first casts what we cannot view.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "base/error.hpp"
#include "core/random.hpp"
#include "data/arrow_import.hpp"
#include "python/bindings.hpp"

namespace foldboost::python {
namespace {

using namespace nb::literals;

constexpr const char* kStreamCapsule = "arrow_array_stream";

Storage storage_of_array(const AnyArray& array) {
  for (const Storage storage :
       {Storage::kFloat64, Storage::kFloat32, Storage::kInt64, Storage::kInt32, Storage::kInt16, Storage::kInt8}) {
    const auto matches = [&]<class T>(const T*) { return array.dtype() == nb::dtype<T>(); };
    if (ColumnView{nullptr, 1, storage}.visit(matches)) return storage;
  }
  throw InputError("the array must hold signed integers or floats of 32 or 64 bits");
}

int device_of_array(const AnyArray& array) {
  const int type = array.device_type();
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return kHost;
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value) return array.device_id();
  throw InputError("the array is neither in host memory nor on a CUDA device");
}

Table table_of_array(const AnyArray& array) {
  const ArrayColumns columns(array);
  const Column blank{.rows = columns.rows, .owner = std::make_shared<const AnyArray>(array), .device = columns.device};
  Table table{std::vector<Column>(columns.count, blank)};
  for (size_t i = 0; i < columns.count; ++i) table.columns[i].view = columns.views[i];
  return table;
}

Table table_of_columns(std::vector<Column> columns, const std::vector<std::string>& names, std::string source) {
  for (size_t i = 0; i < columns.size(); ++i) {
    columns[i].name = names.at(i);
    if (columns[i].rows != columns[0].rows) throw InputError("column '{}' differs in length from the first", names[i]);
  }
  return {std::move(columns), std::move(source)};
}

Table table_of_stream(const nb::capsule& capsule, const std::string& source) {
  auto* stream = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), kStreamCapsule));
  if (stream == nullptr) throw nb::python_error();
  return unlocked(0, [&] { return import_arrow(stream, source); });
}

nb::capsule stream_of_table(const Table& table, nb::handle /*requested_schema*/) {
  auto* stream = new ArrowArrayStream{};
  nb::capsule capsule(stream, kStreamCapsule, [](void* erased) noexcept {
    auto* held = static_cast<ArrowArrayStream*>(erased);
    if (held->release != nullptr) held->release(held);
    delete held;
  });
  export_arrow(table, stream);
  return capsule;
}

nb::ndarray<nb::numpy, nb::ro> cells_of(const Column& column) {
  if (column.device != kHost) throw InputError("the column is in GPU memory");
  const auto dtype = column.view.visit([]<class T>(const T*) { return nb::dtype<T>(); });
  return {column.view.data, {column.rows}, nb::find(column), {column.view.stride}, dtype};
}

/// Its name, its cells and any words.
using ColumnState = std::tuple<std::string, AnyArray, std::optional<Dictionary>>;

std::optional<Dictionary> words_of(const Column& column) {
  return column.is_text() ? std::optional(*column.dictionary) : std::nullopt;
}

void set_column_state(Column& column, ColumnState state) {
  auto& [name, cells, words] = state;
  Column restored = table_of_array(cells).columns.at(0);
  restored.name = std::move(name);
  if (words) restored.dictionary = std::make_shared<const Dictionary>(*std::move(words));
  new (&column) Column(std::move(restored));
}

/// Changes, but for a vanishing chance, if any cell does. The rows go in blocks for the sake of row-major arrays.
uint64_t checksum(const Table& table) {
  constexpr size_t kBlockRows = 256;
  std::array<uint64_t, kBlockRows> weights;
  for (size_t i = 0; i < kBlockRows; ++i) weights[i] = derive(0, i) | 1;
  std::atomic<uint64_t> total = 0;
  parallel_ranges(table.rows(), kBlockRows, [&](size_t begin, size_t end) {
    uint64_t hash = begin;
    for (const Column& column : table.columns) {
      if (column.device != kHost) continue;
      const auto weighted_sum = [&]<class T>(const T* cells) {
        uint64_t sum = 0;
        for (size_t row = begin; row < end; ++row) {
          uint64_t bits = 0;
          std::memcpy(&bits, &cells[row * column.view.stride], sizeof(T));
          sum += (bits ^ bits >> 32) * weights[row - begin];
        }
        return sum;
      };
      hash = derive(hash, column.view.visit(weighted_sum));
    }
    total += hash;
  });
  return total;
}

}  // namespace

ArrayColumns::ArrayColumns(const AnyArray& array) : device(device_of_array(array)) {
  if (array.ndim() != 1 && array.ndim() != 2) throw InputError("the data has {} dimensions, not 2", array.ndim());
  rows = array.shape(0);
  count = array.ndim() == 1 ? 1 : array.shape(1);
  if (rows > kMostRows) throw InputError("the data has more than {} rows", kMostRows);
  if (rows > 1 && count > 0 && array.stride(0) < 1) throw InputError("the array's rows overlap or run backwards");
  views.first = {array.data(), std::max<int64_t>(array.stride(0), 1), storage_of_array(array)};
  if (array.ndim() == 2) views.step = array.stride(1) * static_cast<int64_t>(array.itemsize());
}

RowSet row_set(const Table& table, const std::optional<Flat<uint32_t>>& rows) {
  RowSet set{table.columns, rows ? vector_of(rows) : all_rows(table.rows())};
  if (rows && std::ranges::any_of(set.rows, [&](uint32_t row) { return row >= table.rows(); })) {
    throw InputError("a row number is beyond the data's {} rows", table.rows());
  }
  return set;
}

int device_of(std::span<const Column> columns) {
  const auto found = std::ranges::find_if(columns, [](const Column& column) { return column.device != kHost; });
  return found == columns.end() ? kHost : found->device;
}

void bind_tables(nb::module_& module) {
  nb::class_<Column>(module, "Column")
      .def_static("from_text",
                  [](const Flat<int32_t>& indices, const std::vector<std::string>& words) {
                    const auto is_beyond = [&](int32_t index) { return index >= std::ssize(words); };
                    if (std::ranges::any_of(span_of(indices), is_beyond)) throw InputError("a code has no category");
                    return unlocked(0, [&] { return make_text_column("", span_of(indices), words); });
                  })
      .def_prop_ro("words", words_of)
      .def("__getstate__",
           [](const Column& column) { return nb::make_tuple(column.name, cells_of(column), words_of(column)); })
      .def("__setstate__", set_column_state)
      .def("cells", cells_of, nb::rv_policy::reference);

  nb::class_<Table>(module, "Table")
      .def_static("from_array", table_of_array)
      .def_static("from_columns", table_of_columns, "columns"_a, "names"_a, "source"_a = "the data")
      .def_static("from_stream", table_of_stream)
      .def("__arrow_c_stream__", stream_of_table, "requested_schema"_a = nb::none())
      .def("__getstate__", [](const Table& table) { return std::pair(table.columns, table.source); })
      .def("__setstate__",
           [](Table& table, std::pair<std::vector<Column>, std::string> state) {
             new (&table) Table{std::move(state.first), std::move(state.second)};
           })
      .def("checksum",
           [](const Table& table, int threads) { return unlocked(threads, [&] { return checksum(table); }); })
      .def_prop_ro("columns", [](const Table& table) { return table.columns; })
      .def_prop_ro("names", &Table::names)
      .def_ro("source", &Table::source)
      .def_prop_ro("rows", &Table::rows)
      .def_prop_ro("width", [](const Table& table) { return table.columns.size(); })
      .def_prop_ro("device", [](const Table& table) { return device_of(table.columns); });

  module.def("suggestion",
             [](std::string_view name, const std::vector<std::string>& known) { return suggestion(name, known); });
}

}  // namespace foldboost::python
