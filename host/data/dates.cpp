#include "data/dates.hpp"

#include <array>
#include <chrono>
#include <string>

#include "data/words.hpp"

namespace foldboost {
namespace {

constexpr int kMinute = 60;
constexpr int kHour = 3600;
constexpr double kDay = 86400;
constexpr int kFirstYearOf1900s = 69;  // Of years in two digits, as in POSIX.

/// A number or a month's name.
struct Field {
  int value = 0;
  size_t digits = 0;  // 0 for a name.
};

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }

  bool take(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  std::string_view take_any(std::string_view characters, size_t most = std::string_view::npos) {
    const std::string_view taken = rest_.substr(0, std::min(most, rest_.find_first_not_of(characters)));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::optional<Field> number(size_t most_digits) {
    const std::string_view digits = take_any("0123456789", most_digits);
    if (digits.empty()) return std::nullopt;
    Field field{0, digits.size()};
    for (const char digit : digits) field.value = field.value * 10 + (digit - '0');
    return field;
  }

  void skip_weekday() {
    for (const std::string_view day : {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}) {
      if (!take(day) && !take(day.substr(0, 3))) continue;
      take_any(", ", 2);
      return;
    }
  }

  std::optional<Field> field() {
    static constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                                 "may",       "june",     "july",     "august",
                                                                 "september", "october",  "november", "december"};
    if (const auto found = number(8)) return found;
    const std::string_view name = take_any("abcdefghijklmnopqrstuvwxyz");
    for (size_t i = 0; name.size() >= 3 && i < kMonths.size(); ++i) {
      if (kMonths[i].starts_with(name)) return Field{static_cast<int>(i) + 1, 0};
    }
    return std::nullopt;
  }

 private:
  std::string_view rest_;
};

std::optional<double> midnight(Field year, int month, int day) {
  using namespace std::chrono;
  if ((year.digits != 2 && year.digits != 4) || month > 12 || day > 31) return std::nullopt;
  if (year.digits == 2) year.value += year.value >= kFirstYearOf1900s ? 1900 : 2000;
  const year_month_day date = std::chrono::year(year.value) / month / day;
  if (!date.ok()) return std::nullopt;
  return static_cast<double>(sys_days(date).time_since_epoch().count()) * kDay;
}

std::optional<double> date_of_three(Field a, Field b, Field c, DateOrder order) {
  if (a.digits == 4 || (order == DateOrder::kYearFirst && a.digits > 0)) {
    return c.digits > 0 ? midnight(a, b.value, c.value) : std::nullopt;
  }
  const auto day_first = a.digits > 0 ? midnight(c, b.value, a.value) : std::nullopt;
  const auto month_first = b.digits > 0 ? midnight(c, a.value, b.value) : std::nullopt;
  if (a.digits == 0) return month_first;
  if (b.digits == 0 || order == DateOrder::kDayFirst) return day_first;
  if (order == DateOrder::kMonthFirst || !day_first) return month_first;
  return !month_first || month_first == day_first ? day_first : std::nullopt;
}

std::optional<double> take_date(Scanner& text, DateOrder order) {
  constexpr std::string_view kMarks = "-/., ";
  text.skip_weekday();
  const auto a = text.field();
  if (!a) return std::nullopt;
  if (a->digits == 8) return midnight({a->value / 10000, 4}, a->value / 100 % 100, a->value % 100);
  const std::string_view mark = text.take_any(kMarks, 2);
  if (text.take("年")) order = DateOrder::kYearFirst;
  const auto b = text.field();
  if (!b) return std::nullopt;
  text.take("月");
  if (text.done()) {  // A month. 2024.5 is a number, and 1-Dec has no year.
    if (mark == ".") return std::nullopt;
    if (a->digits == 4) return midnight(*a, b->value, 1);
    return b->digits == 4 || (a->digits == 0 && b->value > 31) ? midnight(*b, a->value, 1) : std::nullopt;
  }
  text.take_any(kMarks, 2);
  const auto c = text.field();
  text.take("日");
  return c ? date_of_three(*a, *b, *c, order) : std::nullopt;
}

/// Seconds ahead of UTC.
std::optional<int> take_zone(Scanner& text) {
  text.take_any(" ");
  if (!text.take("z") && !text.take("utc")) text.take("gmt");
  const std::string_view sign = text.take_any("+-", 1);
  if (sign.empty()) return 0;
  const auto hours = text.number(2);
  text.take(":");
  const int minutes = text.number(2).value_or(Field{}).value;
  if (!hours || hours->value > 23 || minutes >= kMinute) return std::nullopt;
  return (sign == "-" ? -1 : 1) * (hours->value * kHour + minutes * kMinute);
}

/// Seconds since midnight, UTC.
std::optional<double> take_time(Scanner& text) {
  if (text.take_any("t ,").empty()) return std::nullopt;
  const auto hours = text.number(2);
  if (!hours || hours->value > 23) return std::nullopt;
  const bool has_colons = text.take(":");
  const auto minutes = text.number(2);
  const auto seconds = !has_colons || text.take(":") ? parse_number(text.take_any("0123456789.")) : 0.0;
  if (!minutes || !seconds || minutes->value >= kMinute || *seconds >= kMinute + 1) return std::nullopt;
  text.take_any(" ");
  const int hour = text.take("pm") ? hours->value % 12 + 12 : text.take("am") ? hours->value % 12 : hours->value;
  const auto zone = take_zone(text);
  if (!zone) return std::nullopt;
  return hour * kHour + minutes->value * kMinute - *zone + *seconds;
}

}  // namespace

std::optional<double> parse_date(std::string_view word, DateOrder order) {
  const std::string lower = ascii_lower(trimmed(word));
  Scanner text(lower);
  const auto date = take_date(text, order);
  if (!date || text.done()) return date;
  const auto time = take_time(text);
  return time && text.done() ? std::optional(*date + *time) : std::nullopt;
}

}  // namespace foldboost
