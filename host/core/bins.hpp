// From a column's values to its bins.
//
// Bin 0 holds missing values and, in a categorical column, rare and unseen ones. The other bins each have a *cut*:
// a numeric bin's upper edge (the last is infinity), or a categorical bin's value. Cuts rise, and come from a sorted
// *sample* of the training rows' values that leaves out the missing ones. Finding them takes a few binary searches for
// each bin, not a walk over the sample, so one GPU thread can do a column.
#pragma once

#include "core/random.hpp"
#include "core/settings.hpp"

namespace foldboost {

inline constexpr uint32_t kMostBins = 65535;

FB_HD uint32_t sample_size(const BinSettings& settings, uint32_t rows) {
  return lesser(rows, static_cast<uint32_t>(settings.bin_construct_sample_cnt));
}

/// The position, among the training rows, of the sample's i-th: one from each of `size` equal stretches, drawn
/// without the seed so that fits with different seeds can share their bins.
FB_HD uint32_t sample_position(uint32_t i, uint32_t size, uint32_t rows) {
  const auto begin = static_cast<uint32_t>(uint64_t{i} * rows / size);
  const auto end = static_cast<uint32_t>((uint64_t{i} + 1) * rows / size);
  return begin + draw_below(draw(stream_key(0, Stream::kBinSample, 0), i), end - begin);
}

/// A sorted sample of sort_key() values. A *run* is a stretch of equal ones.
struct Sample {
  const uint64_t* keys;
  uint32_t size;

  // These search outwards in doubling steps. Most runs are short, and a GPU thread waits long for each distant load.
  FB_HD uint32_t run_begin(uint32_t i) const {
    uint32_t step = 1;
    while (step <= i && keys[i - step] == keys[i]) step *= 2;
    const uint32_t low = step > i ? 0 : i - step + 1;
    return low + count_below(keys + low, i - step / 2 - low, keys[i]);
  }

  FB_HD uint32_t run_end(uint32_t i) const {
    uint32_t step = 1;
    while (step < size - i && keys[i + step] == keys[i]) step *= 2;
    const uint32_t low = i + step / 2 + 1;
    return low + count_below<true>(keys + low, i + lesser(step, size - i) - low, keys[i]);
  }

  /// Halfway from value i - 1 to value i, or as near below value i as the two allow.
  FB_HD double edge_before(uint32_t i) const {
    const double low = from_sort_key(keys[i - 1]);
    const double high = from_sort_key(keys[i]);
    const double middle = low / 2 + high / 2;
    return middle >= low && middle < high ? middle : low;
  }

  FB_HD bool has_more_runs_than(uint32_t limit) const {
    uint32_t i = 0;
    for (uint32_t runs = 0; i < size && runs < limit; ++runs) i = run_end(i);
    return i < size;
  }

  /// Where the first run of at least `length` values begins, from the run that begins at `from`; or size.
  FB_HD uint32_t next_long_run(uint32_t from, uint32_t length) const {
    while (length <= size - from) {
      const uint32_t last = from + length - 1;
      if (keys[last] == keys[from]) return from;
      from = run_begin(last);
    }
    return size;
  }
};

/// Writes a numeric column's cuts, at most max_bin - 1 of them, and returns their number. With few distinct values
/// each gets a bin. Otherwise a value that would fill an average bin gets its own, and the rest share equally.
FB_HD uint32_t numeric_cuts(const Sample& sample, const BinSettings& settings, double* cuts) {
  const auto least = static_cast<uint32_t>(settings.min_data_in_bin);
  uint32_t most = greater(static_cast<uint32_t>(settings.max_bin) - 1, 2U);
  const bool crowded = sample.has_more_runs_than(most);
  if (crowded) most = clamped(sample.size / least, 1U, most);

  const uint32_t heavy = greater(ceil_div(sample.size, most), 1U);
  uint32_t light_rows = sample.size;
  uint32_t heavy_runs = 0;
  uint32_t next_heavy = crowded ? sample.next_long_run(0, heavy) : sample.size;
  for (uint32_t i = next_heavy; i < sample.size; i = sample.next_long_run(sample.run_end(i), heavy)) {
    light_rows -= sample.run_end(i) - i;
    ++heavy_runs;
  }

  uint32_t count = 0;
  for (uint32_t begin = 0; count + 1 < most && begin < sample.size;) {
    const uint32_t light_bins = most - count > heavy_runs ? most - count - heavy_runs : 1;
    const uint32_t share = crowded ? greater(ceil_div(light_rows, light_bins), least) : least;
    uint32_t end = sample.run_end(begin + lesser(share, sample.size - begin) - 1);
    if (end > next_heavy && next_heavy - begin >= greater(share / 2, least)) end = next_heavy;
    if (end > next_heavy) {  // The bin ends with a heavy value; too few rows came before it to fill one of their own.
      end = sample.run_end(next_heavy);
      light_rows -= next_heavy - begin;
      --heavy_runs;
      next_heavy = sample.next_long_run(end, heavy);
    } else {
      light_rows -= end - begin;
    }
    if (end < sample.size) cuts[count++] = sample.edge_before(end);
    begin = end;
  }
  cuts[count++] = kInfinity;
  return count;
}

/// Whether the sample's i-th value is the first of a category that is common enough for a bin. Those values, in
/// order, are a categorical column's cuts; there are fewer than kMostBins of them.
FB_HD bool starts_category(const Sample& sample, const BinSettings& settings, uint32_t i) {
  const uint32_t least = greater(static_cast<uint32_t>(settings.min_data_in_bin), ceil_div(sample.size, kMostBins - 1));
  return (i == 0 || sample.keys[i - 1] != sample.keys[i]) && least <= sample.size - i &&
         sample.keys[i + least - 1] == sample.keys[i];
}

/// The bin of a value, or of its sort_key() among the cuts' keys, that has `below` cuts below it.
template <class T>
FB_HD uint32_t bin_at(const T* cuts, uint32_t count, bool categorical, T value, bool missing, uint32_t below) {
  const bool known = categorical ? below < count && cuts[below] == value : !missing;
  return known ? below + 1 : 0;
}

FB_HD uint32_t bin_of(const double* cuts, uint32_t count, bool categorical, double value) {
  return bin_at(cuts, count, categorical, value, is_missing(value), count_below(cuts, count, value));
}

}  // namespace foldboost
