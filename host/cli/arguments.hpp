// A command's declaration, and the words that it was called with.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace foldboost::cli {

struct Option {
  std::string name;   // Without dashes. One letter makes a short option.
  std::string value;  // What the help calls its value; empty for a flag.
  std::string help;
  bool repeats = false;
};

struct OptionGroup {
  std::string title;
  std::vector<Option> options;
};

class Arguments;

struct Command {
  std::string name;
  std::vector<std::string> operands;  // As the help calls them. All are required, and a last that ends in ... repeats.
  std::string summary;
  std::vector<OptionGroup> groups;
  void (*run)(const Arguments& arguments);
};

/// Every fault is an InputError. An option that the command does not declare counts as not given.
class Arguments {
 public:
  /// words[0] is the command's name.
  Arguments(const Command& command, std::span<const char* const> words);

  const std::vector<std::string>& operands() const { return operands_; }
  bool has(std::string_view name) const { return values_.contains(name); }

  /// The value of each time that the option was given.
  std::vector<std::string> all(std::string_view name) const;

  /// Its value, or empty.
  std::string text(std::string_view name) const;
  std::string required(std::string_view name) const;

  /// The comma-separated items of all its values.
  std::vector<std::string> list(std::string_view name) const;

  std::optional<int> integer(std::string_view name) const;
  std::optional<double> number(std::string_view name) const;

 private:
  std::vector<std::string> operands_;
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

/// Splits at the commas outside brackets, so that `mean(amt,uid)` is one name, and trims spaces.
std::vector<std::string> split_list(std::string_view text);

std::string help_text(const Command& command);

}  // namespace foldboost::cli
