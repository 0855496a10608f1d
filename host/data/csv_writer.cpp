#include "data/csv_writer.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "data/words.hpp"

namespace foldboost {
namespace {

constexpr size_t kBlockCells = 1 << 16;

/// Looks past apostrophes, so that text which already starts with one is told from text that was guarded.
bool needs_guard(std::string_view text, bool exact) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of("' \t\r\n")));
  if (text.starts_with('=')) return true;
  if (text.size() < 2 || text.find_first_of("+-@") != 0) return false;
  return exact ? text.find_first_of("(|!") != std::string_view::npos : !parse_number(text);
}

void append_text(std::string& line, std::string_view text, bool exact) {
  // Semicolons and tabs too: a spreadsheet that splits at them would start a cell with whatever follows.
  const bool quoted = std::ranges::any_of(
      text, [](char c) { return c == ',' || c == '"' || c == '\n' || c == '\r' || c == ';' || c == '\t'; });
  if (quoted) line += '"';
  if (needs_guard(text, exact)) line += '\'';
  if (!quoted) {
    line += text;
    return;
  }
  for (const char c : text) line.append(c == '"' ? 2 : 1, c);
  line += '"';
}

void append_cell(std::string& line, const Column& column, size_t row, bool exact) {
  column.view.visit([&]<class T>(const T* cells) {
    const T cell = cells[static_cast<int64_t>(row) * column.view.stride];
    if (is_missing(cell_value(cell))) return;
    if (column.is_text()) return append_text(line, (*column.dictionary)[static_cast<size_t>(cell)], exact);
    append_number(line, std::conditional_t<std::is_integral_v<T>, int64_t, double>{cell});
  });
}

void append_row(std::string& text, const Table& table, size_t row, const std::vector<bool>& exact) {
  const size_t start = text.size();
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (i > 0) text += ',';
    append_cell(text, table.columns[i], row, exact[i]);
  }
  text += text.size() == start ? "\"\"\n" : "\n";  // Readers pass over a blank line.
}

}  // namespace

void write_csv(const Table& table, std::span<const std::string> exact, const Sink& sink) {
  if (table.columns.empty()) return;
  std::string header;
  std::vector<bool> is_exact;
  for (const Column& column : table.columns) {
    if (!is_exact.empty()) header += ',';
    append_text(header, column.name, false);
    is_exact.push_back(std::ranges::contains(exact, column.name));
  }
  sink(header + '\n');

  const size_t block_rows = ceil_div(kBlockCells, table.columns.size());
  std::vector<std::string> blocks(4 * static_cast<size_t>(thread_count()));
  for (size_t first = 0; first < table.rows(); first += blocks.size() * block_rows) {
    const size_t rows = std::min(blocks.size() * block_rows, table.rows() - first);
    parallel_ranges(rows, block_rows, [&](size_t begin, size_t end) {
      std::string text = std::move(blocks[begin / block_rows]);  // Threads then share no cache line.
      text.clear();
      for (size_t row = begin; row < end; ++row) append_row(text, table, first + row, is_exact);
      blocks[begin / block_rows] = std::move(text);
    });
    for (size_t i = 0; i < ceil_div(rows, block_rows); ++i) sink(blocks[i]);
  }
}

std::string_view unguarded(std::string_view cell, bool exact) {
  return cell.starts_with('\'') && needs_guard(cell, exact) ? cell.substr(1) : cell;
}

}  // namespace foldboost
