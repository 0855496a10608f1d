#include "base/parallel.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <exception>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace foldboost {
namespace {

constexpr int kMostThreads = 1024;
constexpr auto kSpinTime = std::chrono::microseconds(300);  // Longer than the serial gaps inside a round.
constexpr auto kPollTime = std::chrono::milliseconds(100);

thread_local ThreadPool* current_pool = nullptr;
thread_local InterruptScope* current_interrupt = nullptr;
thread_local int current_depth = 0;

struct Loop {
  void (*call)(const void*, size_t);
  const void* body;
  size_t count;
  int depth;
  std::atomic<int>& open_loops;  // The pool's count, which this loop leaves as its last item is taken.
  InterruptScope* interrupt = current_interrupt;
  std::atomic<size_t> next{0};
  std::atomic<int> helpers{0};
  std::atomic_flag failed;
  std::exception_ptr error;

  void work() {
    const int outer = std::exchange(current_depth, depth);
    InterruptScope* const outer_interrupt = std::exchange(current_interrupt, interrupt);
    try {
      for (size_t i = next++; i < count; i = next++) {
        if (i + 1 == count) --open_loops;
        if (interrupt != nullptr) interrupt->check();
        call(body, i);
      }
    } catch (...) {
      if (next.exchange(count) < count) --open_loops;
      if (!failed.test_and_set()) error = std::current_exception();
    }
    current_depth = outer;
    current_interrupt = outer_interrupt;
  }
};

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

/// Held for a few instructions, far less than a sleep and a wake-up would take.
class SpinLock {
 public:
  void lock() {
    lock_while([] { return true; });
  }

  /// Gives up once the lock is no longer wanted, and returns whether it holds it.
  template <class Wanted>
  bool lock_while(const Wanted& wanted) {
    for (int tries = 0; wanted(); ++tries) {
      if (!held_.test(std::memory_order_relaxed) && !held_.test_and_set(std::memory_order_acquire)) return true;
      tries < 1000 ? relax() : std::this_thread::yield();
    }
    return false;
  }

  void unlock() { held_.clear(std::memory_order_release); }

 private:
  std::atomic_flag held_;
};

/// Cores allowed by the cgroup's quota (version 2, then version 1), or 0 where there is no quota.
int quota_cores() {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>(std::ceil(quota / period)) : 0;
}

}  // namespace

/// Pools live as long as the process, so their threads are never joined.
class ThreadPool {
 public:
  explicit ThreadPool(int threads) : threads_(threads) {}

  int threads() const { return threads_; }
  int idle() const { return started_.test() ? idle_.load(std::memory_order_relaxed) : threads_ - 1; }

  void run(size_t count, void (*call)(const void*, size_t), const void* body) {
    Loop loop{call, body, count, current_depth + 1, open_loops_};
    ++open_loops_;
    threads_ == 1 ? loop.work() : share(loop);
    if (loop.error) std::rethrow_exception(loop.error);
  }

 private:
  void share(Loop& loop) {
    if (!started_.test() && !started_.test_and_set()) start();
    edit_loops([&] { loops_.push_back(&loop); });
    announce();
    loop.work();
    edit_loops([&] { std::erase(loops_, &loop); });
    if (loop.helpers != 0) help_until(loop.depth, [&] { return loop.helpers == 0; });
  }

  void start() {
    for (int i = 1; i < threads_; ++i) {
      std::thread([this] {
        current_pool = this;
        help_until(0, [] { return false; });
      }).detach();
    }
  }

  template <class Edit>
  void edit_loops(const Edit& edit) {
    const std::scoped_lock lock(lock_);
    edit();
  }

  void announce() {
    ++news_;
    if (sleepers_ > 0) news_.notify_all();
  }

  /// Joins the outermost open loop below `depth`. A waiting caller that took shallower work could be kept for long.
  /// Many idle threads hear of a short loop at once, and those that come too late do not queue for the lock.
  Loop* join(int depth) {
    if (!lock_.lock_while([this] { return open_loops_ > 0; })) return nullptr;
    const std::scoped_lock lock(std::adopt_lock, lock_);
    Loop* best = nullptr;
    for (Loop* loop : loops_) {
      if (loop->depth > depth && loop->next < loop->count && (best == nullptr || loop->depth < best->depth))
        best = loop;
    }
    if (best != nullptr) ++best->helpers;
    return best;
  }

  template <class Done>
  void help_until(int depth, const Done& done) {
    ++idle_;
    for (unsigned seen = news_; !done(); seen = news_) {
      if (Loop* loop = join(depth)) {
        --idle_;
        loop->work();
        ++idle_;
        if (--loop->helpers == 0) announce();
      } else {
        await_news(seen);
      }
    }
    --idle_;
  }

  void await_news(unsigned seen) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    for (unsigned spins = 1; news_ == seen; ++spins) {
      relax();
      if (spins % 256 != 0) continue;
      std::this_thread::yield();  // Matters when there are more threads than cores.
      if (std::chrono::steady_clock::now() < deadline) continue;
      ++sleepers_;
      news_.wait(seen);
      --sleepers_;
    }
  }

  const int threads_;
  std::atomic_flag started_;
  SpinLock lock_;
  std::vector<Loop*> loops_;
  alignas(64) std::atomic<unsigned> news_{0};  // Changes when a loop opens or loses its last helper.
  std::atomic<int> sleepers_{0};
  alignas(64) std::atomic<int> idle_{0};
  alignas(64) std::atomic<int> open_loops_{0};  // Those with items left to take.
};

namespace {

struct Pools {
  std::mutex mutex;
  std::map<int, ThreadPool> by_size;
};

ThreadPool& pool_of(int threads) {
  // A forked child has none of its parent's threads, so it abandons their pools.
  static Pools* pools = [] {
    pthread_atfork(nullptr, nullptr, [] {
      pools = new Pools;
      current_pool = nullptr;
    });
    return new Pools;
  }();
  threads = std::min(threads > 0 ? threads : available_threads(), kMostThreads);
  const std::scoped_lock lock(pools->mutex);
  return pools->by_size.try_emplace(threads, threads).first->second;
}

ThreadPool& pool() {
  if (current_pool == nullptr) current_pool = &pool_of(0);
  return *current_pool;
}

}  // namespace

int available_threads() {
  static const int quota = quota_cores();
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, quota > 0 ? std::min(quota, cores) : cores);
}

ThreadScope::ThreadScope(int threads) : outer_(std::exchange(current_pool, &pool_of(threads))) {}
ThreadScope::~ThreadScope() { current_pool = outer_; }

InterruptScope::InterruptScope(void (*poll)()) : poll_(poll), outer_(std::exchange(current_interrupt, this)) {}
InterruptScope::~InterruptScope() { current_interrupt = outer_; }

void InterruptScope::check() {
  if (stopped_) std::rethrow_exception(error_);
  if (std::this_thread::get_id() != owner_ || std::chrono::steady_clock::now() < last_poll_ + kPollTime) return;
  try {
    poll_();
  } catch (...) {
    error_ = std::current_exception();
    stopped_ = true;
    throw;
  }
  last_poll_ = std::chrono::steady_clock::now();
}

int thread_count() { return pool().threads(); }
int idle_threads() { return pool().idle(); }

void run_parallel(size_t count, void (*call)(const void*, size_t), const void* body) { pool().run(count, call, body); }

}  // namespace foldboost
