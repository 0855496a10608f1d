#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/column_view.hpp"

namespace foldboost {

/// Row numbers are 32-bit.
inline constexpr size_t kMostRows = 2'000'000'000;
using Rows = std::vector<uint32_t>;

/// Distinct strings in byte order. Any subset of the rows then orders its categories alike.
using Dictionary = std::vector<std::string>;

inline constexpr int kHost = -1;

/// A named column that never changes. Copies share the cells.
struct Column {
  std::string name;
  size_t rows = 0;
  ColumnView view;
  std::shared_ptr<const void> owner;             // Keeps the cells alive.
  std::shared_ptr<const Dictionary> dictionary;  // Set for text, whose cells are integer indices into it.
  int device = kHost;                            // Or the GPU whose memory holds the cells.

  bool is_text() const { return dictionary != nullptr; }
};

template <class T>
constexpr Storage storage_of() {
  static_assert(std::is_signed_v<T>);
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Storage::kFloat32 : Storage::kFloat64;
  return sizeof(T) == 1   ? Storage::kInt8
         : sizeof(T) == 2 ? Storage::kInt16
         : sizeof(T) == 4 ? Storage::kInt32
                          : Storage::kInt64;
}

size_t cell_bytes(Storage storage);

template <class T, class Allocator>
Column make_column(std::string name, std::vector<T, Allocator> cells) {
  auto owner = std::make_shared<const std::vector<T, Allocator>>(std::move(cells));
  return {std::move(name), owner->size(), {owner->data(), 1, storage_of<T>()}, owner};
}

/// A text column whose cells index `words`, which may be in any order and may repeat. A negative index is missing.
Column make_text_column(std::string name, std::span<const int32_t> indices, std::span<const std::string> words);

/// 0, 1, ..., count - 1.
Rows all_rows(size_t count);

// The functions below read cells, so they take host columns.

/// Stands for a row that is not there, whose cells are missing.
inline constexpr uint32_t kNoRow = ~uint32_t{0};

/// The given rows, in the given order.
Column take(const Column& column, std::span<const uint32_t> rows);

/// A text column's cells as indices into another dictionary. Words that it lacks become missing.
Column recode(const Column& column, std::shared_ptr<const Dictionary> dictionary);

}  // namespace foldboost
