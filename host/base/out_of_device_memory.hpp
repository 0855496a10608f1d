#pragma once

#include <stdexcept>

namespace foldboost {

/// The GPU stays usable after this one, so a caller may try again with less.
class OutOfDeviceMemory : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace foldboost
