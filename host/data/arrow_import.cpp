#include "data/arrow_import.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/simd.hpp"
#include "data/builders.hpp"
#include "data/convert.hpp"

namespace foldboost {
namespace {

constexpr size_t kChunkRows = 2048;
constexpr size_t kRowsPerWord = 32;
constexpr auto kNoInteger = missing_cell<int64_t>();
constexpr std::string_view kIntegerFormats = "cCsSiIlL";

/// One of Arrow's structs, released when it goes out of scope.
template <class Struct>
struct Owned : Struct {
  explicit Owned(const Struct& value = {}) : Struct(value) {}
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
};

/// Some rows of an array.
struct Slice {
  const ArrowArray& array;
  size_t first;  // With the array's own offset added.
  size_t rows;

  template <class T>
  T read(size_t buffer, size_t index) const {
    T value;
    std::memcpy(&value, static_cast<const char*>(array.buffers[buffer]) + index * sizeof(T), sizeof(T));
    return value;
  }

  template <class T>
  T cell(size_t row) const {
    return read<T>(1, first + row);
  }

  bool bit(size_t buffer, size_t row) const {
    return (read<uint8_t>(buffer, (first + row) / 8) >> (first + row) % 8 & 1) != 0;
  }

  bool all_valid() const { return array.null_count == 0 || array.buffers[0] == nullptr; }
  bool valid(size_t row) const { return all_valid() || bit(0, row); }

  /// A bit for each of `count` rows, at most kRowsPerWord, that is set if it is valid.
  uint64_t valid_bits(size_t row, size_t count) const {
    uint64_t bits = 0;
    const size_t begin = (first + row) / 8;
    for (size_t byte = begin; byte * 8 < first + row + count; ++byte)
      bits |= uint64_t{read<uint8_t>(0, byte)} << (byte - begin) * 8;
    return bits >> (first + row) % 8;
  }

  template <class Offset>
  std::string_view string(size_t row) const {
    const auto begin = cell<Offset>(row);
    return {static_cast<const char*>(array.buffers[2]) + begin, static_cast<size_t>(cell<Offset>(row + 1) - begin)};
  }

  std::string_view string_view(size_t row) const {
    constexpr size_t kMostInline = 12;
    const auto view = cell<std::array<uint32_t, 4>>(row);  // Length, prefix, buffer and offset.
    const char* const inlined = static_cast<const char*>(array.buffers[1]) + (first + row) * sizeof view + 4;
    return {view[0] <= kMostInline ? inlined : static_cast<const char*>(array.buffers[2 + view[2]]) + view[3], view[0]};
  }
};

/// Appends value(row), an integer or a double, for each valid row, and missing for the others.
template <class Builder, class Value>
void append_each(Builder& builder, const Slice& slice, const Value& value) {
  using T = decltype(value(0));
  std::array<T, kChunkRows> chunk;
  for (size_t first = 0; first < slice.rows; first += kChunkRows) {
    const size_t count = std::min(kChunkRows, slice.rows - first);
    for (size_t i = 0; i < count; ++i) chunk[i] = slice.valid(first + i) ? value(first + i) : missing_cell<T>();
    builder.append(std::span<const T>(chunk.data(), count));
  }
}

/// The same for plain numbers. Those of invalid rows can be read too, so no row needs a branch.
template <class Cell>
void append_cells(NumberBuilder& builder, const Slice& slice) {
  using T = std::conditional_t<std::is_integral_v<Cell>, int64_t, double>;
  std::array<T, kChunkRows> chunk;
  for (size_t first = 0; first < slice.rows; first += kChunkRows) {
    const size_t count = std::min(kChunkRows, slice.rows - first);
    with_simd([&chunk, slice, first, count](auto /*isa*/) {
      for (size_t row = 0; row < count; row += kRowsPerWord) {
        const size_t some = std::min(kRowsPerWord, count - row);
        const uint64_t valid = slice.all_valid() ? ~uint64_t{0} : slice.valid_bits(first + row, some);
        for (size_t i = 0; i < some; ++i) {
          const T value{slice.cell<Cell>(first + row + i)};
          chunk[row + i] = (valid >> i & 1) != 0 ? value : missing_cell<T>();
        }
      }
    });
    builder.append(std::span<const T>(chunk.data(), count));
  }
}

template <class Visitor>
void visit_integers(char format, const Visitor& visitor) {
  switch (format) {
    case 'c':
      return visitor(int8_t{});
    case 'C':
      return visitor(uint8_t{});
    case 's':
      return visitor(int16_t{});
    case 'S':
      return visitor(uint16_t{});
    case 'i':
      return visitor(int32_t{});
    case 'I':
      return visitor(uint32_t{});
    default:
      return visitor(int64_t{});
  }
}

double from_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const double size = exponent == 31  ? (fraction == 0 ? kInfinity : kMissing)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

/// A two's-complement integer of any width, and whether it fits 64 bits.
std::pair<long double, bool> wide_integer(const Slice& slice, size_t row, size_t words) {
  const size_t first = (slice.first + row) * words;
  long double value = slice.read<int32_t>(1, first + words - 1);
  for (size_t word = words - 1; word-- > 0;) value = value * 0x1p32L + slice.read<uint32_t>(1, first + word);
  return {value, std::abs(value) < 0x1p63L};
}

class ColumnImport {
 public:
  ColumnImport(const ArrowSchema& schema, std::string name, std::string_view source)
      : schema_(&schema), format_(schema.format), name_(std::move(name)), source_(source) {
    is_text_ = schema.dictionary != nullptr ? ColumnImport(*schema.dictionary, name_, source).is_text_
                                            : format_ == "u" || format_ == "U" || format_ == "vu";
    const bool known = is_text_ || format_.starts_with("d:") ||
                       (format_.size() == 1 && format_.find_first_of("nbefgcCsSiIlL") == 0) ||
                       (format_.starts_with('t') && !format_.starts_with("ti"));
    if (!known) {
      throw InputError("column '{}' of {} holds neither numbers, dates nor text (its Arrow format is '{}')", name_,
                       source, format_);
    }
  }

