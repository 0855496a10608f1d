// One line of a program, parsed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace foldboost::features {

inline constexpr int kDeepestNesting = 200;

struct Line {
  std::string_view source;
  size_t number = 0;
  std::string_view text;

  /// Throws an InputError that shows the line, with a caret under the byte `at`.
  [[noreturn]] void fail(size_t at, std::string_view message) const;
};

struct Expression {
  enum class Kind : uint8_t { kNumber, kText, kName, kCall, kList };

  Kind kind = Kind::kNumber;
  size_t at = 0;
  std::string text;        // The text, the name, or the function's name. An operator is a function named by its sign.
  long double number = 0;  // Holds every 64-bit integer.
  std::vector<Expression> arguments;
  std::string option;  // For an argument written as option=value.
  size_t option_at = 0;
  int depth = 1;

  bool is_call(std::string_view function) const { return kind == Kind::kCall && text == function; }
};

/// `name = value`, or `scope value`, which has no name.
struct Statement {
  std::string name;
  size_t at = 0;
  Expression value;
};

/// Nothing for a line that is blank or a comment.
std::optional<Statement> parse(const Line& line);

}  // namespace foldboost::features
