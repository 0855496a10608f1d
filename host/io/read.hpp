#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "data/convert.hpp"
#include "data/table.hpp"

namespace foldboost {

/// What the caller knows of a file. A column that is named here and absent from the file is not an error.
struct ReadOptions {
  /// Ids. They are numbers only if those are written back just as they were given, and otherwise text.
  std::vector<std::string> exact;
  /// Columns that must be numbers or dates, such as the time and the weight.
  std::vector<std::string> numeric;
  /// Names or globs of columns that may mix numbers and words. Those that hold only numbers stay numbers, unless
  /// one has a leading zero.
  std::vector<std::string> categorical;
  /// Targets. They stay text if they are true and false, or whole numbers of which one has a leading zero.
  std::vector<std::string> labels;
  /// Names or globs of columns that are no model input. They are read, for features, but what they hold is no error.
  std::vector<std::string> dropped;
  /// Names or globs of the only columns to read, as `expected` spells them. Empty means all.
  std::vector<std::string> wanted;
  /// The columns of a training table or a model, to which the result conforms (see conform). They need no cells.
  std::vector<Column> expected;

  Spelling spelling;
  std::string encoding;            // A name that iconv knows. Empty means UTF-8.
  char separator = 0;              // 0 finds it among , ; | and tab.
  std::optional<int> header_line;  // Counted from 1. With 0 there is none: the names are column_1, column_2, ...

  /// Is told of what was decided for the user, such as a title that was passed over.
  std::function<void(const std::string&)> note = [](const std::string& /*message*/) {};
};

/// Reads CSV (plain, gzip, or the one file of a zip), Parquet or Arrow IPC, which it tells apart by their first bytes.
Table read_table(const std::filesystem::path& path, const ReadOptions& options = {});

}  // namespace foldboost
