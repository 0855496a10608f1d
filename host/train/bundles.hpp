// A *bundle* is one byte of a row: one column, or several few-valued ones as the digits of one number. A single
// addition to a histogram then serves them all, and their own sums are parted afterwards. Bundles change no result.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace foldboost {

struct Bundle {
  std::vector<uint32_t> columns;  // The largest radix first.
  uint32_t values = 1;            // The product of their radices.
};

/// Puts each of `columns` into one bundle, where column c takes radices[c] different values. Only a column that is
/// alone can give its bundle more than `most_values`.
std::vector<Bundle> make_bundles(std::vector<uint32_t> columns, std::span<const uint32_t> radices,
                                 uint32_t most_values);

}  // namespace foldboost
