// What each row operation gives, for both compilers. A value is real (a double) or whole (an int64_t). An operation
// stays whole where it can, so that 64-bit ids and times keep every digit.
#pragma once

#include <cmath>

#include "core/column_view.hpp"
#include "core/math.hpp"

namespace foldboost::features {

// clang-format off
enum class Op : uint8_t {
  // Tests, which give 0, 1 or missing.
  kEqual, kUnequal, kLess, kAtMost, kAnd, kOr, kNot, kIsMissing,
  // Whole if their arguments are.
  kAdd, kSubtract, kModulo, kFloorDivide, kAbs, kFloor, kCeil, kRound, kIf, kCoalesce, kClip,
  // Always real.
  kMultiply, kDivide, kSqrt, kLog, kLog1p,
  kYear, kQuarter, kMonth, kWeek, kDay, kDayOfYear, kWeekday, kHour, kMinute, kSecond,
};
// clang-format on

FB_HD bool is_test(Op op) { return op <= Op::kIsMissing; }
FB_HD bool keeps_whole(Op op) { return op <= Op::kClip; }

template <class T>
FB_HD bool absent(T cell) {
  if constexpr (std::is_integral_v<T>) {
    return cell == missing_cell<T>();
  } else {
    return is_missing(cell);
  }
}

/// Processors differ in the NaN that they make, so every real result passes through here.
FB_HD double canonical(double value) { return is_missing(value) ? kMissing : value; }

// A code is an unsigned number that sorts as its value does, with missing last.
inline constexpr uint64_t kMissingCode = ~uint64_t{0};
inline constexpr uint64_t kWholeBias = kMissingCode >> 1;

FB_HD uint64_t whole_code(int64_t value) { return static_cast<uint64_t>(value) + kWholeBias; }

template <class T>
FB_HD uint64_t code_of(T cell) {
  if constexpr (std::is_integral_v<T>) {
    return absent(cell) ? kMissingCode : whole_code(cell);
  } else {
    return sort_key(cell);
  }
}

/// A cell as a real (double), a whole number (int64_t) or a code (uint64_t).
template <class Value, class T>
FB_HD Value widen(T cell) {
  if constexpr (std::is_unsigned_v<Value>) {
    return code_of(cell);
  } else if constexpr (std::is_integral_v<Value>) {
    return absent(cell) ? missing_cell<Value>() : static_cast<Value>(cell);
  } else if constexpr (std::is_integral_v<T> && sizeof(T) < sizeof(Value)) {
    const Value value = cell;  // Vectors compare after widening in fewer steps.
    return value == missing_cell<T>() ? kMissing : value;
  } else {
    return cell_value(cell);
  }
}

template <class Value>
FB_HD Value value_at(const ColumnView& view, size_t row) {
  const int64_t at = static_cast<int64_t>(row) * view.stride;
  return view.visit([at](const auto* cells) { return widen<Value>(cells[at]); });
}

/// A cell of an integer column.
FB_HD int64_t whole_at(const ColumnView& view, size_t row) { return value_at<int64_t>(view, row); }
FB_HD uint64_t code_at(const ColumnView& view, size_t row) { return value_at<uint64_t>(view, row); }

/// The cells of consecutive rows.
template <class Value>
FB_HD void load_rows(const ColumnView& view, size_t first, size_t count, Value* out) {
  view.visit([&](const auto* cells) {
    if (view.stride == 0) {
      const auto constant = widen<Value>(*cells);
      for (size_t i = 0; i < count; ++i) out[i] = constant;
    } else {
      for (size_t i = 0; i < count; ++i) out[i] = widen<Value>(cells[static_cast<int64_t>(first + i) * view.stride]);
    }
  });
}

FB_HD double plus(double a, double b) { return a + b; }

/// Missing where the sum has no 64-bit form.
FB_HD int64_t plus(int64_t a, int64_t b) {
  const auto sum = static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  return ((a ^ sum) & (b ^ sum)) < 0 ? missing_cell<int64_t>() : sum;
}

FB_HD double truncated_remainder(double a, double b) { return std::fmod(a, b); }
FB_HD int64_t truncated_remainder(int64_t a, int64_t b) { return a % b; }

/// Has the sign of the divisor, as in Python.
template <class T>
FB_HD T modulo(T a, T b) {
  const T rest = truncated_remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest + 0;
}

FB_HD double floor_divide(double a, double b) { return std::floor(a / b); }
FB_HD int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

FB_HD int64_t rounded(Op /*op*/, int64_t value) { return value; }
FB_HD double rounded(Op op, double value) {
  if (op == Op::kRound) return std::rint(value);
  return op == Op::kFloor ? std::floor(value) : std::ceil(value);
}

FB_HD double logarithm(double x) {
  constexpr int kLift = 64;  // Makes a subnormal number normal.
  constexpr double kLeastNormal = 0x1p-1022;
  if (x == 0) return -kInfinity;
  if (!(x > 0) || x == kInfinity) return x > 0 ? x : kMissing;
  return x < kLeastNormal ? portable_log(x * power_of_two(kLift)) - kLift * portable_log(2) : portable_log(x);
}

/// The factor makes up for what rounding 1 + x lost.
FB_HD double logarithm_1p(double x) {
  const double sum = 1 + x;
  return sum == 1 || x == kInfinity ? x : logarithm(sum) * (x / (sum - 1));
}

struct Date {
  int64_t year;
  int64_t month;
  int64_t day;
  int64_t day_of_year;
};

/// Counts years from March, which puts each leap day last in its year, its four years, and its 400.
FB_HD Date date_of(int64_t days_since_1970) {
  constexpr int64_t kDaysTo1970 = 719468;
  constexpr int64_t kDaysIn400Years = 146097;
  constexpr int64_t kDaysIn4Years = 1461;
  constexpr int64_t kDaysIn5Months = 153;
  constexpr int64_t kMarchToJanuary = 306;
  const int64_t quarter_days = 4 * (days_since_1970 + kDaysTo1970) + 3;
  const int64_t century = floor_divide(quarter_days, kDaysIn400Years);
  const int64_t in_century = modulo(quarter_days, kDaysIn400Years) | 3;
  const int64_t year = 100 * century + in_century / kDaysIn4Years;
  const int64_t since_march = in_century % kDaysIn4Years / 4;
  const int64_t months = (5 * since_march + 2) / kDaysIn5Months;
  const int64_t day = since_march - (kDaysIn5Months * months + 2) / 5 + 1;
  if (since_march >= kMarchToJanuary) return {year + 1, months - 9, day, since_march - kMarchToJanuary + 1};
  const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
  return {year, months + 3, day, since_march + (leap ? 61 : 60)};
}

FB_HD int64_t calendar_part(Op op, int64_t seconds) {
  constexpr int64_t kMinute = 60;
  constexpr int64_t kHour = 3600;
  constexpr int64_t kDay = 86400;
  constexpr int64_t kWeek = 7;
  constexpr int64_t kThursday = 3;  // The first day of 1970, and the day that says which year an ISO week is in.
  const int64_t days = floor_divide(seconds, kDay);
  const int64_t weekday = modulo(days + kThursday, kWeek);
  if (op == Op::kSecond) return modulo(seconds, kMinute);
  if (op == Op::kMinute) return modulo(seconds, kHour) / kMinute;
  if (op == Op::kHour) return modulo(seconds, kDay) / kHour;
  if (op == Op::kWeekday) return weekday;
  if (op == Op::kWeek) return (date_of(days - weekday + kThursday).day_of_year - 1) / kWeek + 1;
  const Date date = date_of(days);
  if (op == Op::kYear) return date.year;
  if (op == Op::kQuarter) return (date.month + 2) / 3;
  if (op == Op::kMonth) return date.month;
  return op == Op::kDay ? date.day : date.day_of_year;
}

// clang-format off
FB_HD double real_result(Op op, double a, double b) {
  constexpr double kLatestSecond = 0x1p53;
  switch (op) {
    case Op::kMultiply: return a * b;
    case Op::kDivide: return a / b;
    case Op::kSqrt: return std::sqrt(a);
    case Op::kLog: return logarithm(a);
    case Op::kLog1p: return logarithm_1p(a);
    default: break;
  }
  if (!(magnitude(a) < kLatestSecond)) return kMissing;
  return static_cast<double>(calendar_part(op, static_cast<int64_t>(std::floor(a))));
}

/// For the operations that keep whole numbers whole. Arguments that one does not take are 0.
template <class T>
FB_HD T closed_result(Op op, T a, T b, T c) {
  const T nothing = missing_cell<T>();
  const bool unknown = absent(a) || absent(b);
  const bool a_true = !absent(a) && a != 0;
  switch (op) {
    case Op::kIsMissing: return absent(a);
    case Op::kIf: return a_true ? b : c;
    case Op::kCoalesce: return absent(a) ? b : a;
    case Op::kAnd: return a == 0 || b == 0 ? 0 : (unknown ? nothing : 1);
    case Op::kOr: return a_true || (!absent(b) && b != 0) ? 1 : (unknown ? nothing : 0);
    case Op::kClip: return absent(a) ? a : (!absent(b) && a < b ? b : (!absent(c) && a > c ? c : a));
    default: break;
  }
  if (unknown) return nothing;
  switch (op) {
    case Op::kEqual: return a == b;
    case Op::kUnequal: return a != b;
    case Op::kLess: return a < b;
    case Op::kAtMost: return a <= b;
    case Op::kNot: return a == 0;
    case Op::kAdd: return plus(a, b);
    case Op::kSubtract: return plus(a, -b);
    case Op::kModulo: return b == 0 ? nothing : modulo(a, b);
    case Op::kFloorDivide: return b == 0 ? nothing : floor_divide(a, b);
    case Op::kAbs: return magnitude(a) + 0;
    default: return rounded(op, a);
  }
}
// clang-format on

FB_HD int64_t row_result(Op op, int64_t a, int64_t b, int64_t c) { return closed_result(op, a, b, c); }

FB_HD double row_result(Op op, double a, double b, double c) {
  return canonical(keeps_whole(op) ? closed_result(op, a, b, c) : real_result(op, a, b));
}

}  // namespace foldboost::features
