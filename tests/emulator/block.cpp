// Runs a grid, a block at a time, with a fiber for each thread. A thread runs until it meets others. The threads that
// a meeting frees run next, so each warp gets as far ahead as the barriers allow, which is what shows a missing one.
#include <array>
#include <new>
#include <numeric>
#include <random>
#include <vector>

#include "tests/emulator/fiber.hpp"
#include "tests/emulator/internal.hpp"
#include "tests/emulator/sanitizers.hpp"

uint3 threadIdx, blockIdx;  // NOLINT: the names are CUDA's.
dim3 blockDim, gridDim;     // NOLINT

namespace foldboost::emulator {
namespace {

constexpr unsigned kLanes = 32;
constexpr size_t kSharedAlignment = 16;

/// An order of the numbers below `count`.
struct Shuffle {
  uint64_t count = 1;
  uint64_t step = 1;
  uint64_t first = 0;

  uint64_t operator[](uint64_t i) const { return (first + i * step) % count; }
};

Shuffle next_order(uint64_t count) {
  static std::minstd_rand random;  // NOLINT: every run is to be alike.
  if (controls()->order == Order::kForward) return {count, 1, 0};
  if (controls()->order == Order::kReverse) return {count, count - 1, count - 1};
  Shuffle order{count, random() % count, random() % count};
  while (std::gcd(order.step, count) != 1) ++order.step;
  return order;
}

struct Thread {
  Fiber fiber;
  uint3 index{};
  unsigned number = 0;
  unsigned mask = 0;  // Of the meeting in which it waits.
  Rule rule = nullptr;
  bool fenced = false;
};

/// TSan's tokens for successive meetings. With a single one, a thread that was slow to leave a meeting would also
/// acquire what a quick one had released for the next.
struct Tokens {
  std::array<std::array<char, 8>, 2> bytes{};
  unsigned meetings = 0;

  char& current() { return bytes[meetings % 2][0]; }
};

struct Warp {
  unsigned live = 0;
  unsigned waiting = 0;
  Tokens tokens;
};

/// TSan sees two blocks as concurrent only if other fibers run them, so under TSan two crews take turns.
struct Crew {
  std::array<Thread, kMostThreads> threads;
  std::array<Warp, kMostThreads / kLanes> warps;
  Tokens tokens;
};

struct SharedArray {
  const void* site;
  void* memory;
  std::align_val_t alignment;
};

struct Block {
  Crew* crew = nullptr;
  Thread* running = nullptr;
  unsigned size = 0;
  unsigned live = 0;
  std::array<void*, kMostThreads> slots{};
  std::array<Thread*, kMostThreads> ready{};
  unsigned ready_count = 0;
  std::array<uint8_t, kLanes> lane_order{};

  unsigned at_barrier = 0;
  unsigned barrier_line = 0;
  Rule barrier_rule = nullptr;

