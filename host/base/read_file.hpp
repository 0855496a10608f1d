#pragma once

#include <filesystem>
#include <string>

namespace foldboost {

/// All the bytes of a file or a pipe. One that cannot be read, or has more than `most_bytes`, is an InputError.
std::string read_file(const std::filesystem::path& path, size_t most_bytes);

}  // namespace foldboost
