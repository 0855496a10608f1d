// What a test can read from the emulated GPU and set on it. The same test may run on a real one.
#pragma once

#include <cstddef>
#include <cstdint>

namespace foldboost::emulator {

enum class Order : uint8_t { kShuffled, kForward, kReverse };

struct Controls {
  // Counts, which a test may reset.
  uint64_t launches = 0;    // Kernels that the device ran, those in graphs included; a CUB call counts as one.
  uint64_t host_calls = 0;  // Kernels, copies, fills and whole graphs that the host queued.
  uint64_t waits = 0;       // Calls in which the host waited for the device.

  // The device. A back end reads its limits when it is made.
  size_t memory_bytes = size_t{1} << 30;
  int multiprocessors = 2;
  size_t shared_per_block = size_t{64} << 10;  // The least of any supported GPU; sm_90 has 227 KiB.
  bool reads_host_memory = false;              // If so, a copy reads ordinary memory only in its turn.
  Order order = Order::kShuffled;              // Of blocks, of a block's warps and of a warp's lanes.
};

/// Null on a real GPU.
Controls* controls();

}  // namespace foldboost::emulator
