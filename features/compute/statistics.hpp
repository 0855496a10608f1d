// The statistics of groups, windows and rows. An accumulator starts empty, skips missing cells, and can merge with
// another. Merging rounds, so its order is fixed (see segments.hpp). Its fields, what it takes and what it gives are
// all of its type Value, and adding has no branch, so that many can run in one vector (see lanes.hpp).
#pragma once

#include <algorithm>
#include <span>

#include "features/compute/formulas.hpp"

namespace foldboost::features {

enum class Statistic : uint8_t { kCount, kSum, kMean, kStd, kMin, kMax, kDistinct, kMode };

/// These two compare values with each other, so no accumulator gives them.
FB_HD bool is_tally(Statistic statistic) { return statistic >= Statistic::kDistinct; }
FB_HD bool is_extreme(Statistic statistic) { return statistic == Statistic::kMin || statistic == Statistic::kMax; }

/// The first of the statistics that one pass over the values gives along with this one.
FB_HD Statistic family_of(Statistic statistic) {
  return statistic <= Statistic::kStd ? Statistic::kCount : (is_extreme(statistic) ? Statistic::kMin : statistic);
}
inline constexpr size_t kMostInFamily = 4;

/// The others are missing where there are no values.
FB_HD bool zero_if_empty(Statistic statistic) {
  return statistic <= Statistic::kSum || statistic == Statistic::kDistinct;
}

/// Where results go: a column of doubles, or for the extremes of whole numbers, of int64_t.
struct Results {
  Statistic statistic;
  double* reals;
  int64_t* wholes;
  size_t stride = 1;
  size_t offset = 0;

  FB_HD void put(size_t at, double value) const { reals[at * stride + offset] = value; }

  FB_HD void put(size_t at, uint64_t code) const {
    if (wholes != nullptr) {
      wholes[at * stride + offset] = static_cast<int64_t>(code - kWholeBias);
    } else {
      put(at, canonical(from_sort_key(code)));
    }
  }
};

/// The results that one pass gives.
struct Family {
  Results members[kMostInFamily];
  size_t count = 0;
};

/// The value or 0, without the branch that scattered missing cells would make unpredictable.
FB_HD double kept_if(bool keep, double value) {
  return bits_as<double>(bits_as<uint64_t>(value) & (keep ? ~uint64_t{0} : 0));
}

/// Count, sum and mean. The sum keeps its rounding errors, so it has about twice a double's digits.
struct Total {
  using Value = double;
  double count = 0;
  double high = 0;
  double low = 0;

  FB_HD void add(double value) { merge({kept_if(!is_missing(value), 1), kept_if(!is_missing(value), value), 0}); }

  FB_HD void merge(const Total& other) {
    const double sum = high + other.high;
    const double taken = sum - high;
    low += (high - (sum - taken)) + (other.high - taken) + other.low;
    high = sum;
    count += other.count;
  }

  FB_HD double result(Statistic statistic) const {
    if (statistic == Statistic::kCount) return count;
    const bool finite = !is_missing(low);
    if (statistic == Statistic::kSum) return canonical(finite ? high + low : high);
    // The remainder makes the mean of equal values exactly that value.
    const double mean = high / count;
    return canonical(finite && low != 0 ? mean + (std::fma(-mean, count, high) + low) / count : mean);
  }
};

/// The sample standard deviation. Values are measured from the first, so that large values with a small spread lose
/// nothing: the sum of squares is then at most `count` times what is left of it after centring.
struct Spread {
  using Value = double;
  double count = 0;
  double origin = 0;
  double sum = 0;
  double squares = 0;

  FB_HD void add(double value) {
    const double present = kept_if(!is_missing(value), 1);
    origin += kept_if(count < present, value);
    const double gap = kept_if(!is_missing(value), value - origin);
    count += present;
    sum += gap;
    squares += gap * gap;
  }

  FB_HD void merge(const Spread& other) {
    if (other.count == 0) return;
    if (count == 0) origin = other.origin;
    const double gap = other.origin - origin;
    count += other.count;
    sum += other.sum + other.count * gap;
    squares += other.squares + gap * (2 * other.sum + other.count * gap);
  }

  FB_HD double result(Statistic /*statistic*/) const {
    const double variance = (squares * count - sum * sum) / (count * (count - 1));
    return count < 2 ? kMissing : canonical(std::sqrt(greater(0.0, variance)));
  }
};

struct Moments {
  using Value = double;
  Total total;
  Spread spread;

  FB_HD void add(double value) {
    total.add(value);
    spread.add(value);
  }

  FB_HD void merge(const Moments& other) {
    total.merge(other.total);
    spread.merge(other.spread);
  }

  FB_HD double result(Statistic statistic) const {
    return statistic == Statistic::kStd ? spread.result(statistic) : total.result(statistic);
  }
};

struct Extremes {
  using Value = uint64_t;  // A code.
  uint64_t least = kMissingCode;
  uint64_t most = 0;

  FB_HD void add(uint64_t code) { merge({code, code == kMissingCode ? 0 : code}); }

  FB_HD void merge(const Extremes& other) {
    least = lesser(least, other.least);
    most = greater(most, other.most);
  }

  FB_HD uint64_t result(Statistic statistic) const {
    return statistic == Statistic::kMin || least == kMissingCode ? least : most;
  }
};

/// Calls visitor(accumulator) with an empty accumulator of the statistic.
template <class Visitor>
void with_accumulator(Statistic statistic, const Visitor& visitor) {
  if (is_extreme(statistic)) {
    visitor(Extremes{});
  } else if (statistic == Statistic::kStd) {
    visitor(Spread{});
  } else {
    visitor(Total{});
  }
}

/// The same for statistics of one family.
template <class Visitor>
void with_accumulator(std::span<const Statistic> statistics, const Visitor& visitor) {
  if (statistics.size() > 1 && std::ranges::count(statistics, Statistic::kStd) != 0) {
    visitor(Moments{});
  } else {
    with_accumulator(statistics.front(), visitor);
  }
}

}  // namespace foldboost::features
