#include "io/input_file.hpp"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <iconv.h>
#include <unistd.h>
#ifdef FOLDBOOST_ZIP
#include <zip.h>
#endif

#include <cerrno>
#include <fstream>
#include <sstream>
#include <vector>

#include "base/error.hpp"
#include "io/status.hpp"

namespace foldboost {
namespace {

using Bytes = std::shared_ptr<arrow::io::RandomAccessFile>;

Bytes open_bytes(const std::filesystem::path& path) {
  if (access(path.c_str(), R_OK) != 0) throw FileError(std::generic_category().message(errno));
  if (std::filesystem::is_directory(path)) throw FileError("it is a folder");
  if (std::filesystem::is_regular_file(path)) return checked(arrow::io::ReadableFile::Open(path.string()));
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(content).str()));
}

FileFormat format_of(arrow::io::RandomAccessFile& file) {
  const std::string start = checked(file.ReadAt(0, std::min<int64_t>(8, checked(file.GetSize()))))->ToString();
  if (start.starts_with("\x1f\x8b")) return FileFormat::kGzip;
  const auto refuse = [](std::string_view tool) {
    throw FileError(fmt::format("it is compressed with {}; decompress it, or use gzip or zip", tool));
  };
  if (start.starts_with("BZh") && start.ends_with("1AY&")) refuse("bzip2");  // With the start of its first block.
  if (start.starts_with("\3757zXZ")) refuse("xz");
  if (start.starts_with("\x28\xb5\x2f\xfd")) refuse("zstd");
  if (start.starts_with("PK\x03\x04")) return FileFormat::kZip;
  if (start.starts_with("PAR1\x15")) return FileFormat::kParquet;  // With the first byte of a page: PAR1 may be a name.
  if (start.starts_with("ARROW1") && start.ends_with('\0')) return FileFormat::kArrowFile;
  return start.starts_with("\xff\xff\xff\xff") ? FileFormat::kArrowStream : FileFormat::kText;
}

ByteSource source_of(std::shared_ptr<arrow::io::InputStream> stream) {
  return [stream = std::move(stream)](char* buffer, size_t size) {
    return static_cast<size_t>(checked(stream->Read(static_cast<int64_t>(size), buffer)));
  };
}

#ifdef FOLDBOOST_ZIP
ByteSource unzipped(const std::string& path) {
  zip_t* const opened = zip_open(path.c_str(), ZIP_RDONLY, nullptr);
  if (opened == nullptr) throw FileError("the zip is damaged, or is not a regular file");
  const std::shared_ptr<zip_t> archive(opened, zip_discard);
  std::vector<zip_uint64_t> files;
  for (zip_int64_t i = 0; i < zip_get_num_entries(opened, 0); ++i) {
    const char* const entry = zip_get_name(opened, i, 0);
    const std::string_view name = entry != nullptr ? entry : "";
    if (name == "xl/workbook.xml") throw FileError("it is an Excel workbook; save the sheet as CSV");
    if (!name.ends_with('/') && !name.starts_with("__MACOSX/") && !name.ends_with(".DS_Store")) files.push_back(i);
  }
  if (files.size() != 1) throw FileError(fmt::format("the zip holds {} files, not one; unzip it", files.size()));
  zip_file_t* const entry = zip_fopen_index(opened, files[0], 0);
  if (entry == nullptr) throw FileError(zip_strerror(opened));
  const std::shared_ptr<zip_file_t> file(entry, [archive](zip_file_t* done) { zip_fclose(done); });
  return [file](char* buffer, size_t size) {
    const zip_int64_t count = zip_fread(file.get(), buffer, size);
    if (count < 0) throw FileError(zip_file_strerror(file.get()));
    return static_cast<size_t>(count);
  };
}
#else
ByteSource unzipped(const std::string& /*path*/) { throw FileError("this build has no libzip; unzip it"); }
#endif

ByteSource decoded(ByteSource source, const std::string& encoding) {
  static constexpr size_t kReadBytes = 1 << 16;
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1) {
    throw InputError("unknown --encoding '{}'; `iconv -l` lists the names", encoding);
  }
  const std::shared_ptr<void> converter(opened, iconv_close);
  return [source = std::move(source), converter, encoding, pending = std::string()](char* buffer, size_t size) mutable {
    const size_t kept = pending.size();
    pending.resize(std::max(kept, kReadBytes));
    if (kept < kReadBytes) pending.resize(kept + source(pending.data() + kept, kReadBytes - kept));
    char* input = pending.data();
    size_t unread = pending.size();
    size_t room = size;
    iconv(converter.get(), &input, &unread, &buffer, &room);
    pending.erase(0, pending.size() - unread);
    if (room == size && unread > 0)
      throw FileError(fmt::format("its text is not valid {}; check --encoding", encoding));
    return size - room;
  };
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path)
    : name_(path.string()), bytes_(open_bytes(path)), format_(format_of(*bytes_)) {}

ByteSource InputFile::text(const std::string& encoding) const {
  auto stream = checked(arrow::io::RandomAccessFile::GetStream(bytes_, 0, checked(bytes_->GetSize())));
  if (format_ == FileFormat::kGzip) {
    static const auto codec = checked(arrow::util::Codec::Create(arrow::Compression::GZIP));
    stream = checked(arrow::io::CompressedInputStream::Make(codec.get(), stream));
  }
  const ByteSource source = format_ == FileFormat::kZip ? unzipped(name_) : source_of(std::move(stream));
  return encoding.empty() ? source : decoded(source, encoding);
}

}  // namespace foldboost
