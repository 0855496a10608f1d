#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/atomic_file.hpp"
#include "data/table.hpp"

namespace foldboost {

/// Writes host columns as CSV. Numbers take the fewest digits that read back the same, and missing cells are empty.
///
/// A name or text that a spreadsheet would take for a formula (it starts with = + - or @) gets a leading apostrophe.
/// The columns named in `exact`, ids and submitted labels, are read by programs: there `-x7Q` and `@ann` stay as they
/// are, and only text that starts with = or could call something is guarded.
void write_csv(const Table& table, std::span<const std::string> exact, const Sink& sink);

/// The text that write_csv was given for a cell that it wrote.
std::string_view unguarded(std::string_view cell, bool exact);

}  // namespace foldboost
