#include "features/language/syntax.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.hpp"
#include "data/words.hpp"

namespace foldboost::features {
namespace {

using Kind = Expression::Kind;

constexpr unsigned char kFirstWideByte = 0x80;

bool continues_letter(char c) { return (static_cast<unsigned char>(c) & 0xC0) == kFirstWideByte; }

bool is_name_byte(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= kFirstWideByte;
}

enum Level : uint8_t { kOr, kAnd, kNot, kComparison, kSum, kProduct, kSign };

struct Operator {
  std::string_view sign;
  Level level;
};

// A sign comes before any that it starts with.
constexpr auto kOperators = std::to_array<Operator>({{"or", kOr},
                                                     {"and", kAnd},
                                                     {"==", kComparison},
                                                     {"!=", kComparison},
                                                     {"<=", kComparison},
                                                     {">=", kComparison},
                                                     {"<", kComparison},
                                                     {">", kComparison},
                                                     {"+", kSum},
                                                     {"-", kSum},
                                                     {"*", kProduct},
                                                     {"//", kProduct},
                                                     {"/", kProduct},
                                                     {"%", kProduct}});

class Parser {
 public:
  explicit Parser(const Line& line) : line_(line) { skip_spaces(); }

  std::optional<Statement> statement() {
    if (at_end()) return std::nullopt;
    Statement result{.at = at_};
    result.name = peek() == '`' ? quoted() : word(true);
    if (result.name.empty()) line_.fail(result.at, "expected a definition, as in: name = expression");
    if (result.name == "scope" && peek() != '=') {
      result.name.clear();
    } else {
      expect("=");
    }
    result.value = expression(kOr);
    if (!at_end())
      fail(peek() == '=' ? "unexpected '='; to compare, write ==" : "expected an operator or the line's end");
    return result;
  }

 private:
  [[noreturn]] void fail(std::string_view message) const { line_.fail(at_, message); }

  std::string_view rest() const { return line_.text.substr(at_); }
  char peek(size_t ahead = 0) const { return ahead < rest().size() ? rest()[ahead] : '\0'; }
  bool at_end() const { return rest().empty() || peek() == '#'; }
  void skip_spaces() { at_ = std::min(line_.text.size(), line_.text.find_first_not_of(" \t", at_)); }

  bool sees(std::string_view sign) const {
    return rest().starts_with(sign) && !(is_name_byte(sign.back()) && is_name_byte(peek(sign.size())));
  }

  bool accept(std::string_view sign) {
    if (!sees(sign)) return false;
    at_ += sign.size();
    skip_spaces();
    return true;
  }

  void expect(std::string_view sign) {
    if (!accept(sign)) fail(fmt::format("expected '{}'", sign));
  }

  std::string word(bool with_braces = false) {
    const size_t begin = at_;
    while (is_name_byte(peek()) || (with_braces && rest().starts_with("{}"))) at_ += peek() == '{' ? 2 : 1;
    std::string text(line_.text.substr(begin, at_ - begin));
    skip_spaces();
    return text;
  }

  /// A backslash escapes only the quote and itself, so a regular expression is written as it is.
  std::string quoted() {
    const size_t begin = at_++;
    const char quote = line_.text[begin];
    std::string text;
    for (; peek() != quote; ++at_) {
      if (rest().empty()) line_.fail(begin, "this quote is never closed");
      if (peek() == '\\' && (peek(1) == quote || peek(1) == '\\')) ++at_;
      text += peek();
    }
    ++at_;
    skip_spaces();
    return text;
  }

  long double number() {
    const char* begin = rest().data();
    const char* end = begin + rest().size();
    double real = 0;
    int64_t whole = 0;
    const auto as_real = std::from_chars(begin, end, real);
    const auto as_whole = std::from_chars(begin, end, whole);
    if (as_real.ec != std::errc()) fail("this number is out of range");
    if (as_real.ptr != end && is_name_byte(*as_real.ptr)) fail("a name that starts with a digit goes in `backquotes`");
    at_ += static_cast<size_t>(as_real.ptr - begin);
    skip_spaces();
    return as_whole.ec == std::errc() && as_whole.ptr == as_real.ptr ? static_cast<long double>(whole) : real;
  }

