// Many accumulators side by side, each field in an array of its own, which lets the compiler vectorise the formulas
// that statistics.hpp writes for one.
#pragma once

#include "features/compute/executor.hpp"

namespace foldboost::features {

template <class Accumulator, size_t kLanes>
class Lanes {
 public:
  using Value = typename Accumulator::Value;

  /// Given a constant, GCC would fill the lanes with a string instruction, which takes as long as several additions.
  FB_HD explicit Lanes(const Accumulator& empty) {
    for (size_t i = 0; i < kLanes; ++i) set(i, empty);
  }

  FB_HD Accumulator operator[](size_t lane) const {
    Value own[kFields];
    for (size_t field = 0; field < kFields; ++field) own[field] = fields_[field][lane];
    Accumulator sum;
    memcpy(static_cast<void*>(&sum), own, sizeof sum);
    return sum;
  }

  FB_HD void set(size_t lane, const Accumulator& sum) {
    Value own[kFields];
    memcpy(own, &sum, sizeof sum);
    for (size_t field = 0; field < kFields; ++field) fields_[field][lane] = own[field];
  }

  /// Adds a value to each of the first lanes.
  FB_HD void add(const Value* values, size_t count = kLanes) {
    for (size_t i = 0; i < count; ++i) {
      Accumulator sum = (*this)[i];
      sum.add(values[i]);
      set(i, sum);
    }
  }

  /// The first lanes' results go to the places from `first`.
  FB_HD void write(Results results, size_t first, size_t count) const {
    with_constant<Statistic::kMax>(results.statistic, [&](Statistic known) {
      for (size_t i = 0; i < count; ++i) results.put(first + i, (*this)[i].result(known));
    });
  }

 private:
  static constexpr size_t kFields = sizeof(Accumulator) / sizeof(Value);
  Value fields_[kFields][kLanes];
};

}  // namespace foldboost::features
