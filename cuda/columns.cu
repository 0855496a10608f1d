#include "cuda/columns.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "cuda/launch.cuh"
#include "cuda/staging.hpp"

namespace foldboost::gpu {
namespace {

constexpr size_t kMostInterleaved = 64;    // Columns read together: whole cache lines, and still large copies.
constexpr size_t kInterleavedRows = 1024;  // For a thread at a time, so that those lines stay in its cache.

struct Transfer {
  const Column* from;
  std::byte* to;
  size_t cell_bytes;
};

void require_reachable(const Context& context, const Column& column) {
  if (column.device != kHost && column.device != context.device()) {
    throw InputError("column '{}' is on GPU {}, but the job runs on GPU {}", column.name, column.device,
                     context.device());
  }
}

void gather(const ColumnView& view, size_t first, size_t count, std::byte* to) {
  view.visit([&](const auto* cells) {
    constexpr size_t kBytes = sizeof *cells;
    cells += static_cast<int64_t>(first) * view.stride;
    for (size_t i = 0; i < count; ++i) memcpy(to + i * kBytes, cells + static_cast<int64_t>(i) * view.stride, kBytes);
  });
}

/// Sends columns of equal length, a stretch of rows at a time.
void send(Context& context, std::span<const Transfer> group) {
  size_t row_bytes = 0;
  for (const Transfer& transfer : group) row_bytes += transfer.cell_bytes;
  const size_t rows = group.front().from->rows;
  if (const ColumnView& view = group.front().from->view; view.stride == 1) {
    return upload_bytes(context, group.front().to, {static_cast<const std::byte*>(view.data), rows * row_bytes});
  }
  const size_t stretch = Staging::kBytes / row_bytes;
  for (size_t first = 0; first < rows; first += stretch) {
    const size_t count = std::min(stretch, rows - first);
    context.staging().use(context, [&](std::byte* area) {
      parallel_ranges(count, kInterleavedRows, [&](size_t begin, size_t end) {
        std::byte* part = area;
        for (const Transfer& transfer : group) {
          gather(transfer.from->view, first + begin, end - begin, part + begin * transfer.cell_bytes);
          part += count * transfer.cell_bytes;
        }
      });
      for (const Transfer& transfer : group) {
        copy(context, transfer.to + first * transfer.cell_bytes, area, count * transfer.cell_bytes);
        area += count * transfer.cell_bytes;
      }
    });
  }
}

bool interleaved(const Column& a, const Column& b) {
  return a.view.stride != 1 && a.view.stride == b.view.stride && a.rows == b.rows;
}

template <class T>
__global__ void pack_cells(const T* cells, int64_t stride, size_t rows, T* packed) {
  for (size_t row = grid_thread(); row < rows; row += grid_threads())
    packed[row] = cells[static_cast<int64_t>(row) * stride];
}

template <class T>
std::vector<T> download_cells(Context& context, const T* cells, int64_t stride, size_t rows) {
  if (stride == 1) return to_host(context, cells, rows);
  const Buffer<T> packed(context, rows);
  launch(context, pack_cells<T>, cover(context, rows), cells, stride, rows, packed.data());
  return to_host(context, packed);
}

}  // namespace

std::vector<Column> upload(Context& context, std::span<const Column> columns) {
  std::vector<Column> result(columns.begin(), columns.end());
  std::map<std::tuple<const void*, int64_t, Storage, size_t>, Buffer<std::byte>> copies;
  std::vector<Transfer> transfers;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Column& column = columns[i];
    require_reachable(context, column);
    if (column.device != kHost) continue;
    const ColumnView& view = column.view;
    const auto [entry, added] = copies.try_emplace({view.data, view.stride, view.storage, column.rows});
    if (added) {
      entry->second = Buffer<std::byte>(context, column.rows * cell_bytes(view.storage));
      transfers.push_back({&column, entry->second.data(), cell_bytes(view.storage)});
    }
    result[i].view = {entry->second.data(), 1, view.storage};
    result[i].owner = entry->second.owner();
    result[i].device = context.device();
  }
  for (std::span<const Transfer> rest = transfers; !rest.empty();) {
    size_t count = 1;
    while (count < std::min(rest.size(), kMostInterleaved) && interleaved(*rest[0].from, *rest[count].from)) ++count;
    send(context, rest.first(count));
    rest = rest.subspan(count);
  }
  return result;
}

Column download(Context& context, const Column& column) {
  require_reachable(context, column);
  if (column.device == kHost) return column;
  Column result = column.view.visit([&](const auto* cells) {
    return make_column(column.name, download_cells(context, cells, column.view.stride, column.rows));
  });
  result.dictionary = column.dictionary;
  return result;
}

}  // namespace foldboost::gpu
