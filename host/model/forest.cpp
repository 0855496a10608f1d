#include "model/forest.hpp"

#include "core/loss.hpp"

namespace foldboost {

void apply_link(const LossSettings& loss, std::span<double> scores) {
  for (size_t i = 0; i < scores.size(); i += loss.num_class) link_row(loss, &scores[i]);
}

}  // namespace foldboost