  void limit_nesting(int depth) const {
    if (depth > kDeepestNesting) fail(fmt::format("this is nested more than {} deep; use helpers", kDeepestNesting));
  }

  void add(Expression& parent, Expression argument) const {
    parent.depth = std::max(parent.depth, argument.depth + 1);
    limit_nesting(parent.depth);
    parent.arguments.push_back(std::move(argument));
  }

  Expression argument() {
    const size_t begin = at_;
    std::string option = word();
    if (option.empty() || sees("==") || !accept("=")) {
      option.clear();
      at_ = begin;
    }
    Expression value = expression(kOr);
    value.option = std::move(option);
    value.option_at = begin;
    return value;
  }

  /// The items of a call, of [a, b], or of {a: b, c: d}, which is short for [a, b, c, d].
  Expression items(Expression parent, std::string_view close) {
    while (!accept(close)) {
      if (at_end()) expect(close);
      add(parent, parent.kind == Kind::kCall ? argument() : expression(kOr));
      if (close == "}") {
        expect(":");
        add(parent, expression(kOr));
      }
      if (!sees(close) && !accept(",")) fail(fmt::format("expected ',' or '{}'", close));
    }
    return parent;
  }

  Expression operand(Level level) {
    const size_t at = at_;
    const bool is_not = level <= kNot && accept("not");
    if (is_not || accept("-")) {
      Expression call{Kind::kCall, at, is_not ? "not" : "-"};
      add(call, expression(is_not ? kNot : kSign));
      return call;
    }
    if (accept("(")) {
      Expression inner = expression(kOr);
      expect(")");
      return inner;
    }
    if (accept("[")) return items({Kind::kList, at}, "]");
    if (accept("{")) return items({Kind::kList, at}, "}");
    if (peek() == '"' || peek() == '\'') return {Kind::kText, at, quoted()};
    if (peek() == '`') return {Kind::kName, at, quoted()};
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return {Kind::kNumber, at, "", number()};
    std::string name = word();
    if (name.empty()) fail("expected a value");
    if (accept("(")) return items({Kind::kCall, at, std::move(name)}, ")");
    return {Kind::kName, at, std::move(name)};
  }

  /// Takes operators of that level and above.
  Expression expression(Level level) {
    limit_nesting(++nesting_);
    Expression left = operand(level);
    for (bool compared = false;;) {
      const auto* next = std::ranges::find_if(kOperators, [&](const Operator& op) { return sees(op.sign); });
      if (next == kOperators.end() || next->level < level) break;
      if (next->level == kComparison && std::exchange(compared, true)) fail("comparisons do not chain; use 'and'");
      Expression call{Kind::kCall, at_, std::string(next->sign)};
      accept(next->sign);
      add(call, std::move(left));
      add(call, expression(static_cast<Level>(next->level + 1)));
      left = std::move(call);
    }
    --nesting_;
    return left;
  }

  const Line& line_;
  size_t at_ = 0;
  int nesting_ = 0;
};

}  // namespace

void Line::fail(size_t at, std::string_view message) const {
  constexpr size_t kShownEachSide = 120;
  size_t begin = at - std::min(at, kShownEachSide);
  size_t end = std::min(text.size(), at + kShownEachSide);
  while (begin < at && continues_letter(text[begin])) ++begin;
  while (end > at && end < text.size() && continues_letter(text[end])) --end;
  std::string shown(text.substr(begin, end - begin));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, ' ');
  const auto letters =
      std::ranges::count_if(text.substr(begin, at - begin), [](char c) { return !continues_letter(c); });
  throw InputError("{}, line {}: {}\n  {}\n  {}^", source, number, message, shown, std::string(letters, ' '));
}

std::optional<Statement> parse(const Line& line) { return Parser(line).statement(); }

}  // namespace foldboost::features
