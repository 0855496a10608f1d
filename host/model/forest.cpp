#include "model/forest.hpp"

#include "base/parallel.hpp"
#include "core/loss.hpp"

namespace foldboost {

void apply_link(const LossSettings& loss, std::span<double> scores) {
  constexpr size_t kRowsPerTask = 8192;
  parallel_ranges(scores.size(), kRowsPerTask * loss.num_class, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; i += loss.num_class) link_row(loss, &scores[i]);
  });
}

}  // namespace foldboost
