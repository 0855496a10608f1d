// A call of one of the language's functions, with its arguments compiled.
#pragma once

#include <limits>

#include "features/language/builder.hpp"
#include "features/language/syntax.hpp"

namespace foldboost::features {

struct Argument {
  NodeId node = 0;
  size_t at = 0;
};

inline constexpr size_t kAny = std::numeric_limits<size_t>::max();

/// Its functions fail with a caret under the argument at fault.
struct Call {
  Builder& nodes;
  const Line& line;
  std::string name;
  size_t at = 0;
  Scope scope = Scope::kTrain;  // As given, or the default.
  std::vector<Argument> arguments;
  std::map<std::string, Argument, std::less<>> options;

  [[noreturn]] void fail(std::string_view message) const { line.fail(at, message); }

  Type type(Argument argument) const { return nodes[argument.node].type; }
  std::optional<Argument> option(std::string_view option_name) const;

  /// The argument at that position, or the option of that name.
  std::optional<Argument> either(size_t position, std::string_view option_name) const;

  NodeId numbers(Argument argument) const;
  NodeId text(Argument argument) const;
  long double constant(Argument argument) const;
  long double whole_constant(Argument argument, long double least) const;
  std::string word(Argument argument) const;
};

struct Function {
  size_t least = 1;
  size_t most = 1;
  std::vector<std::string> options;
  NodeId (*build)(const Call& call) = nullptr;
};

using Functions = std::map<std::string, Function, std::less<>>;

Functions row_functions();
Functions text_functions();
Functions group_functions();

/// if(condition, value, ..., otherwise) for any arguments.
NodeId choose(const Call& call, std::span<const Argument> arguments);

}  // namespace foldboost::features
