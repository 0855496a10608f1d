// The sanitizers' hooks. They are weak, and null in a program without that sanitizer, so one build of the emulator
// serves every mode.
#pragma once

#include <cstddef>

// NOLINTBEGIN: the names are the sanitizers'.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom, size_t* old_size);
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* memory, size_t bytes);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* memory, size_t bytes);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __tsan_acquire(void* token);
[[gnu::weak]] void __tsan_release(void* token);
[[gnu::weak]] void AnnotateIgnoreWritesBegin(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreWritesEnd(const char* file, int line);
}
// NOLINTEND

namespace foldboost::emulator {

inline bool under_asan() { return __asan_poison_memory_region != nullptr; }
inline bool under_tsan() { return __tsan_acquire != nullptr; }

/// Tells TSan that all this thread has done comes before what follows a later acquire() of the same token.
inline void release(char& token) {
  if (under_tsan()) __tsan_release(&token);
}

inline void acquire(char& token) {
  if (under_tsan()) __tsan_acquire(&token);
}

/// Runs the emulator's own work on a kernel's memory, out of TSan's sight.
template <class Work>
void unobserved(const Work& work) {
  if (under_tsan()) AnnotateIgnoreWritesBegin("", 0);
  work();
  if (under_tsan()) AnnotateIgnoreWritesEnd("", 0);
}

}  // namespace foldboost::emulator
