#include "io/csv_reader.hpp"

#include <algorithm>
#include <exception>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "data/words.hpp"
#include "io/csv_column.hpp"
#include "io/csv_layout.hpp"
#include "io/roles.hpp"

namespace foldboost {
namespace {

constexpr size_t kBlocksPerThread = 8;
constexpr size_t kMostRoundBytes = 128 << 20;

struct ParsedBlock {
  std::vector<Chunk> chunks;
  size_t rows = 0;
  size_t empty_rows = 0;
  std::exception_ptr error;
};

/// Reads in rounds: one thread fetches the next blocks while the others parse these, then all append by column.
class CsvReader {
 public:
  CsvReader(const InputFile& file, const ReadOptions& options, const Layout& layout)
      : file_(file), options_(options), layout_(layout) {}

  std::vector<CsvColumn> read(BlockReader reader, std::span<const Role> roles, bool as_words) {
    std::vector<CsvColumn> columns;
    columns.reserve(roles.size());
    for (const Role& role : roles) {
      columns.emplace_back(role.exact, role.keeps_zeros,
                           as_words || (role.expected != nullptr && role.expected->is_text()));
    }
    reader.skip(layout_.body);
    block_ends_.clear();
    empty_rows_ = 0;
    // Each round's blocks and chunks replace earlier ones one by one. Were they all freed together, the allocator would
    // give their pages back to the system, and fault them in again.
    std::vector<Block> blocks;
    std::vector<Block> next;
    std::vector<ParsedBlock> parsed;
    // The first round is one block, so that the others already know which columns are text.
    for (fetch(reader, 1, blocks); !blocks.empty(); std::swap(blocks, next)) {
      parsed.resize(blocks.size() + 1);  // The last stands for the fetch.
      parallel_for(parsed.size(), [&](size_t item) {
        const size_t i = item == 0 ? blocks.size() : item - 1;
        parsed[i] = {};
        try {
          if (item == 0) fetch(reader, kBlocksPerThread * static_cast<size_t>(thread_count()), next);
          if (item != 0) parsed[i] = parse(blocks[i], roles, columns);
        } catch (const InputError&) {
          parsed[i].error = std::current_exception();
        }
      });
      append(parsed, columns);
    }
    return columns;
  }

  BlockReader reopen() const { return {file_.text(options_.encoding), file_.name()}; }

  size_t empty_rows() const { return empty_rows_; }

  /// Reads the file again, since only an error needs a row's line.
  size_t line_of(size_t row) const {
    BlockReader reader = reopen();
    reader.skip(layout_.body);
    const auto index = static_cast<size_t>(std::ranges::upper_bound(block_ends_, row) - block_ends_.begin());
    Block block;
    for (size_t i = 0; i <= index; ++i) block = reader.next(layout_.separator, layout_.names.size());
    size_t before = row - (index == 0 ? 0 : block_ends_[index - 1]);
    for (const SampleRow& found : split_rows(block.text, layout_.separator, block.text.size(), block.text.size())) {
      if (std::ranges::all_of(found.cells, &std::string::empty)) continue;
      if (before-- == 0) return block.line_at(found.begin);
    }
    return block.first_line;
  }

 private:
  void fetch(BlockReader& reader, size_t most, std::vector<Block>& blocks) const {
    blocks.resize(most);
    size_t count = 0;
    for (size_t bytes = 0; count < most && bytes < kMostRoundBytes; bytes += blocks[count++].text.size()) {
      blocks[count] = reader.next(layout_.separator, layout_.names.size(), std::move(blocks[count].text));
      if (blocks[count].text.empty()) break;
    }
    blocks.resize(count);
  }

  /// Names the row that has a value where the others end in a separator.
  void refuse_last_field(const Block& block) const {
    const size_t columns = layout_.names.size();
    for (const SampleRow& row : split_rows(block.text, layout_.separator, block.text.size(), block.text.size())) {
      if (row.cells.size() <= columns || row.cells.back().empty()) continue;
      throw InputError("line {} of {} has {} fields, but the table has {} columns", block.line_at(row.begin),
                       file_.name(), row.cells.size(), columns);
    }
  }

