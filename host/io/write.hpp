#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "base/atomic_file.hpp"
#include "data/table.hpp"

namespace foldboost {

/// Writes a table atomically: as Parquet for .parquet and .pq, as Arrow IPC for .arrow, .feather and .ipc, as gzipped
/// CSV for .gz, and otherwise as CSV. `exact` names the id and submitted labels, as for write_csv.
void write_table(const std::filesystem::path& path, const Table& table, std::span<const std::string> exact = {});

/// Arrow's IPC file format, uncompressed.
void write_arrow(const Table& table, const Sink& sink);

}  // namespace foldboost
