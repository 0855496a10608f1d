// The statistics of groups, windows and rows. An accumulator starts empty, skips missing cells, and can merge with
// another. Merging rounds, so its order is fixed (see segments.hpp).
#pragma once

#include "features/compute/formulas.hpp"

namespace foldboost::features {

enum class Statistic : uint8_t { kCount, kSum, kMean, kStd, kMin, kMax, kDistinct, kMode };

/// These two compare values with each other, so no accumulator gives them.
FB_HD bool is_tally(Statistic statistic) { return statistic >= Statistic::kDistinct; }
FB_HD bool is_extreme(Statistic statistic) { return statistic == Statistic::kMin || statistic == Statistic::kMax; }

/// The others are missing where there are no values.
FB_HD bool zero_if_empty(Statistic statistic) {
  return statistic <= Statistic::kSum || statistic == Statistic::kDistinct;
}

/// Where results go: a column of doubles, or for the extremes of whole numbers, of int64_t.
struct Results {
  Statistic statistic;
  double* reals;
  int64_t* wholes;
};

/// The value or 0, without the branch that scattered missing cells would make unpredictable.
FB_HD double kept_if(bool keep, double value) {
  return bits_as<double>(bits_as<uint64_t>(value) & (0 - uint64_t{keep}));
}

/// Count, sum and mean. The sum keeps its rounding errors, so it has about twice a double's digits.
struct Total {
  double count = 0;
  double high = 0;
  double low = 0;

  template <class T>
  FB_HD void add(T cell) {
    const bool present = !absent(cell);
    if constexpr (sizeof(T) <= 2) {  // No sum of such cells is ever rounded.
      count += static_cast<int>(present);
      high += cell * static_cast<int>(present);
    } else {
      merge({kept_if(present, 1), kept_if(present, static_cast<double>(cell)), 0});
    }
  }

  FB_HD void merge(const Total& other) {
    const double sum = high + other.high;
    const double taken = sum - high;
    low += (high - (sum - taken)) + (other.high - taken) + other.low;
    high = sum;
    count += other.count;
  }

  FB_HD double value(Statistic statistic) const {
    if (statistic == Statistic::kCount) return count;
    const bool finite = !is_missing(low);
    if (statistic == Statistic::kSum) return finite ? high + low : high;
    // The remainder makes the mean of equal values exactly that value.
    const double mean = high / count;
    return finite && low != 0 ? mean + (std::fma(-mean, count, high) + low) / count : mean;
  }

  FB_HD void write(const Results& results, size_t at) const { results.reals[at] = canonical(value(results.statistic)); }
};

/// The sample standard deviation. Values are measured from the first, so that large values with a small spread lose
/// nothing: the sum of squares is then at most `count` times what is left of it after centring.
struct Spread {
  double count = 0;
  double origin = 0;
  double sum = 0;
  double squares = 0;

  template <class T>
  FB_HD void add(T cell) {
    const bool present = !absent(cell);
    origin += kept_if(present & (count == 0), static_cast<double>(cell));
    const double gap = kept_if(present, static_cast<double>(cell) - origin);
    count += static_cast<int>(present);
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

  FB_HD void write(const Results& results, size_t at) const {
    if (count < 2) {
      results.reals[at] = kMissing;
      return;
    }
    const double variance = (squares * count - sum * sum) / (count * (count - 1));
    results.reals[at] = canonical(std::sqrt(greater(0.0, variance)));
  }
};

struct Extremes {
  uint64_t least = kMissingCode;
  uint64_t most = 0;

  template <class T>
  FB_HD void add(T cell) {
    if (!absent(cell)) merge({code_of(cell), code_of(cell)});
  }

  FB_HD void merge(const Extremes& other) {
    least = lesser(least, other.least);
    most = greater(most, other.most);
  }

  FB_HD void write(const Results& results, size_t at) const {
    const uint64_t code = results.statistic == Statistic::kMin || least == kMissingCode ? least : most;
    if (results.wholes != nullptr) {
      results.wholes[at] = static_cast<int64_t>(code - kWholeBias);
    } else {
      results.reals[at] = canonical(from_sort_key(code));
    }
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

}  // namespace foldboost::features
