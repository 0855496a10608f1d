#pragma once

#include <array>
#include <cstddef>

#include "cuda/buffer.hpp"

namespace foldboost::gpu {

/// Two pinned areas, used in turn: the host's threads fill one while the other travels to the device. A copy from
/// ordinary memory goes through the driver's own area on one thread, at a fraction of the bus's speed.
class Staging {
 public:
  static constexpr size_t kBytes = size_t{8} << 20;
  static constexpr size_t kMostUnstagedBytes = size_t{512}
                                               << 10;  // A small job would spend longer on pinning than it saved.

  explicit Staging(const Context& context) : sent_{Event(context), Event(context)} {}

  /// Calls send(std::byte* area), which fills up to kBytes and queues their copies.
  template <class Send>
  void use(const Context& context, const Send& send) {
    turn_ ^= 1U;
    sent_.at(turn_).wait();
    send(memory_.data() + turn_ * kBytes);
    sent_.at(turn_).record(context);
  }

 private:
  Pinned<std::byte> memory_{2 * kBytes};
  std::array<Event, 2> sent_;
  size_t turn_ = 0;
};

}  // namespace foldboost::gpu
