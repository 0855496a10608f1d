#include "base/read_file.hpp"

#include <array>
#include <cerrno>
#include <fstream>

#include "base/error.hpp"

namespace foldboost {

std::string read_file(const std::filesystem::path& path, size_t most_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  if (file && std::filesystem::is_regular_file(path))
    bytes.reserve(std::min(std::filesystem::file_size(path), most_bytes));
  std::array<char, 1 << 16> block;
  while (file) {
    file.read(block.data(), block.size());
    if (bytes.size() + file.gcount() > most_bytes)
      throw InputError("{} is larger than {} bytes", path.string(), most_bytes);
    bytes.append(block.data(), file.gcount());
  }
  if (!file.eof()) throw InputError("cannot read {}: {}", path.string(), std::generic_category().message(errno));
  return bytes;
}

}  // namespace foldboost
