#include "features/columns.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "data/cells.hpp"

namespace foldboost::features {
namespace {

/// The same for a value however its column is stored. Missing is empty, so an empty word is written as \e.
void spell_part(std::string& text, const Column& part, size_t row) {
  constexpr double kWholeLimit = 0x1p63;
  const double value = part.view[row];
  if (is_missing(value)) return;
  if (part.is_text()) {
    const std::string& word = (*part.dictionary)[static_cast<size_t>(value)];
    if (word.empty()) text += "\\e";
    for (const char letter : word) text.append(letter == '|' || letter == '\\' ? 1 : 0, '\\') += letter;
  } else if (part.view.is_integer()) {
    text += std::to_string(whole_at(part.view, row));
  } else {
    const bool whole = value == std::floor(value) && magnitude(value) < kWholeLimit;
    text += whole ? std::to_string(static_cast<int64_t>(value)) : fmt::format("{}", value);
  }
}

}  // namespace

Column of_kind(const Table& table, const Field& field) {
  Column column = table.at(field.name);
  if (column.is_text() == field.is_text) return column;
  if (find_row(column, [](double value) { return !is_missing(value); })) {
    throw InputError("column '{}' of {} must hold {}, as it did in training", field.name, table.source,
                     field.is_text ? "text" : "numbers");
  }
  column = make_column(field.name, std::vector<int8_t>(column.rows, missing_cell<int8_t>()));
  if (field.is_text) column.dictionary = std::make_shared<const Dictionary>();
  return column;
}

Column translate(Compute& compute, const Column& text, std::shared_ptr<const Dictionary> dictionary) {
  if (text.dictionary == dictionary) return text;
  std::vector<int32_t> places;
  for (const std::string& word : *text.dictionary) {
    const auto found = std::ranges::lower_bound(*dictionary, word);
    places.push_back(found != dictionary->end() && *found == word ? static_cast<int32_t>(found - dictionary->begin())
                                                                  : -1);
  }
  Column result = compute.gather(compute.upload(make_column("", std::move(places))), text);
  result.dictionary = std::move(dictionary);
  return result;
}

std::shared_ptr<const Dictionary> share_dictionary(Compute& compute, std::span<Column> columns) {
  std::shared_ptr<const Dictionary> shared;
  for (const Column& column : columns) {
    if (!column.is_text() || column.dictionary == shared) continue;
    Dictionary merged;
    if (shared) std::ranges::set_union(*shared, *column.dictionary, std::back_inserter(merged));
    shared = shared ? std::make_shared<const Dictionary>(merged) : column.dictionary;
  }
  for (Column& column : columns) {
    if (column.is_text()) column = translate(compute, column, shared);
  }
  return shared;
}

Column first_rows(Compute& compute, const Groups& groups) {
  const Column held = compute.download(compute.as_column(groups.starts));
  const auto* starts = static_cast<const int32_t*>(held.view.data);
  std::vector<int32_t> positions;
  for (size_t group = 0; group < groups.count(); ++group) {
    if (starts[group] != starts[group + 1]) positions.push_back(starts[group]);
  }
  return compute.gather(compute.as_column(groups.order), compute.upload(make_column("", std::move(positions))));
}

Column spell_key(Compute& compute, const Groups& groups, std::span<const Column> parts) {
  const Column rows = first_rows(compute, groups);
  std::vector<std::string> words(groups.count());
  for (const Column& part : parts) {
    const Column cells = compute.download(compute.gather(part, rows));
    for (size_t group = 0; group < words.size(); ++group) {
      if (&part != parts.data()) words[group] += '|';
      spell_part(words[group], cells, group);
    }
  }
  std::vector<int32_t> indices(words.size());
  std::ranges::iota(indices, 0);
  return compute.gather(compute.upload(make_text_column("", indices, words)), compute.as_column(groups.ids));
}

Column without_unused_words(const Column& column) {
  if (!column.is_text()) return column;
  std::vector<bool> used(column.dictionary->size());
  for (size_t row = 0; row < column.rows; ++row) {
    if (const int64_t index = whole_at(column.view, row); index >= 0) used[index] = true;
  }
  auto words = std::make_shared<Dictionary>();
  for (size_t i = 0; i < used.size(); ++i) {
    if (used[i]) words->push_back((*column.dictionary)[i]);
  }
  return recode(column, std::move(words));
}

}  // namespace foldboost::features
