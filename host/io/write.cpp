#include "io/write.hpp"

#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/writer.h>

#include <exception>

#include "base/parallel.hpp"
#include "data/arrow_import.hpp"
#include "data/csv_writer.hpp"
#include "data/words.hpp"
#include "io/status.hpp"

namespace foldboost {
namespace {

constexpr size_t kGzipMemberBytes = 1 << 20;
constexpr int kGzipLevel = 1;

/// Lets Arrow write to a sink. Arrow does not expect exceptions, so the sink's are kept until it has returned.
class SinkStream : public arrow::io::OutputStream {
 public:
  explicit SinkStream(const Sink& sink) : sink_(sink) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return position_; }

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override {
    try {
      if (!error_) sink_({static_cast<const char*>(data), static_cast<size_t>(size)});
      position_ += size;
    } catch (...) {
      error_ = std::current_exception();
    }
    return error_ ? arrow::Status::IOError("the write failed") : arrow::Status::OK();
  }

  template <class Writer>
  void write_with(arrow::Result<Writer> writer, const arrow::RecordBatch& batch) {
    arrow::Status status = writer.status();
    if (status.ok()) status = (*writer)->WriteRecordBatch(batch);
    if (status.ok()) status = (*writer)->Close();
    if (error_) std::rethrow_exception(error_);
    check(status);
  }

 private:
  const Sink& sink_;
  int64_t position_ = 0;
  std::exception_ptr error_;
};

std::shared_ptr<arrow::RecordBatch> batch_of(const Table& table) {
  ArrowArrayStream stream;
  export_arrow(table, &stream);
  return checked(checked(arrow::ImportRecordBatchReader(&stream))->Next());
}

void write_parquet(const Table& table, const Sink& sink) {
  const auto batch = batch_of(table);
  const auto stream = std::make_shared<SinkStream>(sink);
  const auto properties = parquet::WriterProperties::Builder().compression(arrow::Compression::SNAPPY)->build();
  const auto threaded = parquet::ArrowWriterProperties::Builder().set_use_threads(thread_count() > 1)->build();
  stream->write_with(
      parquet::arrow::FileWriter::Open(*batch->schema(), arrow::default_memory_pool(), stream, properties, threaded),
      *batch);
}

std::string gzip_member(std::string_view text) {
  const auto codec = checked(arrow::util::Codec::Create(arrow::Compression::GZIP, kGzipLevel));
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  std::string member(static_cast<size_t>(codec->MaxCompressedLen(std::ssize(text), bytes)), '\0');
  const int64_t size =
      checked(codec->Compress(std::ssize(text), bytes, std::ssize(member), reinterpret_cast<uint8_t*>(member.data())));
  member.resize(static_cast<size_t>(size));
  return member;
}

/// A gzip file may be a run of members, so each thread compresses its own.
void write_gzip(const Table& table, std::span<const std::string> exact, const Sink& sink) {
  std::string text;
  const auto flush = [&] {
    std::vector<std::string> members(ceil_div(text.size(), kGzipMemberBytes));
    parallel_for(members.size(), [&](size_t i) {
      members[i] = gzip_member(std::string_view(text).substr(i * kGzipMemberBytes, kGzipMemberBytes));
    });
    for (const std::string& member : members) sink(member);
    text.clear();
  };
  write_csv(table, exact, [&](std::string_view bytes) {
    text += bytes;
    if (text.size() >= 4 * kGzipMemberBytes * static_cast<size_t>(thread_count())) flush();
  });
  flush();
}

}  // namespace

void write_arrow(const Table& table, const Sink& sink) {
  const auto batch = batch_of(table);
  const auto stream = std::make_shared<SinkStream>(sink);
  stream->write_with(arrow::ipc::MakeFileWriter(stream, batch->schema()), *batch);
}

void write_table(const std::filesystem::path& path, const Table& table, std::span<const std::string> exact) {
  const std::string extension = ascii_lower(path.extension().string());
  AtomicFiles files;
  files.write(path, [&](const Sink& sink) {
    if (extension == ".parquet" || extension == ".pq") return write_parquet(table, sink);
    if (extension == ".arrow" || extension == ".feather" || extension == ".ipc") return write_arrow(table, sink);
    extension == ".gz" ? write_gzip(table, exact, sink) : write_csv(table, exact, sink);
  });
  files.commit();
}

}  // namespace foldboost
