// Tables to and from Arrow's C stream interface, with no table library linked.
#pragma once

#include <string>

#include "data/arrow_abi.hpp"
#include "data/table.hpp"

namespace foldboost {

/// Reads a stream of record batches to its end and releases it, also on failure. A stream of plain arrays, such as a
/// series, gives one column. `source` becomes Table::source.
///
/// Numbers get the narrowest storage that loses nothing. Booleans become 0 and 1; dates, timestamps, times and
/// durations become seconds (since 1970, UTC); strings become text; a dictionary becomes what its values are.
/// Unsigned integers beyond 2^63 make their column text, which keeps them distinct. Other types are an InputError.
Table import_arrow(ArrowArrayStream* stream, std::string source = "the table");

/// Fills `stream` with the host columns of a table. Missing cells are null. Text is dictionary-encoded, with 32-bit
/// indices. Numbers keep their storage, and contiguous ones are not copied: the stream shares them.
void export_arrow(Table table, ArrowArrayStream* stream);

}  // namespace foldboost
