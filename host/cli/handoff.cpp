#include "cli/handoff.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <system_error>

#include "io/write.hpp"
#include "jobs/packing.hpp"

namespace foldboost::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPython = "python3";
constexpr const char* kAdvice =
    "this command needs foldboost's Python package; run `pip install '.[sweep,report]'` in foldboost's source folder, "
    "and use the foldboost that it puts on the PATH";

// The current folder is taken off the path, so that a user's own random.py or optuna.py is not imported.
constexpr const char* kStart = R"py(import importlib.util, sys
sys.path[:] = filter(None, sys.path)
advice = sys.argv.pop(1)
if importlib.util.find_spec("foldboost") is None:
    sys.exit(f"foldboost: error: {advice} ({sys.executable} does not have it)")
from foldboost._handoff import main
sys.exit(main(*sys.argv[1:]))
)py";

/// Returns the descriptor of a temporary file, which stays open for Python.
int unnamed_file(const std::function<void(const Sink&)>& produce) {
  const auto check = [](bool succeeded) {
    if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot write a temporary file");
  };
  std::string name = fs::temp_directory_path() / "foldboost-XXXXXX";
  const int file = mkstemp(name.data());
  check(file >= 0 && unlink(name.c_str()) == 0);
  produce([&](std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t written = write(file, bytes.data(), bytes.size());
      check(written > 0);
      bytes.remove_prefix(written);
    }
  });
  check(lseek(file, 0, SEEK_SET) == 0);
  return file;
}

/// Python takes over this process, so that a signal or a kill meant for the command reaches it.
[[noreturn]] void become_python(const std::string& module, const std::string& job, std::span<const std::string> words) {
  const fs::path beside = fs::read_symlink("/proc/self/exe").replace_filename(kPython);
  std::vector<const char*> line{fs::exists(beside) ? beside.c_str() : kPython,
                                "-c",
                                kStart,
                                kAdvice,
                                FOLDBOOST_VERSION,
                                module.c_str(),
                                job.c_str()};
  for (const std::string& word : words) line.push_back(word.c_str());
  line.push_back(nullptr);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): execvp changes none of them.
  execvp(line.front(), const_cast<char* const*>(line.data()));
  throw std::system_error(errno, std::generic_category(), fmt::format("{}; cannot run {}", kAdvice, line.front()));
}

}  // namespace

void hand_to_python(const std::string& module, std::span<const std::string> words) { become_python(module, "", words); }

void hand_to_python(const std::string& module, std::span<const std::string> words, const JobOptions& options,
                    const JobTables& tables) {
  nlohmann::json job{{"options", options_to_json(options)}};
  for (const auto& entry : list_tables(tables)) {
    const int file = unnamed_file([&](const Sink& sink) { write_arrow(entry.second, sink); });
    job["tables"].push_back({entry.first, entry.second.source, file});
  }
  const std::string text = job.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  become_python(module, std::to_string(unnamed_file([&](const Sink& sink) { sink(text); })), words);
}

}  // namespace foldboost::cli
