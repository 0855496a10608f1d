#include "cli/arguments.hpp"

// Its regular expressions cost start-up time, and overflow the stack on a long value.
#define CXXOPTS_NO_REGEX
#include <algorithm>
#include <charconv>
#include <cxxopts.hpp>

#include "base/error.hpp"

namespace foldboost::cli {
namespace {

constexpr size_t kHelpWidth = 110;

std::string dashed(std::string_view name) { return fmt::format("{}{}", name.size() == 1 ? "-" : "--", name); }

std::string operand_names(const Command& command) {
  std::string names;
  for (const std::string& operand : command.operands) names += operand + " ";
  return names;
}

cxxopts::Options make_parser(const Command& command) {
  cxxopts::Options parser("foldboost " + command.name, command.summary + "\n");
  parser.custom_help(operand_names(command) + "[OPTION...]").set_width(kHelpWidth).allow_unrecognised_options();
  parser.add_options()("h,help", "Show this help");
  for (const OptionGroup& group : command.groups) {
    for (const Option& option : group.options) {
      if (option.value.empty()) {
        parser.add_options(group.title)(option.name, option.help);
      } else {
        parser.add_options(group.title)(option.name, option.help, cxxopts::value<std::string>(), option.value);
      }
    }
  }
  return parser;
}

cxxopts::ParseResult parse(const Command& command, std::span<const char* const> words) {
  try {
    return make_parser(command).parse(static_cast<int>(words.size()), words.data());
  } catch (const cxxopts::exceptions::exception& error) {
    throw InputError("{}", error.what());
  }
}

template <class T>
std::optional<T> parse_number(const Arguments& arguments, std::string_view name, std::string_view kind) {
  if (!arguments.has(name)) return std::nullopt;
  const std::string text = arguments.text(name);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw InputError("{} needs {}, not '{}'", dashed(name), kind, text);
  }
  return value;
}

}  // namespace

Arguments::Arguments(const Command& command, std::span<const char* const> words) {
  const cxxopts::ParseResult parsed = parse(command, words);
  for (const cxxopts::KeyValue& given : parsed.arguments()) values_[given.key()].push_back(given.value());
  if (has("help")) return;

  std::vector<std::string> known;
  for (const OptionGroup& group : command.groups) {
    for (const Option& option : group.options) {
      known.push_back(dashed(option.name));
      if (!option.repeats && all(option.name).size() > 1) throw InputError("{} is given more than once", known.back());
      if (option.value.empty() && has(option.name) && !parsed[option.name].as<bool>()) values_.erase(option.name);
    }
  }
  if (text("out") == "-") throw InputError("--out needs a path: results cannot be written to standard output ('-')");
  operands_ = parsed.unmatched();
  for (const std::string& word : operands_) {
    if (word.size() > 1 && word.starts_with('-')) {
      const std::string name = word.substr(0, word.find('='));
      throw InputError("{} has no option {}{}", command.name, name, suggestion(name, known));
    }
  }
  const size_t wanted = command.operands.size();
  const bool last_repeats = wanted > 0 && command.operands.back().ends_with("...");
  if (last_repeats ? operands_.size() < wanted : operands_.size() != wanted) {
    const std::string fault = operands_.size() < wanted
                                  ? fmt::format("{} is missing", command.operands[operands_.size()])
                                  : fmt::format("'{}' is not expected", operands_[wanted]);
    throw InputError("{}; usage: foldboost {} {}[OPTION...]", fault, command.name, operand_names(command));
  }
}

std::vector<std::string> Arguments::all(std::string_view name) const {
  const auto found = values_.find(name);
  return found != values_.end() ? found->second : std::vector<std::string>();
}

std::string Arguments::text(std::string_view name) const { return has(name) ? all(name).back() : ""; }

std::string Arguments::required(std::string_view name) const {
  std::string value = text(name);
  if (value.empty()) throw InputError("{} is required", dashed(name));
  return value;
}

std::vector<std::string> Arguments::list(std::string_view name) const {
  std::vector<std::string> items;
  for (const std::string& value : all(name)) std::ranges::move(split_list(value), std::back_inserter(items));
  return items;
}

std::optional<int> Arguments::integer(std::string_view name) const {
  return parse_number<int>(*this, name, "a whole number");
}

std::optional<double> Arguments::number(std::string_view name) const {
  return parse_number<double>(*this, name, "a number");
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items(1);
  int depth = 0;
  for (const char letter : text) {
    if (letter == '(' || letter == '[') ++depth;
    if ((letter == ')' || letter == ']') && depth > 0) --depth;
    if (letter == ',' && depth == 0) {
      items.emplace_back();
    } else if (letter != ' ' || !items.back().empty()) {
      items.back() += letter;
    }
  }
  for (std::string& item : items) item.erase(item.find_last_not_of(' ') + 1);
  std::erase(items, "");
  return items;
}

std::string help_text(const Command& command) {
  std::vector<std::string> titles{""};
  for (const OptionGroup& group : command.groups) {
    if (!std::ranges::contains(titles, group.title)) titles.push_back(group.title);
  }
  return make_parser(command).help(titles);
}

}  // namespace foldboost::cli
