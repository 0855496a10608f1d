#include "io/csv_blocks.hpp"

#include <arrow/buffer.h>
#include <arrow/csv/chunker.h>
#include <arrow/csv/parser.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <optional>

#include "base/error.hpp"
#include "data/words.hpp"
#include "io/status.hpp"

namespace foldboost {
namespace {

constexpr size_t kBlockBytes = 256 << 10;      // With its parsed cells, a block stays in the second-level cache.
constexpr size_t kBlockBytesPerColumn = 1024;  // A wide table's block still needs a few hundred rows.
constexpr size_t kNowhere = std::string_view::npos;
constexpr std::array<std::string_view, 3> kOtherSpaces = {"\u00a0", "\u202f", "\u3000"};

arrow::csv::ParseOptions parse_options(char separator) {
  arrow::csv::ParseOptions options;
  options.delimiter = separator;
  options.newlines_in_values = true;
  return options;
}

/// Later versions of Arrow pass the visitor more arguments.
template <class Visitor>
auto cell_visitor(Visitor visitor) {
  return [visitor](const uint8_t* data, uint32_t size, auto... /*flags*/) mutable {
    visitor(std::string_view(reinterpret_cast<const char*>(data), size));
    return arrow::Status::OK();
  };
}

size_t after_last_line(std::string_view text) { return text.find_last_of("\r\n") + 1; }

size_t count_of(std::string_view text, char character) {
  constexpr size_t kStretch = 240;  // Its count fits a byte, so the loop takes a whole vector of text at a time.
  size_t count = 0;
  for (; text.size() >= kStretch; text.remove_prefix(kStretch)) {
    uint8_t found = 0;
    for (size_t i = 0; i < kStretch; ++i) found += text[i] == character ? 1 : 0;
    count += found;
  }
  return count + static_cast<size_t>(std::ranges::count(text, character));
}

}  // namespace

size_t Block::line_at(size_t offset) const {
  const bool has_newlines = text.find('\n') != kNowhere;
  return first_line + count_of(std::string_view(text).substr(0, offset), has_newlines ? '\n' : '\r');
}

BlockReader::BlockReader(ByteSource source, std::string name) : source_(std::move(source)), name_(std::move(name)) {
  constexpr size_t kFewestLines = 4;
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  fill(kBlockBytes);
  if (pending_.text.starts_with(kByteOrderMark)) skip(kByteOrderMark.size());
  while (!ended_ && pending_.line_at(kNowhere) <= kFewestLines && pending_.text.size() <= kMostLineBytes) read_more();
  if (after_last_line(pending_.text) == 0 && !ended_) read_more();
  sample_.text = pending_.text.substr(0, after_last_line(pending_.text));
}

void BlockReader::fill(size_t bytes) {
  constexpr size_t kLeastRoom = 16;  // For any one character.
  std::string& text = pending_.text;
  if (ended_ || text.size() >= bytes) return;
  size_t size = text.size();
  text.resize(bytes + kLeastRoom);
  while (!ended_ && size < bytes) {
    const size_t count = source_(text.data() + size, text.size() - size);
    size += count;
    ended_ = count == 0;
  }
  text.resize(size);
  if (ended_ && !text.empty() && after_last_line(text) != size)
    text += text.find('\r') != kNowhere && text.find('\n') == kNowhere ? '\r' : '\n';
}

void BlockReader::read_more() {
  if (pending_.text.size() > kMostLineBytes) {
    throw InputError("line {} of {} is longer than the limit of {} MiB, or opens a quote that is not closed",
                     pending_.first_line, name_, kMostLineBytes >> 20);
  }
  fill(std::min(2 * pending_.text.size(), kMostLineBytes + 1));
}

void BlockReader::skip(size_t bytes) {
  pending_.first_line = pending_.line_at(bytes);
  pending_.text.erase(0, bytes);
}

size_t BlockReader::whole_rows(char separator) const {
  const std::string_view text = pending_.text;
  if (text.find('"') == kNowhere) return after_last_line(text);
  std::shared_ptr<arrow::Buffer> whole;
  std::shared_ptr<arrow::Buffer> rest;
  check(
      arrow::csv::MakeChunker(parse_options(separator))->Process(std::make_shared<arrow::Buffer>(text), &whole, &rest));
  return static_cast<size_t>(whole->size());
}

Block BlockReader::next(char separator, size_t columns, std::string spare) {
  fill(std::clamp(columns * kBlockBytesPerColumn, kBlockBytes, kMostLineBytes));
  size_t size = whole_rows(separator);
  for (; size == 0 && !pending_.text.empty(); size = whole_rows(separator)) {
    if (ended_) throw InputError("line {} of {} opens a quote that is never closed", pending_.first_line, name_);
    read_more();
  }
  Block rest{std::move(spare.assign(pending_.text, size)), pending_.line_at(size)};
  pending_.text.resize(size);
  return std::exchange(pending_, std::move(rest));
}

void check_utf8(const Block& block, std::string_view name) {
  [[maybe_unused]] static const bool ready = (arrow::util::InitializeUTF8(), true);
  const auto is_text = [](std::string_view text) {
    return text.find('\0') == kNowhere && arrow::util::ValidateUTF8(text);
  };
  const std::string_view text = block.text;
  if (is_text(text)) return;
  size_t begin = 0;
  for (size_t end = 0; (end = text.find_first_of("\r\n", begin)) != kNowhere; begin = end + 1) {
    if (!is_text(text.substr(begin, end - begin))) break;
  }
  throw InputError("line {} of {} is not UTF-8 text. Name its encoding with --encoding, such as cp1252, gbk or utf-16",
                   block.line_at(begin), name);
}

std::string_view cell_content(std::string_view cell) {
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  if (cell.empty() || (is_visible(cell.front()) && is_visible(cell.back()))) return cell;
  std::string_view word = trimmed(cell);
  // Arrow takes quotes for part of the text when a space comes before them.
  if (cell.starts_with(' ') && word.size() > 1 && word.starts_with('"') && word.ends_with('"')) {
    word = trimmed(word.substr(1, word.size() - 2));
  }
  for (size_t before = 0; before != word.size();) {
    before = word.size();
    for (const std::string_view space : kOtherSpaces) {
      if (word.starts_with(space)) word = trimmed(word.substr(space.size()));
      if (word.ends_with(space)) word = trimmed(word.substr(0, word.size() - space.size()));
    }
  }
  return word;
}

std::vector<SampleRow> split_rows(std::string_view text, char separator, size_t most_rows, size_t most_bytes) {
  arrow::csv::ParseOptions options = parse_options(separator);
  options.ignore_empty_lines = false;
  std::vector<SampleRow> rows;
  for (size_t begin = 0; begin < std::min(text.size(), most_bytes) && rows.size() < most_rows;) {
    arrow::csv::BlockParser parser(options, /*num_cols=*/-1, /*first_row=*/-1, /*max_num_rows=*/1);
    uint32_t size = 0;
    check(parser.ParseFinal(text.substr(begin), &size));
    if (parser.num_rows() == 0) break;
    SampleRow& row = rows.emplace_back(SampleRow{{}, begin, begin + size});
    check(
        parser.VisitLastRow(cell_visitor([&](std::string_view cell) { row.cells.emplace_back(cell_content(cell)); })));
    begin += size;
  }
  return rows;
}

Cells::Cells(const Block& block, char separator, size_t columns, std::string_view name) {
  std::optional<InputError> ragged;
  arrow::csv::ParseOptions options = parse_options(separator);
  options.quoting = block.text.find('"') != kNowhere;  // Arrow is quicker without.
  options.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
    if (row.text.find_first_not_of(std::string(" \t\r\n") + separator) == kNowhere) {
      return arrow::csv::InvalidRowResult::Skip;
    }
    ragged = InputError("line {} of {} has {} field{}, but the table has {} columns",
                        block.line_at(static_cast<size_t>(row.text.data() - block.text.data())), name,
                        row.actual_columns, row.actual_columns == 1 ? "" : "s", columns);
    return arrow::csv::InvalidRowResult::Error;
  };
  parser_ = std::make_unique<arrow::csv::BlockParser>(options, static_cast<int32_t>(columns), /*first_row=*/-1,
                                                      std::numeric_limits<int32_t>::max());
  uint32_t size = 0;
  const arrow::Status status = parser_->ParseFinal(block.text, &size);
  if (ragged) throw InputError(*ragged);
  check(status);

  // A single column's empty cell was written as "" on purpose.
  const auto parsed = static_cast<size_t>(parser_->num_rows());
  std::vector<size_t> empty(columns > 1 ? parsed : 0);
  std::ranges::iota(empty, 0);
  std::vector<std::string_view> cells(empty.size());
  for (size_t index = 0; index < columns && !empty.empty(); ++index) {
    column(index, cells);
    std::erase_if(empty, [&](size_t row) { return !trimmed(cells[row]).empty(); });
  }
  empty_ = std::move(empty);
  rows_ = parsed - empty_.size();
}

Cells::~Cells() = default;

void Cells::column(size_t index, std::span<std::string_view> cells) const {
  const auto visit = [&](auto visitor) {
    check(parser_->VisitColumn(static_cast<int32_t>(index), cell_visitor(visitor)));
  };
  if (empty_.empty()) return visit([out = cells.begin()](std::string_view cell) mutable { *out++ = cell; });
  visit([this, out = cells.begin(), row = size_t{0}](std::string_view cell) mutable {
    if (!std::ranges::binary_search(empty_, row++)) *out++ = cell;
  });
}

}  // namespace foldboost
