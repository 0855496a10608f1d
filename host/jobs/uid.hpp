// A uid says which rows are one customer's. Here each is a number, and a row with none has kNoRow.
#pragma once

#include <span>
#include <vector>

#include "data/folds.hpp"

namespace foldboost {

Ranks number_uids(const Column& uid);

/// What the labelled rows that a model learnt from say about the uids of the rows that it predicts.
class KnownUids {
 public:
  /// Reads the labels of the `known` rows alone. With several outputs, a label is a class's index.
  KnownUids(const Ranks& uids, std::span<const uint32_t> known, std::span<const double> labels, size_t outputs,
            std::span<const uint32_t> predicted);

  /// Whether the uid of the i-th predicted row is on any known row.
  bool seen(size_t i) const { return known_rows_[group_of_[i]] > 0; }

  /// Replaces each prediction, [row][output], by the mean of its uid's known labels and predictions.
  void average(std::span<double> predictions) const;

 private:
  size_t outputs_;
  Rows group_of_;                   // For each predicted row. One with no uid is a group by itself.
  Rows known_rows_;                 // For each group.
  std::vector<double> label_sums_;  // [group][output]
};

}  // namespace foldboost
