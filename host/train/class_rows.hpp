#pragma once

#include <span>
#include <vector>

#include "core/metric.hpp"

namespace foldboost {

/// The rows of each chunk of kSumChunk, listed by class once, for the ranking metrics of every round.
class ClassRows {
 public:
  ClassRows() = default;

  explicit ClassRows(std::span<const double> labels) : places_(labels.size()) {
    for (size_t first = 0; first < labels.size(); first += kSumChunk) {
      const size_t count = lesser<size_t>(kSumChunk, labels.size() - first);
      size_t positives = 0;
      for (size_t i = 0; i < count; ++i) {  // Positives fill the chunk's list from the front, negatives from the back.
        places_[first + positives] = places_[first + count - 1 - (i - positives)] = static_cast<uint16_t>(i);
        positives += labels[first + i] > 0 ? 1 : 0;
      }
      positives_before_.push_back(positives_before_.back() + positives);
    }
  }

  /// The class's rows in the chunk that starts at row `first`, counted from there.
  std::span<const uint16_t> within(size_t first, bool positive) const {
    const auto chunk = std::span(places_).subspan(first, lesser<size_t>(kSumChunk, places_.size() - first));
    const size_t positives = before(first + kSumChunk, true) - before(first, true);
    return positive ? chunk.first(positives) : chunk.subspan(positives);
  }

  /// How many rows of the class the earlier chunks hold.
  size_t before(size_t first, bool positive) const {
    const size_t positives = positives_before_[first / kSumChunk];
    return positive ? positives : first - positives;
  }

 private:
  std::vector<uint16_t> places_;
  std::vector<size_t> positives_before_{0};
};

}  // namespace foldboost
