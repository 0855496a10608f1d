// CSV text cut into blocks of whole rows, and those into cells. Arrow does both.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/input_file.hpp"

namespace arrow::csv {
class BlockParser;
}

namespace foldboost {

inline constexpr size_t kMostLineBytes = 16 << 20;

struct Block {
  std::string text;
  size_t first_line = 1;

  /// The line on which that byte of the text lies.
  size_t line_at(size_t offset) const;
};

class BlockReader {
 public:
  BlockReader(ByteSource source, std::string name);

  /// The start of the text, as whole lines and with no byte-order mark, for finding its layout.
  const Block& sample() const { return sample_; }

  /// Passes over bytes of the sample.
  void skip(size_t bytes);

  /// The next rows, or no text at the end. `columns` sizes the block. A later block takes over the memory of `spare`.
  Block next(char separator, size_t columns, std::string spare = {});

 private:
  void fill(size_t bytes);
  size_t whole_rows(char separator) const;
  void read_more();

  ByteSource source_;
  std::string name_;
  Block pending_;
  Block sample_;
  bool ended_ = false;
};

/// An InputError that names the line, unless the block is UTF-8.
void check_utf8(const Block& block, std::string_view name);

/// A cell without its padding, which may be of no-break or wide spaces, and without quotes that follow a space.
std::string_view cell_content(std::string_view cell);

struct SampleRow {
  std::vector<std::string> cells;  // Trimmed.
  size_t begin = 0;                // Offsets into the text.
  size_t end = 0;
};

/// The first rows of a text, however many cells each has. Blank lines are rows too.
std::vector<SampleRow> split_rows(std::string_view text, char separator, size_t most_rows, size_t most_bytes);

/// A block's cells. Rows with no value at all are left out, and a row of another width is an InputError.
class Cells {
 public:
  Cells(const Block& block, char separator, size_t columns, std::string_view name);
  ~Cells();

  size_t rows() const { return rows_; }
  size_t empty_rows() const { return empty_.size(); }

  /// Fills `cells`, which has one for each row. They are not trimmed.
  void column(size_t index, std::span<std::string_view> cells) const;

 private:
  std::unique_ptr<arrow::csv::BlockParser> parser_;
  std::vector<size_t> empty_;
  size_t rows_ = 0;
};

}  // namespace foldboost