  ParsedBlock parse(const Block& block, std::span<const Role> roles, std::span<const CsvColumn> columns) const {
    check_utf8(block, file_.name());
    const Cells cells(block, layout_.separator, layout_.names.size() + (layout_.trailing ? 1 : 0), file_.name());
    ParsedBlock parsed{std::vector<Chunk>(roles.size()), cells.rows(), cells.empty_rows()};
    ChunkSpace space(cells.rows());
    if (layout_.trailing) {
      cells.column(layout_.names.size(), space.cells);
      if (!std::ranges::all_of(space.cells, &std::string_view::empty, trimmed)) refuse_last_field(block);
    }
    for (size_t i = 0; i < roles.size(); ++i) {
      cells.column(roles[i].index, space.cells);
      parsed.chunks[i] = columns[i].convert(space, options_.spelling);
    }
    return parsed;
  }

  void append(std::vector<ParsedBlock>& parsed, std::span<CsvColumn> columns) {
    for (const ParsedBlock& block : parsed) {
      if (block.error) std::rethrow_exception(block.error);  // The first in the file, whichever thread was first.
    }
    parsed.pop_back();
    for (const ParsedBlock& block : parsed) {
      block_ends_.push_back((block_ends_.empty() ? 0 : block_ends_.back()) + block.rows);
      empty_rows_ += block.empty_rows;
    }
    check_row_count(block_ends_.back(), file_.name());
    parallel_for(columns.size(), [&](size_t i) {
      for (const ParsedBlock& block : parsed) columns[i].append(block.chunks[i]);
    });
  }

  const InputFile& file_;
  const ReadOptions& options_;
  const Layout& layout_;
  std::vector<size_t> block_ends_;  // In rows.
  size_t empty_rows_ = 0;
};

/// A spreadsheet's sums under the table would be trained on as one huge row.
void refuse_totals(const Table& table, const Locate& locate) {
  if (table.rows() < 2 || !table.columns.front().is_text()) return;
  const Column& column = table.columns.front();
  const size_t last = column.rows - 1;
  const double index = column.view[last];
  if (is_missing(index)) return;
  const std::string word = ascii_lower((*column.dictionary)[static_cast<size_t>(index)]);
  if (word != "total" && word != "totals" && word != "grand total") return;
  for (size_t row = 0; row < last; ++row) {
    if (column.view[row] == index) return;
  }
  throw InputError("{} is a row of totals; delete it", locate(last));
}

}  // namespace

Table read_csv(const InputFile& file, ReadOptions options) {
  BlockReader blocks(file.text(options.encoding), file.name());
  const Layout layout = find_layout(blocks.sample(), options, file.name());
  options.spelling.decimal = layout.decimal;
  const std::vector<Role> roles = assign_roles(layout.names, options, file.name());
  CsvReader reader(file, options, layout);
  std::vector<CsvColumn> columns = reader.read(std::move(blocks), roles, /*as_words=*/false);

  std::vector<Role> mixed;
  for (size_t i = 0; i < roles.size(); ++i) {
    if (columns[i].is_mixed()) mixed.push_back(roles[i]);
  }
  if (!mixed.empty()) {
    std::vector<CsvColumn> again = reader.read(reader.reopen(), mixed, /*as_words=*/true);
    auto next = again.begin();
    for (CsvColumn& column : columns) {
      if (column.is_mixed()) column = std::move(*next++);
    }
  }
  if (const size_t count = reader.empty_rows()) {
    options.note(fmt::format("{}: left out {} row{} with no value at all", file.name(), count, count == 1 ? "" : "s"));
  }

  Table table{std::vector<Column>(roles.size()), file.name()};
  parallel_for(roles.size(), [&](size_t i) { table.columns[i] = std::move(columns[i]).finish(roles[i].name); });
  for (const Column& column : table.columns) {
    if (column.rows != table.rows()) throw InputError("{} changed while it was being read", file.name());
  }
  const Locate locate = [&](size_t row) { return fmt::format("line {} of {}", reader.line_of(row), file.name()); };
  refuse_totals(table, locate);
  settle(table.columns, roles, options, /*untyped=*/true, locate);
  return table;
}

}  // namespace foldboost
