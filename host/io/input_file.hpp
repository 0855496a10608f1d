#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

namespace arrow::io {
class RandomAccessFile;
}

namespace foldboost {

/// Fills some of a buffer with the next bytes and says how many: 0 only at the end.
using ByteSource = std::function<size_t(char* buffer, size_t size)>;

enum class FileFormat : uint8_t { kText, kGzip, kZip, kParquet, kArrowFile, kArrowStream };

/// A file that can be read more than once. What comes from a pipe is held in memory for that.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  const std::string& name() const { return name_; }
  FileFormat format() const { return format_; }
  const std::shared_ptr<arrow::io::RandomAccessFile>& bytes() const { return bytes_; }

  /// From the start: decompressed, and turned into UTF-8 if an encoding is named.
  ByteSource text(const std::string& encoding) const;

 private:
  std::string name_;
  std::shared_ptr<arrow::io::RandomAccessFile> bytes_;
  FileFormat format_;
};

}  // namespace foldboost
