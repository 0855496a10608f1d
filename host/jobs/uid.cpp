#include "jobs/uid.hpp"

namespace foldboost {

Ranks number_uids(const Column& uid) {
  Ranks uids = dense_ranks(uid);
  for (size_t row = 0; row < uid.rows; ++row) {
    if (is_missing(uid.view[row])) uids.of_row[row] = kNoRow;
  }
  return uids;
}

KnownUids::KnownUids(const Ranks& uids, std::span<const uint32_t> known, std::span<const double> labels, size_t outputs,
                     std::span<const uint32_t> predicted)
    : outputs_(outputs) {
  Rows group_of_uid(uids.count, kNoRow);
  uint32_t groups = 0;
  for (const uint32_t row : predicted) {
    const uint32_t uid = uids.of_row[row];
    if (uid != kNoRow && group_of_uid[uid] == kNoRow) group_of_uid[uid] = groups++;
    group_of_.push_back(uid == kNoRow ? groups++ : group_of_uid[uid]);
  }
  known_rows_.resize(groups);
  label_sums_.resize(groups * outputs);
  for (const uint32_t row : known) {
    const uint32_t group = uids.of_row[row] == kNoRow ? kNoRow : group_of_uid[uids.of_row[row]];
    if (group == kNoRow) continue;
    ++known_rows_[group];
    if (outputs == 1) {
      label_sums_[group] += labels[row];
    } else {
      ++label_sums_[group * outputs + static_cast<size_t>(labels[row])];
    }
  }
}

void KnownUids::average(std::span<double> predictions) const {
  std::vector<double> sums = label_sums_;
  Rows counts = known_rows_;
  for (size_t i = 0; i < group_of_.size(); ++i) {
    ++counts[group_of_[i]];
    for (size_t k = 0; k < outputs_; ++k) sums[group_of_[i] * outputs_ + k] += predictions[i * outputs_ + k];
  }
  for (size_t i = 0; i < group_of_.size(); ++i) {
    const size_t group = group_of_[i];
    for (size_t k = 0; k < outputs_; ++k) predictions[i * outputs_ + k] = sums[group * outputs_ + k] / counts[group];
  }
}

}  // namespace foldboost
