#include "io/read.hpp"

#include <arrow/c/bridge.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/thread_pool.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>

#include <numeric>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "data/arrow_import.hpp"
#include "io/csv_reader.hpp"
#include "io/roles.hpp"
#include "io/status.hpp"

namespace foldboost {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;

constexpr int64_t kParquetBatchRows = 16 << 10;  // A batch is imported while it is still in the cache.
constexpr int64_t kParquetBufferBytes = 64 << 10;

std::vector<int> indices_of(std::span<const Role> roles) {
  std::vector<int> indices;
  for (const Role& role : roles) indices.push_back(static_cast<int>(role.index));
  return indices;
}

/// Imports batches that hold the columns of `roles`. next() gives null at the end.
Table import_batches(const std::shared_ptr<arrow::Schema>& schema, const std::function<Batch()>& next,
                     std::span<const Role> roles, const std::string& name) {
  const auto validated = [&]() -> arrow::Result<Batch> {
    try {
      Batch batch = next();
      if (batch != nullptr) check(batch->ValidateFull());  // The import trusts offsets, and a file may be damaged.
      return batch;
    } catch (const std::exception& error) {
      return arrow::Status::Invalid(error.what());
    }
  };
  arrow::FieldVector fields;
  for (const Role& role : roles) fields.push_back(schema->field(static_cast<int>(role.index))->WithName(role.name));
  const auto reader = checked(
      arrow::RecordBatchReader::MakeFromIterator(arrow::MakeFunctionIterator(validated), arrow::schema(fields)));
  ArrowArrayStream stream;
  check(arrow::ExportRecordBatchReader(reader, &stream));
  return import_arrow(&stream, name);
}

Table settled(Table table, std::span<const Role> roles, const ReadOptions& options) {
  settle(table.columns, roles, options, /*untyped=*/false, locate_rows(table.source));
  return table;
}

/// Each thread takes a column from start to end, so that only a few columns' pages and buffers are held at once.
Table read_parquet(const InputFile& file, const ReadOptions& options) {
  parquet::ReaderProperties buffered;  // Otherwise a row group, which may be the whole file, is held at once.
  buffered.enable_buffered_stream();
  buffered.set_buffer_size(kParquetBufferBytes);
  parquet::arrow::FileReaderBuilder builder;
  check(builder.Open(file.bytes(), buffered));
  const auto metadata = builder.raw_reader()->metadata();
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_batch_size(kParquetBatchRows);
  const auto reader = checked(builder.properties(properties)->Build());
  std::shared_ptr<arrow::Schema> schema;
  check(reader->GetSchema(&schema));
  const std::vector<Role> roles = assign_roles(schema->field_names(), options, file.name());

  std::vector<int> leaves;
  for (const Role& role : roles) {
    const parquet::arrow::SchemaField& field = reader->manifest().schema_fields[role.index];
    if (!field.is_leaf())
      throw InputError("column '{}' of {} is nested: neither numbers nor text", role.name, file.name());
    leaves.push_back(field.column_index);
  }
  std::vector<int> groups(static_cast<size_t>(metadata->num_row_groups()));
  std::ranges::iota(groups, 0);
  Table table{std::vector<Column>(roles.size()), file.name()};
  parallel_for(roles.size(), [&](size_t i) {
    const auto batches = checked(reader->GetRecordBatchReader(groups, {leaves[i]}));
    const auto next = [&] { return checked(batches->Next()); };
    table.columns[i] = import_batches(schema, next, std::span(&roles[i], 1), file.name()).columns.at(0);
  });
  for (const Column& column : table.columns) {
    if (column.rows != table.rows()) throw FileError("its columns differ in length");
  }
  return settled(std::move(table), roles, options);
}

Table read_ipc(const InputFile& file, const ReadOptions& options) {
  const auto import = [&](const std::shared_ptr<arrow::Schema>& schema, const std::function<Batch()>& next) {
    const std::vector<Role> roles = assign_roles(schema->field_names(), options, file.name());
    const auto selected = [&] {
      const Batch batch = next();
      return batch != nullptr ? checked(batch->SelectColumns(indices_of(roles))) : nullptr;
    };
    return settled(import_batches(schema, selected, roles, file.name()), roles, options);
  };
  if (file.format() == FileFormat::kArrowStream) {
    check(file.bytes()->Seek(0));
    const auto reader = checked(arrow::ipc::RecordBatchStreamReader::Open(file.bytes()));
    return import(reader->schema(), [&] { return checked(reader->Next()); });
  }
  const auto reader = checked(arrow::ipc::RecordBatchFileReader::Open(file.bytes()));
  return import(reader->schema(), [&, next = 0]() mutable {
    return next < reader->num_record_batches() ? checked(reader->ReadRecordBatch(next++)) : nullptr;
  });
}

}  // namespace

Table read_table(const std::filesystem::path& path, const ReadOptions& options) {
  try {
    const InputFile file(path);
    if (file.format() < FileFormat::kParquet) return read_csv(file, options);
    check(arrow::SetCpuThreadPoolCapacity(thread_count()));
    Table table = file.format() == FileFormat::kParquet ? read_parquet(file, options) : read_ipc(file, options);
    arrow::default_memory_pool()->ReleaseUnused();
    return table;
  } catch (const FileError& error) {
    throw InputError("cannot read {}: {}", path.string(), error.what());
  } catch (const parquet::ParquetException& error) {
    throw InputError("cannot read {}: {}", path.string(), error.what());
  }
}

}  // namespace foldboost
