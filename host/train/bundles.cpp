#include "train/bundles.hpp"

#include <algorithm>
#include <utility>

namespace foldboost {

// First fit, the largest columns first.
std::vector<Bundle> make_bundles(std::vector<uint32_t> columns, std::span<const uint32_t> radices,
                                 uint32_t most_values) {
  std::ranges::stable_sort(columns, std::greater(), [&](uint32_t c) { return radices[c]; });
  std::vector<Bundle> bundles;
  size_t home = 0;  // Those before it had no room for the last column, and so have none for another of its size.
  uint32_t last_room = 0;
  for (const uint32_t c : columns) {
    const uint32_t room = std::max(radices[c], 2U);  // A column of one value is not worth parting a full bundle for.
    if (std::exchange(last_room, room) != room) home = 0;
    while (home < bundles.size() && bundles[home].values * room > most_values) ++home;
    if (home == bundles.size()) bundles.emplace_back();
    bundles[home].columns.push_back(c);
    bundles[home].values *= radices[c];
  }
  return bundles;
}

}  // namespace foldboost
