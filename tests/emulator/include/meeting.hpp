// Barriers, shuffles and collectives are all *meetings*: each thread leaves a slot and waits, and the last to arrive
// applies a rule to all the slots.
#pragma once

#include <bit>
#include <cstddef>
#include <cstring>

namespace foldboost::emulator {

/// Fills whatever a GPU leaves undefined.
inline constexpr int kPoison = 0xCD;

template <class T>
void poison(T& value) {
  std::memset(static_cast<void*>(&value), kPoison, sizeof value);
}

/// `members` is a mask of lanes in a warp, and the number of threads in a block. A thread that has left has no slot.
using Rule = void (*)(void* const* slots, unsigned members);

/// With no rule this is __syncwarp(), the only meeting of a warp that orders memory.
void meet_warp(unsigned mask, void* slot, Rule rule);
void meet_block(void* slot, Rule rule, unsigned line);

unsigned thread_in_block();
inline unsigned lane() { return thread_in_block() % 32; }

void* static_shared(const void* site, size_t bytes, size_t alignment);
void* dynamic_shared();

/// __threadfence() makes the thread's later atomics order memory. Until then they order nothing.
void fence();
bool has_fenced();

template <class Slot>
struct Slots {
  void* const* slots;

  Slot& operator[](unsigned i) const { return *static_cast<Slot*>(slots[i]); }
  bool has(unsigned i) const { return slots[i] != nullptr; }
};

/// A Rule from the type of a lambda that captures nothing.
template <class Slot, class Lambda>
void apply_rule(void* const* slots, unsigned members) {
  Lambda{}(Slots<Slot>{slots}, members);
}

template <class Slot, class Lambda>
Slot in_warp(unsigned mask, Slot slot, Lambda /*rule*/) {
  meet_warp(mask, &slot, apply_rule<Slot, Lambda>);
  return slot;
}

template <class Slot, class Lambda>
Slot in_block(Slot slot, Lambda /*rule*/, unsigned line = 0) {
  meet_block(&slot, apply_rule<Slot, Lambda>, line);
  return slot;
}

template <class Body>
void for_lanes(unsigned lanes, const Body& body) {
  for (; lanes != 0; lanes &= lanes - 1) body(static_cast<unsigned>(std::countr_zero(lanes)));
}

}  // namespace foldboost::emulator
