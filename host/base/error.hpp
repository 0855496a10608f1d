#pragma once

#include <fmt/format.h>

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace foldboost {

/// A fault in what the user gave us: options, parameters, data, a feature program or a model file.
/// The command line exits with 2 for these, and with 1 for any other exception.
class InputError : public std::runtime_error {
 public:
  template <class... Args>
  explicit InputError(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)) {}
};

/// "; did you mean 'x'?" for the known name nearest to `name`, or nothing if none is near.
std::string suggestion(std::string_view name, std::span<const std::string> known);

}  // namespace foldboost
