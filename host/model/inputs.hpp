// From a column's cells to the values that core/routing.hpp takes: a number as it is, a category as its index in the
// forest's Input.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model/forest.hpp"

namespace foldboost {

/// Throws InputError unless there is a column for each input, with text where the input is text and numbers where it
/// is not. A host column with no values at all suits any input.
void check_columns(const Forest& forest, std::span<const Column> columns);

/// For each word of a text column's dictionary, its index among a text input's words, or kMissing.
std::vector<double> match_words(const Input& input, const Dictionary& dictionary);

/// Reads one checked host column. It refers to the input, the cells and their words, which must outlive it.
class InputReader {
 public:
  /// `reads` is about how many cells will be read: for a few, matching every word or code ahead would not pay.
  InputReader(const Input& input, ColumnView cells, const Dictionary* words, size_t reads);

  void read(std::span<const uint32_t> rows, double* values, size_t stride = 1) const;

 private:
  double index_of(double cell) const;

  const Input* input_;
  ColumnView cells_;
  const Dictionary* words_;
  std::vector<double> matched_;  // The index of each word, or of each whole number from 0 to the highest category.
};

/// Makes the reader of an input. Trees over thousands of inputs may need few of them.
using ReaderOf = std::function<InputReader(size_t input)>;

/// After check_columns(). It refers to the forest and the columns.
ReaderOf column_readers(const Forest& forest, std::span<const Column> columns, size_t reads);

/// A reader for each input.
std::vector<InputReader> all_readers(const Forest& forest, const ReaderOf& reader_of);

/// The values of some rows, [row][input].
std::vector<double> read_rows(std::span<const InputReader> readers, std::span<const uint32_t> rows);

}  // namespace foldboost
