// Parallel loops that nest: a thread with no fit left to train helps with the loops inside another's tree.
// OpenMP's nested teams cannot lend threads like that, and neither it nor TBB survives fork or runs clean under TSan.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <exception>
#include <thread>

namespace foldboost {

class ThreadPool;

/// The cores this process may use, by its affinity mask and its container's quota.
int available_threads();

/// Sets the number of threads for the loops that this thread starts while the scope lives. 0 means all available.
class ThreadScope {
 public:
  explicit ThreadScope(int threads);
  ~ThreadScope();
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

 private:
  ThreadPool* outer_;
};

/// Lets the loops that this thread starts while the scope lives be stopped, as by Ctrl-C. Between their items this
/// thread calls `poll` about ten times a second. Once that throws, so does every further item, on any thread.
class InterruptScope {
 public:
  explicit InterruptScope(void (*poll)());
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  void check();

 private:
  void (*poll_)();
  InterruptScope* outer_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();
  std::exception_ptr error_;
  std::atomic<bool> stopped_{false};
};

/// The number of threads in the current scope.
int thread_count();

/// How many of them have nothing to do just now. A hint for cutting up work, on which no result may depend.
int idle_threads();

void run_parallel(size_t count, void (*call)(const void* body, size_t index), const void* body);

/// Calls body(i) for each i below count, in any order, and rethrows the first exception.
/// While it waits, the caller may run items of other, deeper loops: keep no thread-local state across this call.
template <class Body>
void parallel_for(size_t count, const Body& body) {
  if (count == 1) {
    body(size_t{0});
  } else if (count > 1) {
    run_parallel(count, [](const void* erased, size_t i) { (*static_cast<const Body*>(erased))(i); }, &body);
  }
}

/// The same for a loop so short that it is worth offering only to a thread that is idle now.
template <class Body>
void parallel_if_idle(size_t count, const Body& body) {
  if (count > 1 && idle_threads() > 0) return parallel_for(count, body);
  for (size_t i = 0; i < count; ++i) body(i);
}

/// Calls body(begin, end) for consecutive ranges of `grain` items. The ranges do not depend on the thread count.
template <class Body>
void parallel_ranges(size_t count, size_t grain, const Body& body) {
  parallel_for((count + grain - 1) / grain, [&](size_t i) { body(i * grain, std::min(count, (i + 1) * grain)); });
}

}  // namespace foldboost
