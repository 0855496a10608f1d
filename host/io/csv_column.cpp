#include "io/csv_column.hpp"

#include <algorithm>
#include <array>

#include "data/codes.hpp"
#include "data/csv_writer.hpp"
#include "data/words.hpp"
#include "io/csv_blocks.hpp"

namespace foldboost {
namespace {

constexpr auto kNoInteger = missing_cell<int64_t>();
constexpr size_t kMostShortDigits = 15;  // They and their power of ten are exact doubles, so one division rounds right.
constexpr std::array<double, kMostShortDigits + 1> kPowersOfTen = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                                   1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/// Nearly every cell is a few digits, perhaps with a sign and a decimal mark.
struct ShortNumber {
  int64_t digits = 0;
  size_t places = 0;  // 0 for a whole number, also one that ends in .0

  bool parse(std::string_view cell, char decimal) {
    const bool negative = cell[0] == '-';
    const char* at = cell.data() + (negative ? 1 : 0);
    const char* const end = cell.data() + cell.size();
    if (at == end || !is_digit(*at) || static_cast<size_t>(end - at) > kMostShortDigits) return false;
    for (; at != end && is_digit(*at); ++at) digits = digits * 10 + (*at - '0');
    if (at != end) {
      if (*at++ != decimal) return false;
      if (end - at != 1 || *at != '0') {
        for (places = static_cast<size_t>(end - at); at != end; ++at) {
          if (!is_digit(*at)) return false;
          digits = digits * 10 + (*at - '0');
        }
      }
    }
    digits *= 1 - 2 * static_cast<int64_t>(negative);  // Signs are random, so no branch.
    return true;
  }
};

/// Collects integers until the first number that is not one, and doubles from then on.
class NumberParser {
 public:
  NumberParser(ChunkSpace& space, const Spelling& spelling)
      : space_(space), spelling_(spelling), decimal_(spelling.decimal != 0 ? spelling.decimal : '.') {}

  bool parse(NumberBuilder& numbers) {
    for (size_t row = 0; row < space_.cells.size(); ++row) {
      const std::string_view cell = space_.cells[row];
      if (cell.empty()) {
        put(row, kNoInteger);
      } else if (!parse_short(row, cell) && !parse_other(row, trimmed(cell))) {
        return false;
      }
    }
    whole_ ? numbers.append(std::span<const int64_t>(space_.integers))
           : numbers.append(std::span<const double>(space_.reals));
    return true;
  }

 private:
  void put(size_t row, int64_t value) {
    if (whole_) {
      space_.integers[row] = value;
    } else {
      space_.reals[row] = cell_value(value);
    }
  }

  void put(size_t row, double value) {
    for (size_t i = 0; whole_ && i < row; ++i) space_.reals[i] = cell_value(space_.integers[i]);
    whole_ = false;
    space_.reals[row] = value;
  }

  [[gnu::always_inline]] bool parse_short(size_t row, std::string_view cell) {
    ShortNumber number;
    if (!number.parse(cell, decimal_)) return false;
    number.places == 0 ? put(row, number.digits)
                       : put(row, static_cast<double>(number.digits) / kPowersOfTen[number.places]);
    return true;
  }

  bool parse_other(size_t row, std::string_view cell) {
    if (!cell.empty() && parse_short(row, cell)) return true;
    const std::string respelt = decimal_ == '.' ? std::string() : plain_spelling(cell, decimal_);
    const std::string_view plain = decimal_ == '.' ? cell : respelt;
    if (const auto integer = whole_ ? parse_integer(plain) : std::nullopt) {
      put(row, *integer);
    } else if (const auto real = is_long_integer(plain) ? std::nullopt : parse_number(plain)) {
      put(row, *real);
    } else if (is_missing_word(cell) || std::ranges::contains(spelling_.missing, cell)) {
      put(row, kNoInteger);
    } else {
      return false;
    }
    return true;
  }

  ChunkSpace& space_;
  const Spelling& spelling_;
  char decimal_;
  bool whole_ = true;
};

bool parse_ids(ChunkSpace& space, NumberBuilder& numbers) {
  std::string written;
  for (size_t row = 0; row < space.cells.size(); ++row) {
    const std::string_view cell = trimmed(space.cells[row]);
    space.integers[row] = parse_integer(cell).value_or(kNoInteger);
    written.clear();
    if (space.integers[row] != kNoInteger) append_number(written, space.integers[row]);
    if (written != cell) return false;
  }
  numbers.append(std::span<const int64_t>(space.integers));
  return true;
}

}  // namespace

Chunk CsvColumn::convert(ChunkSpace& space, const Spelling& spelling) const {
  Chunk chunk;
  if (is_mixed_) return chunk;
  chunk.is_words = all_.is_words || (keeps_zeros_ && std::ranges::any_of(space.cells, is_padded, trimmed)) ||
                   !(exact_ ? parse_ids(space, chunk.numbers) : NumberParser(space, spelling).parse(chunk.numbers));
  if (!chunk.is_words) {
    chunk.is_blank = std::ranges::all_of(space.cells, [](std::string_view cell) { return trimmed(cell).empty(); });
    return chunk;
  }
  for (size_t row = 0; row < space.cells.size(); ++row) {
    const std::string_view word = unguarded(cell_content(space.cells[row]), exact_);
    space.integers[row] = word.empty() ? TextBuilder::kNoWord : chunk.words.intern(word);
  }
  chunk.words.append(space.integers);
  return chunk;
}

void CsvColumn::append(const Chunk& chunk) {
  if (is_mixed_) return;
  if (chunk.is_words && !all_.is_words && all_.is_blank) {
    all_.words.append_missing(std::exchange(all_.numbers, {}).rows());
    all_.is_words = true;
  }
  all_.is_blank = all_.is_blank && chunk.is_blank;
  if (chunk.is_words == all_.is_words) {
    chunk.is_words ? all_.words.append(chunk.words) : all_.numbers.append(chunk.numbers);
  } else if (chunk.is_blank) {
    all_.words.append_missing(chunk.numbers.rows());
  } else {
    is_mixed_ = true;
    all_ = {};
  }
}

Column CsvColumn::finish(std::string name) && {
  return all_.is_words ? std::move(all_.words).finish(std::move(name))
                       : std::move(all_.numbers).finish(std::move(name));
}

}  // namespace foldboost
