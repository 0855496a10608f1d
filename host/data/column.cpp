#include "data/column.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "base/vectors.hpp"
#include "data/word_order.hpp"

namespace foldboost {
namespace {

/// A text column in the narrowest type that indexes the dictionary. index_of(row) is negative where missing.
template <class IndexOf>
Column indexed(std::string name, size_t rows, std::shared_ptr<const Dictionary> dictionary, const IndexOf& index_of) {
  const auto build = [&]<class T>(std::vector<T> cells) {
    cells.resize(rows);
    for (size_t row = 0; row < rows; ++row) {
      const int32_t index = index_of(row);
      cells[row] = index < 0 ? missing_cell<T>() : static_cast<T>(index);
    }
    return make_column(std::move(name), std::move(cells));
  };
  const size_t words = dictionary->size();
  Column column = words <= std::numeric_limits<int8_t>::max()    ? build(std::vector<int8_t>())
                  : words <= std::numeric_limits<int16_t>::max() ? build(std::vector<int16_t>())
                                                                 : build(std::vector<int32_t>());
  column.dictionary = std::move(dictionary);
  return column;
}

/// Where each word stands in the dictionary, or -1.
std::vector<int32_t> positions(std::span<const std::string> words, const Dictionary& dictionary) {
  std::vector<int32_t> result;
  result.reserve(words.size());
  // Merging takes a step for each word of both, and a search about kSearchSteps for each of ours.
  constexpr size_t kSearchSteps = 16;
  const bool merge = dictionary.size() < kSearchSteps * words.size() && std::ranges::is_sorted(words);
  auto found = dictionary.begin();
  for (const std::string& word : words) {
    found = merge ? std::find_if(found, dictionary.end(), [&](const std::string& known) { return known >= word; })
                  : std::ranges::lower_bound(dictionary, word);
    result.push_back(found != dictionary.end() && *found == word ? static_cast<int32_t>(found - dictionary.begin())
                                                                 : -1);
  }
  return result;
}

}  // namespace

size_t cell_bytes(Storage storage) {
  return ColumnView{nullptr, 1, storage}.visit([](const auto* cells) { return sizeof *cells; });
}

Column make_text_column(std::string name, std::span<const int32_t> indices, std::span<const std::string> words) {
  auto dictionary = std::make_shared<Dictionary>();
  dictionary->reserve(words.size());
  std::vector<int32_t> moved(words.size());
  for (const uint32_t index : word_order(words)) {
    if (dictionary->empty() || dictionary->back() != words[index]) dictionary->push_back(words[index]);
    moved[index] = static_cast<int32_t>(dictionary->size()) - 1;
  }
  return indexed(std::move(name), indices.size(), std::move(dictionary),
                 [&](size_t row) { return indices[row] < 0 ? -1 : moved[indices[row]]; });
}

Rows all_rows(size_t count) { return tabulate<uint32_t>(count, std::identity()); }

Column take(const Column& column, std::span<const uint32_t> rows) {
  Column result = column.view.visit([&]<class T>(const T* cells) {
    const auto cell_at = [&](size_t i) {
      return rows[i] == kNoRow ? missing_cell<T>() : cells[rows[i] * column.view.stride];
    };
    return make_column(column.name, tabulate<T>(rows.size(), cell_at));
  });
  result.dictionary = column.dictionary;
  return result;
}

Column recode(const Column& column, std::shared_ptr<const Dictionary> dictionary) {
  if (column.dictionary == dictionary) return column;
  const std::vector<int32_t> moved = positions(*column.dictionary, *dictionary);
  return indexed(column.name, column.rows, std::move(dictionary), [&](size_t row) {
    const double index = column.view[row];
    return is_missing(index) ? -1 : moved[static_cast<size_t>(index)];
  });
}

}  // namespace foldboost
