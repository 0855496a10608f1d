#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace foldboost {

/// How to read 01/02/24. A year of two digits comes first only in kYearFirst.
enum class DateOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst, kYearFirst };

/// Seconds since 1970, or nothing if the word is not a date. With an unknown order, a date must have one reading only.
///
/// Takes 2024-01-31, 2024/1/31, 2024-01, 20240131, 31.01.2024, 1/31/24, 31 Jan 2024, Wed, January 31, 2024,
/// 2024年1月31日 and Jan-1995, then optionally a time such as 13:45, 1:45:10.5 PM, T13:45:10+02:00 or T134510.
/// A time with no zone is UTC.
std::optional<double> parse_date(std::string_view word, DateOrder order = DateOrder::kUnknown);

}  // namespace foldboost
