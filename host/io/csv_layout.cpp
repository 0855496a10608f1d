#include "io/csv_layout.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "data/csv_writer.hpp"
#include "data/words.hpp"

namespace foldboost {
namespace {

constexpr size_t kSampleRows = 60;
constexpr size_t kSampleBytes = 64 << 10;

size_t filled(const SampleRow& row) { return row.cells.size() - std::ranges::count(row.cells, ""); }

/// The first rows that hold anything, as one separator cuts them.
struct Cut {
  char separator = ',';
  std::vector<SampleRow> rows;
  size_t columns = 1;   // The commonest number of cells,
  size_t agreeing = 0;  // and how many rows have it.
};

Cut cut_with(std::string_view text, char separator) {
  const size_t second_line = text.find_first_of("\r\n") + 3;  // However long the first is.
  Cut cut{separator, split_rows(text, separator, kSampleRows, std::max(kSampleBytes, second_line))};
  std::erase_if(cut.rows, [](const SampleRow& row) { return filled(row) == 0; });
  std::map<size_t, size_t> counts;
  for (const SampleRow& row : cut.rows) ++counts[row.cells.size()];
  for (const auto& [columns, count] : counts) {
    if (count < cut.agreeing) continue;
    cut.columns = columns;
    cut.agreeing = count;
  }
  return cut;
}

/// On a tie the comma loses, since decimal commas cut a semicolon file's rows evenly too.
Cut best_cut(std::string_view text, char given) {
  Cut best = cut_with(text, given != 0 ? given : ',');
  for (const char separator : {'|', ';', '\t'}) {
    if (given != 0 || !text.substr(0, kSampleBytes).contains(separator)) continue;
    Cut cut = cut_with(text, separator);
    if (cut.columns > 1 && (best.columns == 1 || cut.agreeing >= best.agreeing)) best = std::move(cut);
  }
  return best;
}

/// A row that is one cell short, above rows that all end in a separator: the header, unless a row before it is.
SampleRow* short_header(Cut& cut) {
  const auto ends_in_separator = [&](const SampleRow& row) {
    return row.cells.size() == cut.columns && row.cells.back().empty();
  };
  const auto found = std::find_if_not(cut.rows.rbegin(), cut.rows.rend(), ends_in_separator);
  if (found == cut.rows.rbegin() || found == cut.rows.rend()) return nullptr;
  return found->cells.size() + 1 == cut.columns && !found->cells[0].starts_with('#') ? &*found : nullptr;
}

/// The first row that is not a title: those fill few cells, whether or not a spreadsheet padded them.
size_t first_table_row(const Cut& cut) {
  size_t fullest = 0;
  for (const SampleRow& row : cut.rows) {
    if (row.cells.size() == cut.columns) fullest = std::max(fullest, filled(row));
  }
  const auto is_title = [&](const SampleRow& row) {
    const size_t cells = row.cells.size();
    if (cells != cut.columns && (row.cells[0].starts_with('#') || (cells <= 2 && cells < cut.columns))) return true;
    return 2 * filled(row) <= fullest && !(row.cells[0].empty() && filled(row) + 1 == cut.columns);
  };
  const auto found = std::ranges::find_if_not(cut.rows, is_title);
  return found == cut.rows.end() ? 0 : static_cast<size_t>(found - cut.rows.begin());
}

bool is_number(std::string_view cell) { return parse_number(cell) || parse_number(plain_spelling(cell, ',')); }

/// A number in the first row, unless a word above a column of numbers shows that row to be a header.
const std::string* value_among_names(std::span<const SampleRow> rows) {
  const std::vector<std::string>& first = rows.front().cells;
  const auto number = std::ranges::find_if(first, is_number);
  for (size_t i = 0; i < first.size() && number != first.end(); ++i) {
    if (is_number(first[i]) || is_missing_word(first[i])) continue;
    const auto numbers = std::ranges::count_if(
        rows, [i](const SampleRow& row) { return i < row.cells.size() && is_number(row.cells[i]); });
    if (2 * static_cast<size_t>(numbers) >= rows.size()) return nullptr;
  }
  return number != first.end() ? &*number : nullptr;
}

char find_decimal(std::span<const SampleRow> rows) {
  const auto only_fits = [&](char mark, char other) {
    const auto shows = [=](const std::string& cell) {
      return cell.contains(mark) && parse_number(plain_spelling(cell, mark)) &&
             !parse_number(plain_spelling(cell, other));
    };
    return std::ranges::any_of(rows, [&](const SampleRow& row) { return std::ranges::any_of(row.cells, shows); });
  };
  const bool point = only_fits('.', ',');
  const bool comma = only_fits(',', '.');
  return point == comma ? '\0' : point ? '.' : ',';
}

size_t offset_of_line(const Block& sample, int line, std::string_view file) {
  const char line_end = sample.text.contains('\n') ? '\n' : '\r';
  size_t offset = 0;
  for (int i = 1; i < line; ++i) {
    offset = sample.text.find(line_end, offset) + 1;
    if (offset == sample.text.size()) throw InputError("--header-line {} is too far down {}", line, file);
  }
  return offset;
}

}  // namespace

std::string numbered_name(size_t index) { return fmt::format("column_{}", index + 1); }

Layout find_layout(const Block& sample, const ReadOptions& options, std::string_view file) {
  check_utf8(sample, file);
  if (sample.text.empty()) throw InputError("{} is empty", file);
  const size_t start = offset_of_line(sample, options.header_line.value_or(1), file);
  Cut cut = best_cut(std::string_view(sample.text).substr(start), options.separator);
  if (cut.rows.empty()) throw InputError("{} is empty", file);
  const bool has_header = options.header_line != 0;
  SampleRow* const padded = has_header ? short_header(cut) : nullptr;
  if (padded != nullptr) padded->cells.emplace_back();  // So that it is not taken for a title.
  const size_t titles = options.header_line ? 0 : first_table_row(cut);
  const std::span rows = std::span(cut.rows).subspan(titles);
  const SampleRow& first = rows.front();

  if (!options.header_line) {
    const size_t line = sample.line_at(first.begin);
    if (const std::string* value = value_among_names(rows)) {
      throw InputError(
          "line {0} of {1} looks like values, not names ('{2}' is a number). Give --no-header if the file has no "
          "header, or --header-line {3} if that line is one",
          line, file, *value, sample.line_at(cut.rows.front().begin));
    }
    if (titles > 0) {
      options.note(fmt::format("{}: the header is taken to be line {}; --header-line names another", file, line));
    }
  }
  Layout layout{cut.separator, options.spelling.decimal, {}, start + (has_header ? first.end : 0), padded == &first};
  for (const std::string& cell : first.cells) {
    layout.names.push_back(has_header ? std::string(unguarded(cell, false)) : numbered_name(layout.names.size()));
  }
  if (layout.trailing) layout.names.pop_back();
  if (layout.decimal == 0) layout.decimal = find_decimal(rows);
  if (layout.decimal == ',' && options.spelling.decimal == 0) {
    options.note(fmt::format("{}: the decimal mark is taken to be a comma; --decimal names another", file));
  }
  return layout;
}

}  // namespace foldboost
