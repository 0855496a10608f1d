#include "base/atomic_file.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/error.hpp"
#include "tests/scratch.hpp"

namespace foldboost {
namespace {

/// The wait status of a child that runs `work`: it exits with 1 if that throws.
int status_of_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      work();
    } catch (const std::exception&) {
      _exit(1);
    }
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

TEST(AtomicFiles, ReplacesARunOnlyOnCommit) {
  const Scratch run;
  run.write("a", "old");
  run.write("stale", "old");
  AtomicFiles files;
  files.write(run / "a", "new");
  files.write(run / "deep/er/b", "new");
  files.remove(run / "stale");
  EXPECT_EQ(run.read("a") + run.read("stale"), "oldold");
  files.commit();
  EXPECT_EQ(run.read("a") + run.read("deep/er/b") + run.read("stale"), "newnew");
  EXPECT_EQ(run.entries(), 4);
}

TEST(AtomicFiles, ASignalKeepsTheEarlierRunAndStillEndsTheProcess) {
  for (const int number : {SIGINT, SIGTERM}) {
    const Scratch run;
    run.write("a", "old");
    const int status = status_of_child([&] {
      std::signal(number, SIG_DFL);
      AtomicFiles files;
      files.write(run / "a", "new");
      std::raise(number);
      files.write(run / "folder/b", "new");
      files.commit();
    });
    EXPECT_EQ(WIFSIGNALED(status) ? WTERMSIG(status) : 0, number);
    EXPECT_EQ(run.read("a"), "old");
    EXPECT_EQ(run.entries(), 1);
  }
}

TEST(AtomicFiles, RunningOutOfRoomKeepsTheEarlierFile) {
  const Scratch run;
  run.write("a", "old");
  const int status = status_of_child([&] {
    const rlimit limit{100, 100};
    setrlimit(RLIMIT_FSIZE, &limit);
    write_file(run / "a", std::string(1000, 'x'));
  });
  EXPECT_EQ(WIFEXITED(status) ? WEXITSTATUS(status) : 0, 1);
  EXPECT_EQ(run.read("a"), "old");
  EXPECT_EQ(run.entries(), 1);
}

TEST(AtomicFiles, ChecksLeaveNoTrace) {
  const Scratch run;
  run.write("file", "old");
  check_writable_folder(run / "new/run/");
  check_writable_file(run / "file");
  EXPECT_THROW(check_writable_folder(run / "file"), InputError);
  EXPECT_THROW(check_writable_folder(run / "file/run"), InputError);
  EXPECT_THROW(check_writable_file(run / ""), InputError);
  EXPECT_EQ(run.read("file"), "old");
  EXPECT_EQ(run.entries(), 1);
}

}  // namespace
}  // namespace foldboost
