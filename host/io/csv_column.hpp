// One CSV column, from its cells. A block of plain numbers is parsed at once. Any other is kept as words, whose meaning
// is settled later, once per distinct word.
#pragma once

#include <span>
#include <string_view>

#include "data/builders.hpp"
#include "data/convert.hpp"

namespace foldboost {

/// A column's cells in one block.
struct Chunk {
  bool is_words = false;
  bool is_blank = false;  // Then it is as good as words or as numbers.
  NumberBuilder numbers;
  TextBuilder words;
};

/// Space for one thread's work on a column of a block.
struct ChunkSpace {
  explicit ChunkSpace(size_t rows) : cells(rows), integers(rows), reals(rows) {}

  std::vector<std::string_view> cells;
  std::vector<int64_t> integers;
  std::vector<double> reals;
};

class CsvColumn {
 public:
  /// `exact` is for ids, whose only numbers are integers in their shortest spelling. With `keeps_zeros`, 007 is a word.
  CsvColumn(bool exact, bool keeps_zeros, bool is_words) : exact_(exact), keeps_zeros_(keeps_zeros) {
    all_.is_words = is_words;
    all_.is_blank = true;
  }

  /// Converts space.cells. May run for several blocks at once.
  Chunk convert(ChunkSpace& space, const Spelling& spelling) const;

  /// Takes the blocks in order.
  void append(const Chunk& chunk);

  /// Words turned up beside numbers whose spelling is lost by now, so the column must be read again, as words.
  bool is_mixed() const { return is_mixed_; }

  Column finish(std::string name) &&;

 private:
  bool exact_;
  bool keeps_zeros_;
  bool is_mixed_ = false;
  Chunk all_;
};

}  // namespace foldboost
