// Stand-ins for CUB's warp and block collectives. Each is one meeting, where CUB's own would be dozens. They keep to
// what CUB promises and no more: a result is poison in the threads where it is undefined, values are combined as a
// tree, and TempStorage is touched so that TSan reports its reuse without a barrier.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>

// NOLINTBEGIN: the names are CUB's.
namespace foldboost::emulator {

template <class T, class Op>
struct ScanSlot {
  T value;  // Becomes the inclusive result.
  const Op* op;
  int valid;  // How many threads' values count.
  T before = value;
  T total = value;
};

template <class Slots>
void scan_slots(Slots slots, unsigned first, unsigned threads) {
  const unsigned end = first + std::clamp<int>(slots[first].valid, 1, threads);
  const auto& op = *slots[first].op;
  for (unsigned step = 1; first + step < end; step *= 2) {
    for (unsigned i = end - 1; i >= first + step; --i) slots[i].value = op(slots[i - step].value, slots[i].value);
  }
  for (unsigned i = first; i < first + threads; ++i) {
    i == first ? poison(slots[i].before) : void(slots[i].before = slots[i - 1].value);
    slots[i].total = slots[end - 1].value;
  }
}

template <int kLanes>
class WarpTeam {
 public:
  static_assert(std::has_single_bit(unsigned{kLanes}));

  struct TempStorage {
    unsigned char uses;  // Only rules touch this, and TSan does not see them.
    volatile char touched;
  };

  explicit WarpTeam(TempStorage& storage) : storage_(&storage) {}
  static unsigned rank() { return lane() % kLanes; }

  /// Each use has another lane touch the storage, so two uses race unless __syncwarp() parts them.
  template <class T, class Op>
  ScanSlot<T, Op> scan(T value, const Op& op, int valid = kLanes) {
    struct Slot : ScanSlot<T, Op> {
      TempStorage* storage;
      bool touches = false;
    };
    const unsigned mask = ~0U >> (32 - kLanes) << (lane() - rank());
    const Slot slot = in_warp(mask, Slot{{value, &op, valid}, storage_}, [](auto slots, unsigned lanes) {
      if (std::popcount(lanes) != kLanes) fault("a warp collective is missing a lane");
      const unsigned first = std::countr_zero(lanes);
      scan_slots(slots, first, kLanes);
      slots[first + slots[first].storage->uses++ % kLanes].touches = true;
    });
    if (slot.touches) storage_->touched = 0;
    return slot;
  }

 private:
  TempStorage* storage_;
};

template <int kThreads, size_t kBytes>
class BlockTeam {
 public:
  struct TempStorage {
    char bytes[kBytes];
  };

  explicit BlockTeam(TempStorage& storage) : touched_(storage.bytes) {}
  static unsigned rank() { return thread_in_block(); }

  template <class Slot, class Lambda>
  Slot meet(const Slot& slot, Lambda) {
    if (rank() == kThreads - 1) *touched_ = 0;
    const Slot result = in_block(slot, [](auto slots, unsigned threads) {
      if (threads != kThreads) fault("a block collective was declared for another block size");
      for (unsigned i = 0; i < threads; ++i) {
        if (!slots.has(i)) fault("a block collective is missing a thread");
      }
      Lambda{}(slots);
    });
    if (rank() == 0) [[maybe_unused]]
      const char read = *touched_;
    return result;
  }

  template <class T, class Op>
  ScanSlot<T, Op> scan(T value, const Op& op, int valid = kThreads) {
    return meet(ScanSlot<T, Op>{value, &op, valid}, [](auto slots) { scan_slots(slots, 0, kThreads); });
  }

 private:
  volatile char* touched_;
};

template <class T, class Team>
struct Reducer : Team {
  using Team::Team;

  template <class Op, std::integral... Valid>
  T Reduce(T value, Op op, Valid... valid) {
    T total = this->scan(value, op, valid...).total;
    if (Team::rank() != 0) poison(total);
    return total;
  }

  template <std::integral... Valid>
  T Sum(T value, Valid... valid) {
    return Reduce(value, std::plus<>{}, valid...);
  }
};

/// Each function takes an optional last argument, which receives the total.
template <class T, class Team>
struct Scanner : Team {
  using Team::Team;

  template <class Op, std::same_as<T>... Total>
  void InclusiveScan(T value, T& result, Op op, Total&... total) {
    const auto slot = this->scan(value, op);
    result = slot.value;
    ((total = slot.total), ...);
  }

  template <class Op, std::same_as<T>... Total>
  void ExclusiveScan(T value, T& result, T initial, Op op, Total&... total) {
    const auto slot = this->scan(value, op);
    result = Team::rank() == 0 ? initial : op(initial, slot.before);
    ((total = slot.total), ...);
  }

  template <std::same_as<T>... Total>
  void InclusiveSum(T value, T& result, Total&... total) {
    InclusiveScan(value, result, std::plus<>{}, total...);
  }

  template <std::same_as<T>... Total>
  void ExclusiveSum(T value, T& result, Total&... total) {
    ExclusiveScan(value, result, T{}, std::plus<>{}, total...);
  }
};

}  // namespace foldboost::emulator

namespace cub {

enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_WARP_SCANS };

template <class T, int kLanes = 32>
using WarpReduce = foldboost::emulator::Reducer<T, foldboost::emulator::WarpTeam<kLanes>>;

template <class T, int kLanes = 32>
using WarpScan = foldboost::emulator::Scanner<T, foldboost::emulator::WarpTeam<kLanes>>;

template <class T, int kThreads>
using BlockReduce =
    foldboost::emulator::Reducer<T, foldboost::emulator::BlockTeam<kThreads, (kThreads / 32 + 2) * sizeof(T)>>;

template <class T, int kThreads, BlockScanAlgorithm kAlgorithm = BLOCK_SCAN_RAKING>
using BlockScan = foldboost::emulator::Scanner<
    T,
    foldboost::emulator::BlockTeam<kThreads, (kThreads / (kAlgorithm == BLOCK_SCAN_RAKING ? 1 : 32) + 2) * sizeof(T)>>;

}  // namespace cub
// NOLINTEND
