#include "data/builders.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <new>
#include <numeric>
#include <unordered_set>

#include "base/error.hpp"
#include "base/simd.hpp"
#include "core/random.hpp"
#include "data/word_order.hpp"

namespace foldboost {
namespace {

constexpr size_t kChunkRows = 1024;
constexpr size_t kMostKeyBytes = 7;

template <class To, class From>
To convert_cell(From cell) {
  const bool missing = std::is_integral_v<From> ? cell == missing_cell<From>() : std::isnan(cell);
  return missing ? missing_cell<To>() : static_cast<To>(cell);
}

void convert_cells(ColumnView from, size_t count, void* destination, Storage storage) {
  from.visit([&]<class From>(const From* cells) {
    ColumnView{nullptr, 1, storage}.visit([&]<class To>(const To* /*type*/) {
      with_simd([=](auto /*isa*/) {
        std::transform(cells, cells + count, static_cast<To*>(destination),
                       [](From cell) { return convert_cell<To>(cell); });
      });
    });
  });
}

/// A short word itself, with its length on top, so that equal keys are equal words. For a longer one, a hash.
uint64_t key_of(std::string_view word) {
  constexpr int kLengthShift = 8 * kMostKeyBytes;
  const size_t size = word.size();
  if (size > kMostKeyBytes) return std::hash<std::string_view>()(word) | uint64_t{1} << 63;
  const auto bytes_at = [&]<class T>(size_t first, T bytes) {
    std::memcpy(&bytes, &word[first], sizeof bytes);
    return uint64_t{bytes} << 8 * first;
  };
  // Overlapping loads cover every byte without a loop.
  const uint64_t bytes = size >= 4 ? bytes_at(0, uint32_t{}) | bytes_at(size - 4, uint32_t{})
                         : size > 0
                             ? bytes_at(0, uint8_t{}) | bytes_at(size / 2, uint8_t{}) | bytes_at(size - 1, uint8_t{})
                             : 0;
  return bytes | uint64_t{size} << kLengthShift;
}

/// Sorts the words, drops repeats and empty ones, and renumbers the indices to match.
Column sorted_text(std::string name, ColumnView indices, size_t rows, std::vector<std::string> words) {
  constexpr size_t kFetchAhead = 16;
  const Rows order = word_order(words);
  auto dictionary = std::make_shared<Dictionary>();
  dictionary->reserve(words.size());
  std::vector<int64_t> moved(words.size(), TextBuilder::kNoWord);
  for (size_t i = 0; i < order.size(); ++i) {
    __builtin_prefetch(&words[order[std::min(i + kFetchAhead, order.size() - 1)]]);
    std::string& word = words[order[i]];
    if (word.empty()) continue;
    if (dictionary->empty() || dictionary->back() != word) dictionary->push_back(std::move(word));
    moved[order[i]] = static_cast<int64_t>(dictionary->size()) - 1;
  }
  Column column = look_up<int64_t>(indices, rows, moved).finish(std::move(name));
  column.dictionary = std::move(dictionary);
  return column;
}

}  // namespace

void check_names(std::span<const std::string> names, std::string_view source) {
  if (names.size() > kMostColumns) {
    throw InputError("{} has {} columns; the limit is {}", source, names.size(), kMostColumns);
  }
  std::unordered_set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) throw InputError("{} has two columns named '{}'", source, name);
  }
}

void check_row_count(size_t rows, std::string_view source) {
  if (rows > kMostRows) throw InputError("{} has more rows than the limit of {}", source, kMostRows);
}

Storage NumberBuilder::Range::storage() const {
  const double largest = std::max(-low, high);
  if (!whole) return fits_float ? Storage::kFloat32 : Storage::kFloat64;
  return largest <= std::numeric_limits<int8_t>::max()    ? Storage::kInt8
         : largest <= std::numeric_limits<int16_t>::max() ? Storage::kInt16
         : largest <= std::numeric_limits<int32_t>::max() ? Storage::kInt32
                                                          : Storage::kInt64;
}

NumberBuilder::Range NumberBuilder::range_of(std::span<const double> values) {
  constexpr double kBeyondIntegers = 0x1p63;
  constexpr double kAllWhole = 0x1p52;  // Adding this rounds a smaller magnitude to a whole number.
  // Several ranges side by side, and no branch, let the compiler use vector instructions.
  constexpr size_t kLanes = 8;
  using Lanes = std::array<double, kLanes>;
  Range range;
  Lanes low;
  Lanes high;
  Lanes fraction{};
  Lanes beyond_float{};
  low.fill(range.low);
  high.fill(range.high);
  const auto take_in = [&](const double* cells, size_t count) {
#pragma GCC unroll 1
    for (size_t lane = 0; lane < count; ++lane) {
      const double cell = cells[lane];
      const double size = lesser(kAllWhole, std::abs(cell));
      low[lane] = lesser(cell, low[lane]);
      high[lane] = greater(cell, high[lane]);
      fraction[lane] = greater(std::abs((size + kAllWhole) - kAllWhole - size), fraction[lane]);
      beyond_float[lane] = greater(std::abs(static_cast<float>(cell) - cell), beyond_float[lane]);
    }
  };
  const size_t rest = values.size() % kLanes;
  for (size_t first = rest; first < values.size(); first += kLanes) take_in(&values[first], kLanes);
  take_in(values.data(), rest);
  range.low = std::ranges::min(low);
  range.high = std::ranges::max(high);
  range.whole = std::max(-range.low, range.high) < kBeyondIntegers && std::ranges::max(fraction) == 0;
  range.fits_float = std::ranges::max(beyond_float) == 0;
  return range;
}

