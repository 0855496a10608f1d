#include "jobs/resample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/vectors.hpp"
#include "core/random.hpp"

namespace foldboost {
namespace {

/// How many rows each class is to have. None of the classes is empty.
std::vector<size_t> wanted_sizes(std::span<const Rows> members, const RowOptions& options) {
  std::vector<size_t> sizes(members.size());
  std::ranges::transform(members, sizes.begin(), &Rows::size);
  if (options.oversample) {
    const double least = std::round(*options.oversample * static_cast<double>(std::ranges::max(sizes)));
    for (size_t& size : sizes) size = std::max(size, static_cast<size_t>(least));
  }
  if (options.undersample) {
    const double most = std::round(static_cast<double>(std::ranges::min(sizes)) / *options.undersample);
    for (size_t& size : sizes) size = static_cast<size_t>(std::min(static_cast<double>(size), most));
  }
  return sizes;
}

}  // namespace

Rows resample(const Rows& rows, std::span<const double> labels, size_t classes, const RowOptions& options,
              uint64_t seed) {
  if (!options.undersample && !options.oversample) return copy_of(rows);
  std::vector<Rows> members(classes);  // Positions in `rows`.
  for (uint32_t i = 0; i < rows.size(); ++i) members[static_cast<size_t>(labels[rows[i]])].push_back(i);
  std::erase(members, Rows());
  const std::vector<size_t> sizes = wanted_sizes(members, options);
  const size_t total = std::accumulate(sizes.begin(), sizes.end(), size_t{0});
  if (total > kMostRows) throw InputError("--oversample would give a fold {} rows; the most is {}", total, kMostRows);

  // Every row of a class is taken equally often, and the rows that draw lowest once more.
  const uint64_t key = stream_key(seed, Stream::kResample, 0);
  std::vector<size_t> copies(rows.size());
  for (size_t k = 0; k < members.size(); ++k) {
    Rows& own = members[k];
    const auto lucky_end = own.begin() + static_cast<ptrdiff_t>(sizes[k] % own.size());
    std::ranges::nth_element(own, lucky_end, {}, [key](uint32_t i) { return draw(key, i); });
    for (auto at = own.begin(); at != own.end(); ++at) copies[*at] = sizes[k] / own.size() + (at < lucky_end ? 1 : 0);
  }
  Rows result;
  result.reserve(total);
  for (size_t i = 0; i < rows.size(); ++i) result.insert(result.end(), copies[i], rows[i]);
  return result;
}

}  // namespace foldboost
