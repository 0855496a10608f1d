#include "tests/emulator/fiber.hpp"

#include <cuda_runtime.h>
#include <sys/mman.h>

#include "tests/emulator/sanitizers.hpp"

// Saves the registers that a call must preserve, and resumes where another stack did the same. swapcontext() would add
// a system call to each of the many millions of switches in a test.
extern "C" void foldboost_switch_stacks(void** from, void* to);
asm(R"(
  .pushsection .text
  .globl foldboost_switch_stacks
  .hidden foldboost_switch_stacks
foldboost_switch_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace foldboost::emulator {
namespace {

constexpr size_t kStackBytes = size_t{256} << 10;
constexpr size_t kGuardBytes = 4096;
constexpr size_t kSavedRegisters = 6;
constexpr size_t kStaggerBytes = 320;  // Or the tops of all stacks would compete for the same cache sets.
constexpr size_t kStaggers = 128;
constexpr unsigned kNoSync = 1;

Fiber* leaving = nullptr;
Fiber* entering = nullptr;
size_t fiber_count = 0;

}  // namespace

void Fiber::adopt_caller() {
  if (under_tsan()) tsan_state_ = __tsan_get_current_fiber();
}

void Fiber::create(void (*entry)()) {
  void* memory = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) fault("no memory for a thread's stack");
  mprotect(memory, kGuardBytes, PROT_NONE);
  stack_ = memory;
  stack_bytes_ = kStackBytes;
  entry_ = entry;
  char* top = static_cast<char*>(memory) + kStackBytes - fiber_count++ % kStaggers * kStaggerBytes;
  void** return_address = reinterpret_cast<void**>(top) - 2;  // Aligned as if start() had been called.
  *return_address = reinterpret_cast<void*>(&start);
  stack_pointer_ = static_cast<void*>(return_address - kSavedRegisters);
  if (under_tsan()) tsan_state_ = __tsan_create_fiber(0);
}

void Fiber::start() {
  entering->finish_switch();
  entering->entry_();
}

void Fiber::switch_to(Fiber& next) {
  if (&next == this) return;
  leaving = this;
  entering = &next;
  if (under_asan()) __sanitizer_start_switch_fiber(&asan_state_, next.stack_, next.stack_bytes_);
  if (under_tsan()) __tsan_switch_to_fiber(next.tsan_state_, kNoSync);
  foldboost_switch_stacks(&stack_pointer_, next.stack_pointer_);
  finish_switch();
}

// This is also how the bounds of an adopted stack are learnt.
void Fiber::finish_switch() {
  if (under_asan()) __sanitizer_finish_switch_fiber(asan_state_, &leaving->stack_, &leaving->stack_bytes_);
}

}  // namespace foldboost::emulator

// NOLINTBEGIN: the names are the sanitizers'.
// The host's libraries are built without TSan, which would see their memcpy and free but not their atomics.
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_options() {
  return "halt_on_error=1:ignore_interceptors_accesses=1:report_thread_leaks=0:history_size=1";
}

extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "detect_stack_use_after_return=0";
}
// NOLINTEND
