// From a column's cells to the values that core/routing.hpp takes: a number as it is, a category as its index in the
// forest's Input.
#pragma once

#include <span>
#include <vector>

#include "model/forest.hpp"

namespace foldboost {

/// Throws InputError unless there is a column for each input, with text where the input is text and numbers where it
/// is not. A host column with no values at all suits any input.
void check_columns(const Forest& forest, std::span<const Column> columns);

/// For each word of a text column's dictionary, its index among a text input's words, or kMissing.
std::vector<double> match_words(const Input& input, const Dictionary& dictionary);

/// Columns of one type, a fixed number of bytes apart.
struct MatrixView {
  ColumnView first;
  int64_t step = 0;

  ColumnView operator[](size_t i) const {
    return {static_cast<const char*>(first.data) + static_cast<int64_t>(i) * step, first.stride, first.storage};
  }
};

/// Reads a forest's inputs from host memory. It refers to the forest and the cells, which must outlive it.
class InputReader {
 public:
  /// Checks the columns. About `reads` cells of each will be read: for a few, matching every category would not pay.
  InputReader(const Forest& forest, std::span<const Column> columns, size_t reads);

  /// The matrix has a column for each input.
  InputReader(const Forest& forest, MatrixView matrix, size_t reads);

  /// Inline, since one row of a wide table takes hundreds of calls.
  void read(size_t input, std::span<const uint32_t> rows, double* values, size_t stride = 1) const {
    const ColumnView view = columns_.empty() ? matrix_[input] : columns_[input].view;
    view.visit([&](const auto* cells) {
      constexpr size_t kAhead = 128 / sizeof *cells;  // To a later row, or in a row-major matrix to a later input.
      for (size_t i = 0; i < rows.size(); ++i) {
        const auto* cell = &cells[rows[i] * view.stride];
        __builtin_prefetch(cell + kAhead, 0, 2);
        values[i * stride] = cell_value(*cell);
      }
    });
    if (inputs_[input].kind != InputKind::kNumber) to_indices(input, values, rows.size(), stride);
  }

  /// The values of some rows, [row][input].
  std::vector<double> read_all(std::span<const uint32_t> rows) const;

 private:
  const Dictionary* words_of(size_t input) const {
    return columns_.empty() ? nullptr : columns_[input].dictionary.get();
  }
  void match_ahead(size_t reads);
  double index_of(size_t input, double cell) const;
  void to_indices(size_t input, double* values, size_t count, size_t stride) const;

  std::span<const Input> inputs_;
  std::span<const Column> columns_;  // Or none, and then the matrix.
  MatrixView matrix_;

  /// For the first inputs, nothing or the index of each word, or of each whole number up to the highest category.
  std::vector<std::vector<double>> matched_;
};

}  // namespace foldboost