  std::vector<SharedArray> shared;  // The dynamic array, then the static ones.
  size_t static_bytes = 0;
  size_t most_static_bytes = 0;
};

std::array<Crew, 2> crews;
Block block;
Fiber host;
const Work* kernel = nullptr;
alignas(8) char launch_token;
alignas(8) char finish_token;

void make_ready(unsigned warp, unsigned lanes) {
  for (const unsigned lane : block.lane_order) {
    if ((lanes >> lane & 1U) != 0) block.ready[block.ready_count++] = &block.crew->threads[warp * kLanes + lane];
  }
}

void make_all_ready() {
  const Shuffle lanes = next_order(kLanes);
  for (unsigned i = 0; i < kLanes; ++i) block.lane_order[i] = lanes[kLanes - 1 - i];  // The last one ready runs first.
  const Shuffle warps = next_order((block.size + kLanes - 1) / kLanes);
  for (uint64_t i = warps.count; i-- > 0;) make_ready(warps[i], block.crew->warps[warps[i]].live);
}

void run_next(Fiber& current) {
  if (block.live == 0) return current.switch_to(host);
  if (block.ready_count == 0) fault("deadlock: a lane named in a warp's mask never arrives");
  block.running = block.ready[--block.ready_count];
  threadIdx = block.running->index;
  current.switch_to(block.running->fiber);
}

/// Ends the meeting in which a thread waits, if all its lanes are there.
void try_to_end_meeting(const Thread& thread) {
  const unsigned first = thread.number / kLanes * kLanes;
  Warp& warp = block.crew->warps[first / kLanes];
  const unsigned lanes = thread.mask & warp.live;
  if ((warp.waiting & lanes) != lanes) return;
  bool same = true;
  for_lanes(lanes, [&](unsigned lane) {
    const Thread& other = block.crew->threads[first + lane];
    same = same && other.mask == thread.mask && other.rule == thread.rule;
  });
  if (!same) return;
  if (thread.rule != nullptr) {
    unobserved([&] { thread.rule(&block.slots[first], lanes); });
  } else if (lanes == warp.live) {
    ++warp.tokens.meetings;
  }
  warp.waiting &= ~lanes;
  make_ready(first / kLanes, lanes);
}

void try_to_end_barrier() {
  if (block.at_barrier == 0 || block.at_barrier != block.live) return;
  if (block.barrier_rule != nullptr) unobserved([] { block.barrier_rule(block.slots.data(), block.size); });
  block.at_barrier = 0;
  ++block.crew->tokens.meetings;
  make_all_ready();
}

void leave(const Thread& thread) {
  const unsigned first = thread.number / kLanes * kLanes;
  Warp& warp = block.crew->warps[first / kLanes];
  warp.live &= ~(1U << thread.number % kLanes);
  block.slots[thread.number] = nullptr;
  --block.live;
  for_lanes(warp.waiting, [&](unsigned lane) { try_to_end_meeting(block.crew->threads[first + lane]); });
  try_to_end_barrier();
}

[[noreturn]] void thread_main() {
  Thread& self = *block.running;
  while (true) {
    acquire(launch_token);
    self.fenced = false;
    (*kernel)();
    release(finish_token);
    leave(self);
    run_next(self.fiber);
  }
}

/// Each array is an allocation of its own, so that ASan guards its ends and TSan forgets the previous block's.
void* add_shared(const void* site, size_t bytes, size_t alignment) {
  SharedArray array{site, nullptr, std::align_val_t{alignment}};
  unobserved([&] {
    array.memory = std::memset(operator new(bytes, array.alignment), kPoison, bytes);
    block.shared.push_back(array);
  });
  return array.memory;
}

void enlist(Crew& crew) {
  for (unsigned i = 0; i < block.size; ++i) {
    Thread& thread = crew.threads[i];
    if (!thread.fiber.created()) thread.fiber.create(thread_main);
    thread.number = i;
    thread.index = {i % blockDim.x, i / blockDim.x % blockDim.y, i / (blockDim.x * blockDim.y)};
  }
}

void run_block(Crew& crew, size_t dynamic_bytes) {
  block.crew = &crew;
  block.live = block.size;
  block.static_bytes = 0;
  for (unsigned first = 0; first < block.size; first += kLanes) {
    crew.warps[first / kLanes].live = ~0U >> (kLanes - std::min(block.size - first, kLanes));
  }
  add_shared(nullptr, dynamic_bytes, kSharedAlignment);
  make_all_ready();
  run_next(host);
  unobserved([] {
    for (const SharedArray& array : block.shared) operator delete(array.memory, array.alignment);
  });
  block.shared.clear();
}

}  // namespace

void run_grid(const cudaLaunchConfig_t& config, size_t shared_limit, const Work& thread) {
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  kernel = &thread;
  block.size = blockDim.x * blockDim.y * blockDim.z;
  block.most_static_bytes = std::min(kDefaultSharedBytes, shared_limit - config.dynamicSmemBytes);
  const Shuffle order = next_order(uint64_t{gridDim.x} * gridDim.y * gridDim.z);
  const size_t crew_count = under_tsan() ? std::min<size_t>(crews.size(), order.count) : 1;
  for (size_t i = 0; i < crew_count; ++i) enlist(crews[i]);
  host.adopt_caller();
  release(launch_token);
  for (uint64_t i = 0; i < order.count; ++i) {
    const uint64_t number = order[i];
    blockIdx = {static_cast<unsigned>(number % gridDim.x), static_cast<unsigned>(number / gridDim.x % gridDim.y),
                static_cast<unsigned>(number / gridDim.x / gridDim.y)};
    run_block(crews[i % crew_count], config.dynamicSmemBytes);
  }
  acquire(finish_token);
}

void meet_warp(unsigned mask, void* slot, Rule rule) {
  Thread& self = *block.running;
  Warp& warp = block.crew->warps[self.number / kLanes];
  const unsigned bit = 1U << self.number % kLanes;
  if ((mask & bit) == 0) fault("a lane is not in the mask that it passes");
  self.mask = mask;
  self.rule = rule;
  block.slots[self.number] = slot;
  warp.waiting |= bit;
  char& token = warp.tokens.current();
  if (rule == nullptr) release(token);
  try_to_end_meeting(self);
  run_next(self.fiber);
  if (rule == nullptr) acquire(token);
}

void meet_block(void* slot, Rule rule, unsigned line) {
  Thread& self = *block.running;
  if (block.at_barrier++ != 0 && (line != block.barrier_line || rule != block.barrier_rule)) {
    fault("threads wait at different barriers");
  }
  block.barrier_line = line;
  block.barrier_rule = rule;
  block.slots[self.number] = slot;
  char& token = block.crew->tokens.current();
  release(token);
  try_to_end_barrier();
  run_next(self.fiber);
  acquire(token);
}

unsigned thread_in_block() { return block.running->number; }

void* static_shared(const void* site, size_t bytes, size_t alignment) {
  for (const SharedArray& array : block.shared) {
    if (array.site == site) return array.memory;
  }
  block.static_bytes += bytes;
  if (block.static_bytes > block.most_static_bytes) fault("a block takes too much shared memory");
  return add_shared(site, bytes, std::max(alignment, sizeof(void*)));
}

void* dynamic_shared() { return block.shared.front().memory; }

void fence() { block.running->fenced = true; }
bool has_fenced() { return block.running->fenced; }

}  // namespace foldboost::emulator
