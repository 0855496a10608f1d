// Moving columns to and from a GPU.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cuda/buffer.hpp"
#include "data/column.hpp"

namespace foldboost::gpu {

template <class T>
Column make_device_column(const Context& context, std::string name, const Buffer<T>& cells) {
  return {std::move(name), cells.size(), {cells.data(), 1, storage_of<T>()}, cells.owner(), nullptr, context.device()};
}

/// The columns on the context's GPU, in stream order. Those already there are returned as they are, the others get
/// stride 1, and cells that several share travel once. A row-major matrix is read faster in one call than in many.
std::vector<Column> upload(Context& context, std::span<const Column> columns);

inline Column upload(Context& context, const Column& column) { return upload(context, {&column, 1}).front(); }

/// The column in host memory. Waits for the stream, unless it is there already.
Column download(Context& context, const Column& column);

}  // namespace foldboost::gpu
