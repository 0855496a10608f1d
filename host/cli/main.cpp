#include <algorithm>
#include <cstdio>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"

namespace foldboost::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadInput = 2;

std::string overview(const std::vector<Command>& all) {
  std::string text = "Usage: foldboost COMMAND [OPTION...]\n\n";
  for (const Command& command : all) text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text + "\n`foldboost COMMAND --help` lists a command's options.";
}

/// `words` are those after the program's name.
void dispatch(std::span<const char* const> words) {
  const std::vector<Command> all = commands();
  if (words.empty()) throw InputError("no command was given\n{}", overview(all));
  const std::string_view name = words.front();
  if (name == "--help" || name == "-h" || name == "help") return fmt::print("{}\n", overview(all));
  if (name == "--version") return fmt::print("foldboost {}\n", FOLDBOOST_VERSION);

  const auto command = std::ranges::find(all, name, &Command::name);
  if (command == all.end()) {
    std::vector<std::string> names(all.size());
    std::ranges::transform(all, names.begin(), &Command::name);
    throw InputError("there is no command '{}'{}\n{}", name, suggestion(name, names), overview(all));
  }
  const Arguments arguments(*command, words);
  if (arguments.has("help")) return fmt::print("{}", help_text(*command));
  command->run(arguments);
}

int fail(int status, std::string_view message) {
  print_note(fmt::format("foldboost: error: {}", message));
  return status;
}

}  // namespace
}  // namespace foldboost::cli

int main(int argc, char** argv) {
  using namespace foldboost::cli;
  try {
    dispatch(std::span<const char* const>(argv, argc).subspan(std::min(argc, 1)));
    return std::fflush(stdout) == 0 ? 0 : fail(kFailure, "cannot write to standard output");
  } catch (const foldboost::InputError& error) {
    return fail(kBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kFailure, "out of memory");
  } catch (const std::exception& error) {
    return fail(kFailure, error.what());
  }
}
