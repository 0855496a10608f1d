#include "model/inputs.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace foldboost {
namespace {

bool is_blank(const Column& column) {
  if (column.device != kHost) return false;
  for (size_t row = 0; row < column.rows; ++row) {
    if (!is_missing(column.view[row])) return false;
  }
  return true;
}

double word_index(const Dictionary& words, const std::string& word) {
  const auto found = std::ranges::lower_bound(words, word);
  return found != words.end() && *found == word ? static_cast<double>(found - words.begin()) : kMissing;
}

bool is_code(double value, double limit) {
  return value >= 0 && value < limit && static_cast<double>(static_cast<int64_t>(value)) == value;
}

/// Each whole number's index among the categories, or nothing unless all of those are small whole numbers.
std::vector<double> match_codes(std::span<const double> categories, size_t reads) {
  constexpr double kCodesPerRead = 4;  // Listing so many takes as long as one search.
  const double limit = kCodesPerRead * static_cast<double>(reads);
  if (categories.empty() || categories.back() >= limit) return {};
  if (!std::ranges::all_of(categories, [&](double value) { return is_code(value, limit); })) return {};
  std::vector<double> indices(static_cast<size_t>(categories.back()) + 1, kMissing);
  for (size_t i = 0; i < categories.size(); ++i) indices[static_cast<size_t>(categories[i])] = static_cast<double>(i);
  return indices;
}

}  // namespace

void check_columns(const Forest& forest, std::span<const Column> columns) {
  if (columns.size() != forest.inputs.size()) {
    throw InputError("the model takes {} columns, but the data has {}", forest.inputs.size(), columns.size());
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    const bool was_text = forest.inputs[i].kind == InputKind::kText;
    if (was_text == columns[i].is_text() || is_blank(columns[i])) continue;
    throw InputError("column '{}' holds {}, but held {} in training", forest.inputs[i].name,
                     was_text ? "numbers" : "text", was_text ? "text" : "numbers");
  }
}

std::vector<double> match_words(const Input& input, const Dictionary& dictionary) {
  std::vector<double> indices(dictionary.size());
  std::ranges::transform(dictionary, indices.begin(),
                         [&](const std::string& word) { return word_index(*input.words, word); });
  return indices;
}

InputReader::InputReader(const Input& input, ColumnView cells, const Dictionary* words, size_t reads)
    : input_(&input), cells_(cells), words_(words) {
  if (input.kind == InputKind::kText && words != nullptr && words->size() < reads) {
    matched_ = match_words(input, *words);
  } else if (input.kind == InputKind::kNumberCategory) {
    matched_ = match_codes(input.categories, reads);
  }
}

double InputReader::index_of(double cell) const {
  if (is_missing(cell)) return cell;
  if (input_->kind == InputKind::kText) return word_index(*input_->words, (*words_)[static_cast<size_t>(cell)]);
  return category_index(input_->categories.data(), static_cast<uint32_t>(input_->categories.size()), cell);
}

void InputReader::read(std::span<const uint32_t> rows, double* values, size_t stride) const {
  const ColumnView view = cells_;
  view.visit([&](const auto* cells) {
    for (size_t i = 0; i < rows.size(); ++i) values[i * stride] = cell_value(cells[rows[i] * view.stride]);
  });
  if (input_->kind == InputKind::kNumber) return;
  const auto size = static_cast<double>(matched_.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    double& value = values[i * stride];
    value = matched_.empty()       ? index_of(value)
            : is_code(value, size) ? matched_[static_cast<int64_t>(value)]
                                   : kMissing;
  }
}

ReaderOf column_readers(const Forest& forest, std::span<const Column> columns, size_t reads) {
  check_columns(forest, columns);
  return [&forest, columns, reads](size_t i) {
    return InputReader(forest.inputs[i], columns[i].view, columns[i].dictionary.get(), reads);
  };
}

std::vector<InputReader> all_readers(const Forest& forest, const ReaderOf& reader_of) {
  std::vector<InputReader> readers;
  readers.reserve(forest.inputs.size());
  for (size_t i = 0; i < forest.inputs.size(); ++i) readers.push_back(reader_of(i));
  return readers;
}

std::vector<double> read_rows(std::span<const InputReader> readers, std::span<const uint32_t> rows) {
  std::vector<double> values(rows.size() * readers.size());
  for (size_t i = 0; i < readers.size(); ++i) readers[i].read(rows, values.data() + i, readers.size());
  return values;
}

}  // namespace foldboost
