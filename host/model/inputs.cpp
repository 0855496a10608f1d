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

InputReader::InputReader(const Forest& forest, std::span<const Column> columns, size_t reads)
    : inputs_(forest.inputs), columns_(columns) {
  check_columns(forest, columns);
  match_ahead(reads);
}

InputReader::InputReader(const Forest& forest, MatrixView matrix, size_t reads)
    : inputs_(forest.inputs), matrix_(matrix) {
  match_ahead(reads);
}

void InputReader::match_ahead(size_t reads) {
  constexpr size_t kFewReads = 16;
  for (size_t i = 0; reads > kFewReads && i < inputs_.size(); ++i) {
    if (inputs_[i].kind == InputKind::kNumber) continue;
    matched_.resize(i + 1);
    if (inputs_[i].kind == InputKind::kNumberCategory) {
      matched_[i] = match_codes(inputs_[i].categories, reads);
    } else if (const Dictionary* words = words_of(i); words != nullptr && words->size() < reads) {
      matched_[i] = match_words(inputs_[i], *words);
    }
  }
}

double InputReader::index_of(size_t input, double cell) const {
  if (is_missing(cell)) return cell;
  const Input& known = inputs_[input];
  if (known.kind == InputKind::kText) {
    if (words_of(input) == nullptr) throw InputError("input '{}' is text, which an array cannot hold", known.name);
    return word_index(*known.words, (*words_of(input))[static_cast<size_t>(cell)]);
  }
  return category_index(known.categories.data(), static_cast<uint32_t>(known.categories.size()), cell);
}

void InputReader::to_indices(size_t input, double* values, size_t count, size_t stride) const {
  const auto matched = input < matched_.size() ? std::span(matched_[input]) : std::span<const double>();
  const auto size = static_cast<double>(matched.size());
  for (size_t i = 0; i < count; ++i) {
    double& value = values[i * stride];
    value = matched.empty()        ? index_of(input, value)
            : is_code(value, size) ? matched[static_cast<int64_t>(value)]
                                   : kMissing;
  }
}

std::vector<double> InputReader::read_all(std::span<const uint32_t> rows) const {
  std::vector<double> values(rows.size() * inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) read(i, rows, values.data() + i, inputs_.size());
  return values;
}

}  // namespace foldboost
