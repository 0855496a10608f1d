#include "features/language/call.hpp"

#include "base/error.hpp"

namespace foldboost::features {

std::optional<Argument> Call::option(std::string_view option_name) const {
  const auto found = options.find(option_name);
  return found == options.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Argument> Call::either(size_t position, std::string_view option_name) const {
  const auto named = option(option_name);
  if (position >= arguments.size()) return named;
  if (named) line.fail(named->at, fmt::format("{} is given twice", option_name));
  return arguments[position];
}

NodeId Call::numbers(Argument argument) const {
  if (type(argument) == Type::kNumber) return argument.node;
  line.fail(argument.at, fmt::format("'{}' needs a number, but this is {}", name,
                                     type(argument) == Type::kKey ? "a key" : "text; see number(), date() and map()"));
}

NodeId Call::text(Argument argument) const {
  if (type(argument) != Type::kNumber) return nodes.cells(argument.node);
  line.fail(argument.at, fmt::format("'{}' needs text, but this is a number", name));
}

long double Call::constant(Argument argument) const {
  if (nodes[argument.node].step != Step::kNumber) line.fail(argument.at, "this must be a constant number");
  return nodes[argument.node].numbers.front();
}

long double Call::whole_constant(Argument argument, long double least) const {
  const long double value = constant(argument);
  if (value != std::floor(value) || value < least || value > kMostRows) {
    line.fail(argument.at,
              fmt::format("this must be a whole number from {} to {}", static_cast<int64_t>(least), kMostRows));
  }
  return value;
}

std::string Call::word(Argument argument) const {
  if (nodes[argument.node].step != Step::kWord) line.fail(argument.at, "this must be text in quotes");
  return nodes[argument.node].words.front();
}

}  // namespace foldboost::features
