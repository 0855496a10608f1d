// Columns that grow block by block, for the readers.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/column.hpp"

namespace foldboost {

inline constexpr size_t kMostColumns = 100'000;
inline constexpr size_t kMostWords = 100'000'000;  // Distinct ones in a column.

/// An InputError if there are too many names, or one occurs twice.
void check_names(std::span<const std::string> names, std::string_view source);
void check_row_count(size_t rows, std::string_view source);

/// Numbers in the narrowest storage that holds them all, whatever blocks they came in.
class NumberBuilder {
 public:
  /// Missing is NaN, or the lowest integer.
  void append(std::span<const double> values);
  void append(std::span<const int64_t> values);
  void append(const NumberBuilder& other);
  void append_missing(size_t count);

  size_t rows() const { return rows_; }
  bool all_missing() const { return range_.low > range_.high; }
  ColumnView view() const { return {cells_.get(), 1, range_.storage()}; }
  Column finish(std::string name) &&;

 private:
  struct Range {
    double low = kInfinity;
    double high = -kInfinity;
    bool whole = true;
    bool fits_float = true;

    Storage storage() const;
  };
  struct Free {
    void operator()(void* cells) const { std::free(cells); }
  };

  static Range range_of(std::span<const double> values);
  static Range range_of(std::span<const int64_t> values);
  void append(ColumnView cells, size_t count, const Range& range);
  void reallocate(size_t bytes);

  std::unique_ptr<void, Free> cells_;  // realloc grows a large block by moving its pages, with no second copy.
  size_t capacity_ = 0;                // In bytes.
  size_t rows_ = 0;
  Range range_;
};

/// Text as indices into its distinct words.
class TextBuilder {
 public:
  static constexpr int64_t kNoWord = missing_cell<int64_t>();

  /// The word's index, for append().
  int64_t intern(std::string_view word);

  void append(std::span<const int64_t> indices) { indices_.append(indices); }
  void append(const TextBuilder& other);
  void append_missing(size_t count) { indices_.append_missing(count); }

  size_t rows() const { return indices_.rows(); }
  Column finish(std::string name) &&;

 private:
  struct Slot {
    uint64_t key = 0;
    int32_t index = -1;
  };

  void grow();

  std::vector<std::string> words_;
  std::vector<Slot> slots_;  // Open addressing, at most half full.
  NumberBuilder indices_;
};

/// The column whose cells are values[index], for a column of indices. Missing stays missing.
template <class T>
NumberBuilder look_up(ColumnView indices, size_t rows, std::span<const T> values);

/// A text column with each word replaced by its counterpart in `words`. An empty one is missing.
Column respell(const Column& column, std::vector<std::string> words);

}  // namespace foldboost
