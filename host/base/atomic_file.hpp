// Output that appears whole or not at all.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

namespace foldboost {

/// Takes the next bytes of a file.
using Sink = std::function<void(std::string_view bytes)>;

/// Files that are written under temporary names and take their own together, in commit(). Without a commit, nothing is
/// left of them or of the folders made for them, and what was there before is untouched.
///
/// While one lives, SIGINT, SIGTERM and SIGHUP wait: the next write throws, and the destructor cleans up and then lets
/// the signal through. So make one when the results are ready, not before the work.
class AtomicFiles {
 public:
  AtomicFiles();
  ~AtomicFiles();
  AtomicFiles(const AtomicFiles&) = delete;
  AtomicFiles& operator=(const AtomicFiles&) = delete;

  /// Adds a file whose bytes `produce` hands to the sink. Devices and pipes are written to at once.
  void write(const std::filesystem::path& path, const std::function<void(const Sink&)>& produce);
  void write(const std::filesystem::path& path, std::string_view bytes);

  /// Has commit() delete a file, if it exists: one of an earlier run that this run does not replace.
  void remove(const std::filesystem::path& path);

  void commit();

 private:
  struct Staged {
    std::filesystem::path temporary;
    std::filesystem::path destination;
  };

  void make_folders(const std::filesystem::path& folder);

  std::vector<Staged> staged_;
  std::vector<std::filesystem::path> stale_;
  std::vector<std::filesystem::path> new_folders_;  // Outermost first.
};

/// Writes and commits one file.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// For before the work: an InputError unless the file, or files in the folder, can be written. They leave no trace.
void check_writable_file(const std::filesystem::path& path);
void check_writable_folder(const std::filesystem::path& folder);

}  // namespace foldboost