NumberBuilder::Range NumberBuilder::range_of(std::span<const int64_t> values) {
  constexpr int64_t kMostInFloat = int64_t{1} << std::numeric_limits<float>::digits;
  constexpr auto kNone = missing_cell<int64_t>();
  int64_t low = std::numeric_limits<int64_t>::max();
  int64_t high = kNone;
  for (const int64_t cell : values) {
    low = std::min(low, cell == kNone ? std::numeric_limits<int64_t>::max() : cell);
    high = std::max(high, cell);
  }
  Range range;
  if (high != kNone) {
    range = {static_cast<double>(low), static_cast<double>(high), true, std::max(-low, high) <= kMostInFloat};
  }
  if (!range.fits_float) {
    range.fits_float =
        std::ranges::all_of(values, [](int64_t cell) { return static_cast<float>(cell) == static_cast<double>(cell); });
  }
  return range;
}

void NumberBuilder::append(std::span<const double> values) {
  const Range range = with_simd([=](auto /*isa*/) { return range_of(values); });
  append({values.data(), 1, Storage::kFloat64}, values.size(), range);
}

void NumberBuilder::append(std::span<const int64_t> values) {
  const Range range = with_simd([=](auto /*isa*/) { return range_of(values); });
  append({values.data(), 1, Storage::kInt64}, values.size(), range);
}

void NumberBuilder::append(const NumberBuilder& other) { append(other.view(), other.rows_, other.range_); }

void NumberBuilder::append_missing(size_t count) {
  const std::vector<int8_t> cells(count, missing_cell<int8_t>());
  append({cells.data(), 1, Storage::kInt8}, count, {});
}

void NumberBuilder::append(ColumnView cells, size_t count, const Range& range) {
  if (count == 0) return;
  const ColumnView before = view();
  range_ = {std::min(range_.low, range.low), std::max(range_.high, range.high), range_.whole && range.whole,
            range_.fits_float && range.fits_float};
  const Storage storage = range_.storage();
  const size_t width = cell_bytes(storage);
  const size_t bytes = (rows_ + count) * width;
  if (storage != before.storage) {
    const auto narrower = std::move(cells_);
    reallocate(bytes);
    convert_cells(before, rows_, cells_.get(), storage);
  } else if (bytes > capacity_) {
    reallocate(std::max(bytes, 2 * capacity_));
  }
  convert_cells(cells, count, static_cast<char*>(cells_.get()) + rows_ * width, storage);
  rows_ += count;
}

void NumberBuilder::reallocate(size_t bytes) {
  void* const before = cells_.release();
  void* const after = std::realloc(before, bytes);
  cells_.reset(after != nullptr ? after : before);
  if (after == nullptr) throw std::bad_alloc();
  capacity_ = bytes;
}

Column NumberBuilder::finish(std::string name) && {
  reallocate(std::max<size_t>(1, rows_) * cell_bytes(range_.storage()));
  const ColumnView cells = view();
  return {std::move(name), rows_, cells, std::move(cells_)};
}

int64_t TextBuilder::intern(std::string_view word) {
  if (2 * words_.size() >= slots_.size()) grow();
  const uint64_t key = key_of(word);
  for (size_t at = derive(key, 0);; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.index < 0) {
      if (words_.size() == kMostWords) throw InputError("a column has over {} distinct texts, the limit", kMostWords);
      slot = {key, static_cast<int32_t>(words_.size())};
      words_.emplace_back(word);
      return slot.index;
    }
    if (slot.key == key && (word.size() <= kMostKeyBytes || words_[slot.index] == word)) return slot.index;
  }
}

void TextBuilder::grow() {
  constexpr size_t kFewestSlots = 32;
  std::vector<Slot> slots(std::max(kFewestSlots, 2 * slots_.size()));
  for (const Slot& slot : slots_) {
    if (slot.index < 0) continue;
    size_t at = derive(slot.key, 0) & (slots.size() - 1);
    while (slots[at].index >= 0) at = (at + 1) & (slots.size() - 1);
    slots[at] = slot;
  }
  slots_ = std::move(slots);
}

void TextBuilder::append(const TextBuilder& other) {
  std::vector<int64_t> moved;
  moved.reserve(other.words_.size());
  for (const std::string& word : other.words_) moved.push_back(intern(word));
  indices_.append(look_up<int64_t>(other.indices_.view(), other.rows(), moved));
}

Column TextBuilder::finish(std::string name) && {
  const NumberBuilder indices = std::move(indices_);
  slots_ = std::vector<Slot>();
  return sorted_text(std::move(name), indices.view(), indices.rows(), std::move(words_));
}

template <class T>
NumberBuilder look_up(ColumnView indices, size_t rows, std::span<const T> values) {
  NumberBuilder result;
  std::array<T, kChunkRows> chunk;
  for (size_t first = 0; first < rows; first += kChunkRows) {
    const size_t count = std::min(kChunkRows, rows - first);
    indices.visit([&](const auto* cells) {
      for (size_t i = 0; i < count; ++i) {
        const auto index = cells[static_cast<int64_t>(first + i) * indices.stride];
        chunk[i] = index >= 0 ? values[static_cast<size_t>(index)] : missing_cell<T>();
      }
    });
    result.append(std::span<const T>(chunk.data(), count));
  }
  return result;
}

template NumberBuilder look_up(ColumnView, size_t, std::span<const double>);
template NumberBuilder look_up(ColumnView, size_t, std::span<const int64_t>);

Column respell(const Column& column, std::vector<std::string> words) {
  if (words == *column.dictionary) return column;
  return sorted_text(column.name, column.view, column.rows, std::move(words));
}

}  // namespace foldboost
