#include "jobs/sweep_digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cmath>

#include "base/bytes.hpp"
#include "base/parallel.hpp"

namespace foldboost {
namespace {

constexpr double kFirstInexact = 0x1p53;

template <class T>
uint64_t cell_bits(T cell) {
  const double value = cell_value(cell);
  if (std::is_integral_v<T> && std::abs(value) >= kFirstInexact) return static_cast<uint64_t>(cell);
  return std::bit_cast<uint64_t>(std::isnan(value) ? kMissing : value + 0.0);  // Adding 0 makes -0 into 0.
}

uint64_t digest(std::span<const uint64_t> words, uint64_t seed) {
  return XXH3_64bits_withSeed(words.data(), words.size_bytes(), seed);
}

uint64_t column_digest(const Column& column) {
  ByteWriter words;
  words.put_text(column.name);
  if (column.is_text()) words.put_texts(*column.dictionary);
  std::vector<uint64_t> bits(column.rows);
  column.view.visit([&](const auto* cells) {
    for (size_t row = 0; row < column.rows; ++row) bits[row] = cell_bits(cells[row * column.view.stride]);
  });
  return digest(bits, XXH3_64bits(words.bytes().data(), words.bytes().size()));
}

}  // namespace

uint64_t table_digest(const Table& table) {
  std::vector<uint64_t> digests(table.columns.size());
  parallel_for(digests.size(), [&](size_t i) { digests[i] = column_digest(table.columns[i]); });
  return digest(digests, 0);
}

}  // namespace foldboost
