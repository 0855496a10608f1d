#pragma once

#include <cstddef>

namespace foldboost::emulator {

/// A stack that runs only when another hands over to it. Fibers last as long as the process.
class Fiber {
 public:
  /// Stands for the calling thread's own stack.
  void adopt_caller();

  /// Gives it a stack, on which `entry` starts at the first switch and never returns.
  void create(void (*entry)());
  bool created() const { return stack_ != nullptr; }

  /// Suspends this fiber, which is the running one. To TSan, a switch orders nothing.
  void switch_to(Fiber& next);

 private:
  static void start();
  void finish_switch();

  void* stack_pointer_ = nullptr;
  const void* stack_ = nullptr;
  size_t stack_bytes_ = 0;
  void (*entry_)() = nullptr;
  void* asan_state_ = nullptr;
  void* tsan_state_ = nullptr;
};

}  // namespace foldboost::emulator