  void append(const ArrowArray& array, int64_t offset, int64_t rows) {
    const Slice slice{array, static_cast<size_t>(array.offset + offset), static_cast<size_t>(rows)};
    if (schema_->dictionary != nullptr) return append_dictionary(slice);
    if (kIntegerFormats.contains(format_[0])) return append_integers(slice);
    switch (format_[0]) {
      case 'n':
        return numbers_.append_missing(slice.rows);
      case 'b':
        return append_each(numbers_, slice, [&](size_t row) { return int64_t{slice.bit(1, row)}; });
      case 'e':
        return append_each(numbers_, slice, [&](size_t row) { return from_half(slice.cell<uint16_t>(row)); });
      case 'f':
        return append_cells<float>(numbers_, slice);
      case 'g':
        return append_cells<double>(numbers_, slice);
      case 'd':
        return append_decimals(slice);
      case 't':
        return append_times(slice);
      case 'u':
        return append_words(slice, [&](size_t row) { return slice.string<int32_t>(row); });
      case 'U':
        return append_words(slice, [&](size_t row) { return slice.string<int64_t>(row); });
      default:
        return append_words(slice, [&](size_t row) { return slice.string_view(row); });
    }
  }

  Column finish() && { return is_text_ ? std::move(text_).finish(name_) : std::move(numbers_).finish(name_); }

 private:
  template <class Word>
  void append_words(const Slice& slice, const Word& word) {
    append_each(text_, slice, [&](size_t row) { return text_.intern(word(row)); });
  }

  void append_integers(const Slice& slice) {
    for (size_t row = 0; format_ == "L" && !is_text_ && row < slice.rows; ++row) {
      if (slice.valid(row) && slice.cell<int64_t>(row) < 0) turn_to_text();
    }
    if (is_text_) return append_words(slice, [&](size_t row) { return std::to_string(slice.cell<uint64_t>(row)); });
    visit_integers(format_[0], [&]<class T>(T /*type*/) { append_cells<T>(numbers_, slice); });
  }

  void turn_to_text() {
    is_text_ = true;
    const Column earlier = to_text(std::exchange(numbers_, {}).finish(name_));
    for (size_t row = 0; row < earlier.rows; ++row) {
      const int64_t index = word_index(earlier, row);
      text_.append({&index, 1});
    }
  }

  int64_t word_index(const Column& column, size_t row) {
    const double index = column.view[row];
    return is_missing(index) ? kNoInteger : text_.intern((*column.dictionary)[static_cast<size_t>(index)]);
  }

  void append_decimals(const Slice& slice) {
    std::array<int, 3> fields = {0, 0, 128};  // Precision, scale and bits.
    const char* const end = format_.data() + format_.size();
    const char* at = format_.data() + 1;
    for (int& field : fields) at = at < end ? std::from_chars(at + 1, end, field).ptr : at;
    const size_t words = fields[2] / 32;
    bool integers = fields[1] == 0;
    for (size_t row = 0; integers && row < slice.rows; ++row) {
      integers = !slice.valid(row) || wide_integer(slice, row, words).second;
    }
    const auto unscaled = [&](size_t row) { return wide_integer(slice, row, words).first; };
    if (integers) return append_each(numbers_, slice, [&](size_t row) { return static_cast<int64_t>(unscaled(row)); });
    const double divisor = std::pow(10.0, fields[1]);
    append_each(numbers_, slice, [&](size_t row) { return static_cast<double>(unscaled(row)) / divisor; });
  }

