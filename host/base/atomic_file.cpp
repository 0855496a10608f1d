#include "base/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <random>
#include <ranges>
#include <system_error>

#include "base/error.hpp"

namespace foldboost {
namespace {

namespace fs = std::filesystem;

constexpr std::array kHeldSignals = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
constexpr mode_t kNewFileMode = 0666;

std::atomic<int> held_signal{0};
std::mutex holders_mutex;
int holders = 0;
std::array<struct sigaction, kHeldSignals.size()> earlier_actions;

// Blocking the signals would not do: they would go to another thread.
void hold_signals() {
  const std::scoped_lock lock(holders_mutex);
  if (holders++ > 0) return;
  for (size_t i = 0; i < kHeldSignals.size(); ++i) {
    struct sigaction hold{};
    hold.sa_handler = [](int number) { held_signal = number; };
    if (kHeldSignals[i] == SIGXFSZ) hold.sa_handler = SIG_IGN;  // A limit on file size is then a failed write.
    sigaction(kHeldSignals[i], nullptr, &earlier_actions[i]);
    if (earlier_actions[i].sa_handler != SIG_IGN) sigaction(kHeldSignals[i], &hold, nullptr);
  }
}

void release_signals() {
  const std::scoped_lock lock(holders_mutex);
  if (--holders > 0) return;
  for (size_t i = 0; i < kHeldSignals.size(); ++i) sigaction(kHeldSignals[i], &earlier_actions[i], nullptr);
  if (const int number = held_signal.exchange(0)) std::raise(number);
}

void stop_if_signalled() {
  if (held_signal != 0) throw std::runtime_error("interrupted while writing; nothing was replaced");
}

/// A path that cannot be used is the user's fault. A full disk is not.
[[noreturn]] void fail(const fs::path& path, int number) {
  const std::error_code code(number, std::generic_category());
  if (number == ENOSPC || number == EDQUOT || number == EFBIG || number == EIO || number == EINTR) {
    throw std::system_error(code, fmt::format("cannot write {}", path.string()));
  }
  throw InputError("cannot write {}: {}", path.string(), code.message());
}

class OpenFile {
 public:
  OpenFile(const fs::path& path, int flags, fs::path shown)
      : shown_(std::move(shown)), descriptor_(open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, kNewFileMode)) {
    if (descriptor_ < 0) fail(shown_, errno);
  }
  ~OpenFile() { close(descriptor_); }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  void append(std::string_view bytes) const {
    while (!bytes.empty()) {
      stop_if_signalled();
      const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) fail(shown_, errno);
      if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
    }
  }

  /// Some file systems report a full disk only here.
  void flush() const {
    if (fsync(descriptor_) != 0 && errno != EINVAL) fail(shown_, errno);
  }

  void set_permissions(fs::perms permissions) const { fchmod(descriptor_, static_cast<mode_t>(permissions)); }

 private:
  fs::path shown_;
  int descriptor_;
};

fs::file_status status_of(const fs::path& path) {
  std::error_code ignored;
  return fs::status(path, ignored);
}

}  // namespace

AtomicFiles::AtomicFiles() { hold_signals(); }

AtomicFiles::~AtomicFiles() {
  for (const Staged& file : staged_) unlink(file.temporary.c_str());
  for (const fs::path& folder : new_folders_ | std::views::reverse) rmdir(folder.c_str());
  release_signals();
}

void AtomicFiles::make_folders(const fs::path& folder) {
  if (folder.empty() || fs::exists(status_of(folder))) return;
  make_folders(folder.parent_path());
  std::error_code error;
  if (fs::create_directory(folder, error)) new_folders_.push_back(folder);
  if (error) fail(folder, error.value());
}

void AtomicFiles::write(const fs::path& path, const std::function<void(const Sink&)>& produce) {
  const fs::file_status status = status_of(path);
  if (fs::is_directory(status) || !path.has_filename()) fail(path, EISDIR);
  if (fs::is_other(status)) {
    const OpenFile file(path, 0, path);
    produce([&](std::string_view bytes) { file.append(bytes); });
    return;
  }
  const fs::path destination = fs::exists(status) ? fs::canonical(path) : path;  // A link stays a link.
  make_folders(destination.parent_path());
  const fs::path temporary = destination.parent_path() / fmt::format(".foldboost-{:x}.tmp", std::random_device()());
  const OpenFile file(temporary, O_CREAT | O_EXCL, path);
  staged_.push_back({temporary, destination});
  if (fs::exists(status)) file.set_permissions(status.permissions());
  produce([&](std::string_view bytes) { file.append(bytes); });
  file.flush();
}

void AtomicFiles::write(const fs::path& path, std::string_view bytes) {
  write(path, [bytes](const Sink& sink) { sink(bytes); });
}

void AtomicFiles::remove(const fs::path& path) { stale_.push_back(path); }

void AtomicFiles::commit() {
  stop_if_signalled();
  for (const fs::path& path : stale_) unlink(path.c_str());
  for (const Staged& file : staged_) {
    if (std::rename(file.temporary.c_str(), file.destination.c_str()) != 0) fail(file.destination, errno);
  }
  staged_.clear();
  stale_.clear();
  new_folders_.clear();
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFiles files;
  files.write(path, bytes);
  files.commit();
}

void check_writable_file(const fs::path& path) {
  if (!fs::is_other(status_of(path))) AtomicFiles().write(path, "\n");
}

void check_writable_folder(const fs::path& folder) {
  const fs::file_status status = status_of(folder);
  if (fs::exists(status) && !fs::is_directory(status)) fail(folder, ENOTDIR);
  if (fs::exists(status) && access(folder.c_str(), W_OK) != 0) fail(folder, errno);
  check_writable_file(folder / "metrics.json");
}

}  // namespace foldboost