  void append_times(const Slice& slice) {
    constexpr int64_t kDay = 86400;
    const char unit = format_.at(2);
    if (unit == 'D') return append_each(numbers_, slice, [&](size_t row) { return slice.cell<int32_t>(row) * kDay; });
    const int64_t ticks = unit == 's' ? 1 : unit == 'm' ? 1'000 : unit == 'u' ? 1'000'000 : 1'000'000'000;
    const bool narrow = format_ == "tts" || format_ == "ttm";
    append_each(numbers_, slice, [&](size_t row) {
      const int64_t time = narrow ? slice.cell<int32_t>(row) : slice.cell<int64_t>(row);
      const int64_t seconds = time / ticks;  // Apart from the fraction, so that whole seconds are exact.
      return static_cast<double>(seconds) + static_cast<double>(time % ticks) / static_cast<double>(ticks);
    });
  }

  void append_dictionary(const Slice& slice) {
    ColumnImport import(*schema_->dictionary, name_, source_);
    import.append(*slice.array.dictionary, 0, slice.array.dictionary->length);
    Column values = std::move(import).finish();
    if (values.is_text() && !is_text_) turn_to_text();
    if (is_text_) values = to_text(values);
    std::vector<uint32_t> indices(slice.rows, kNoRow);
    visit_integers(format_[0], [&]<class T>(T /*type*/) {
      for (size_t row = 0; row < slice.rows; ++row) {
        if (!slice.valid(row)) continue;
        const auto index = static_cast<uint64_t>(int64_t{slice.cell<T>(row)});
        if (index >= values.rows) throw InputError("column '{}' of {} has a damaged dictionary", name_, source_);
        indices[row] = static_cast<uint32_t>(index);
      }
    });
    if (is_text_) {
      constexpr int64_t kUnseen = -1;  // Words that no row uses stay out of the column's dictionary.
      std::vector<int64_t> moved(values.rows, kUnseen);
      return append_each(text_, slice, [&](size_t row) {
        int64_t& index = moved[indices[row]];
        return index == kUnseen ? index = word_index(values, indices[row]) : index;
      });
    }
    values.view.visit([&]<class T>(const T* cells) {
      append_each(numbers_, slice, [&](size_t row) {
        const T cell = cells[indices[row]];
        if constexpr (std::is_integral_v<T>) {
          return cell == missing_cell<T>() ? kNoInteger : int64_t{cell};
        } else {
          return double{cell};
        }
      });
    });
  }

  const ArrowSchema* schema_;
  std::string_view format_;
  std::string name_;
  std::string_view source_;
  bool is_text_;
  NumberBuilder numbers_;
  TextBuilder text_;
};

}  // namespace

Table import_arrow(ArrowArrayStream* stream, std::string source) {
  Owned<ArrowArrayStream> input(std::exchange(*stream, {}));
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* const cause = input.get_last_error(&input);
    throw InputError("cannot read {}: {}", source, cause != nullptr ? cause : "its Arrow stream failed");
  };
  Owned<ArrowSchema> schema;
  check(input.get_schema(&input, &schema));
  const bool is_batch = std::string_view(schema.format) == "+s";
  std::vector<std::string> names;
  std::vector<ColumnImport> imports;
  for (int64_t i = 0; i < (is_batch ? schema.n_children : 1); ++i) {
    const ArrowSchema& field = is_batch ? *schema.children[i] : schema;
    names.emplace_back(field.name != nullptr ? field.name : "");
    imports.emplace_back(field, names.back(), source);
  }
  check_names(names, source);

  for (size_t rows = 0;;) {
    Owned<ArrowArray> batch;
    check(input.get_next(&input, &batch));
    if (batch.release == nullptr) break;
    check_row_count(rows += static_cast<size_t>(batch.length), source);
    parallel_for(imports.size(), [&](size_t i) {
      imports[i].append(is_batch ? *batch.children[i] : batch, is_batch ? batch.offset : 0, batch.length);
    });
  }
  std::vector<Column> columns(imports.size());
  parallel_for(imports.size(), [&](size_t i) { columns[i] = std::move(imports[i]).finish(); });
  return {std::move(columns), std::move(source)};
}

}  // namespace foldboost
