#include "jobs/target.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/vectors.hpp"
#include "core/loss.hpp"
#include "data/builders.hpp"
#include "data/cells.hpp"
#include "data/codes.hpp"
#include "data/convert.hpp"
#include "data/folds.hpp"
#include "data/words.hpp"

namespace foldboost {
namespace {

constexpr uint32_t kMostClasses = 1000;
constexpr uint32_t kFewWholeNumbers = 32;  // Up to this many could as well be classes as amounts.
constexpr size_t kLeastRowsOfCopy = 20;

/// Positive, then negative.
constexpr std::array<std::array<std::string_view, 2>, 5> kOpposites{
    {{"1", "0"}, {"1", "-1"}, {"t", "f"}, {"yes", "no"}, {"y", "n"}}};

/// A target's distinct values, in rising order.
struct Values {
  explicit Values(const Column& target) : column(target), ranks(dense_ranks(target)) {
    if (ranks.count > kMostClasses) return;
    rows = ranks.first_rows();
    for (const uint32_t row : rows) texts.push_back(cell_text(target, row));
  }

  bool whole() const {
    return !column.is_text() &&
           std::ranges::all_of(rows, [&](uint32_t row) { return column.view[row] == std::floor(column.view[row]); });
  }

  const Column& column;
  Ranks ranks;
  Rows rows;  // One with each value. Like `texts`, empty if there are too many to be classes.
  Names texts;
};

/// Yes, yes, No and no are two classes, not four. Each takes one of its spellings: `positive`, or else the first.
Column with_cases_merged(const Column& target, const std::string& positive) {
  if (!target.is_text() || target.dictionary->size() > kMostClasses) return target;
  Names words = *target.dictionary;
  std::map<std::string, std::string> spellings;
  for (const std::string& word : words) {
    std::string& spelling = spellings[ascii_lower(word)];
    if (spelling.empty() || word == positive) spelling = word;
  }
  if (spellings.size() != 2) return target;
  for (std::string& word : words) word = spellings.at(ascii_lower(word));
  return respell(target, std::move(words));
}

/// One spelling for 1, 01 and True, which other columns and options may give for the same label.
std::string plain_label(const std::string& text) {
  if (const auto truth = parse_boolean(text)) return *truth ? "1" : "0";
  const auto integer = parse_integer(text);
  return integer ? std::to_string(*integer) : text;
}

/// Whether the target is text only to keep its spelling: true and false, or whole numbers with leading zeros.
bool spells_numbers(const Column& target) {
  if (!target.is_text()) return false;
  const Dictionary& words = *target.dictionary;
  const auto is_boolean = [](const std::string& word) { return parse_boolean(word).has_value(); };
  const auto is_integer = [](const std::string& word) { return parse_integer(word).has_value(); };
  return std::ranges::all_of(words, is_boolean) ||
         (std::ranges::any_of(words, is_padded) && std::ranges::all_of(words, is_integer));
}

bool are_opposites(const std::string& positive, const std::string& negative) {
  return std::ranges::any_of(kOpposites, [&](const auto& pair) {
    return ascii_lower(plain_label(positive)) == pair[0] && ascii_lower(plain_label(negative)) == pair[1];
  });
}

/// Which of the two values is the positive one.
uint32_t positive_rank(const Values& values, const std::string& positive) {
  const Names& texts = values.texts;
  for (const uint32_t rank : {0U, 1U}) {
    if (positive.empty() ? are_opposites(texts[rank], texts[1 - rank]) : texts[rank] == positive) return rank;
  }
  if (positive.empty()) {
    throw InputError("the target '{}' has the values '{}' and '{}'; say which is positive with --positive",
                     values.column.name, texts[0], texts[1]);
  }
  for (const uint32_t rank : {0U, 1U}) {
    const std::string plain = plain_label(positive);
    if (plain_label(texts[rank]) == plain && plain_label(texts[1 - rank]) != plain) return rank;
  }
  throw InputError("--positive is '{}', but the target '{}' has the values '{}' and '{}'", positive, values.column.name,
                   texts[0], texts[1]);
}

Target binary_target(const Values& values, const std::string& positive) {
  if (values.ranks.count != 2) {
    throw InputError("a binary target has two values, but '{}' has {}", values.column.name, values.ranks.count);
  }
  const uint32_t rank = positive_rank(values, positive);
  const auto label_of = [&](size_t row) { return values.ranks.of_row[row] == rank ? 1 : 0; };
  return {.classes = {values.texts[1 - rank], values.texts[rank]},
          .labels = tabulate<double>(values.column.rows, label_of),
          .inferred = {{"objective", "binary"}},
          .column = make_column(values.column.name, tabulate<int8_t>(values.column.rows, label_of))};
}

Target numeric_target(const Column& given) {
  const Column column = spells_numbers(given) ? to_numbers(given, {}, locate_rows("the target")) : given;
  if (column.is_text()) throw InputError("the target '{}' is text, and the objective needs numbers", column.name);
  return {.labels = numbers_of(column), .column = column};
}

/// `declared` is the user's num_class. As in LightGBM, labels from 0 up may then leave some classes out.
Target multiclass_target(const Values& values, std::optional<int> declared) {
  const Column& column = values.column;
  if (values.ranks.count > kMostClasses || std::cmp_greater(declared.value_or(0), kMostClasses)) {
    throw InputError("the target '{}' has {} distinct values, and a model has at most {} classes", column.name,
                     values.ranks.count, kMostClasses);
  }
  Target target{.classes = values.texts, .column = column};
  if (!declared || std::cmp_equal(*declared, values.ranks.count)) {
    target.labels.assign(values.ranks.of_row.begin(), values.ranks.of_row.end());
  } else if (values.whole() && column.view[values.rows.front()] >= 0 && column.view[values.rows.back()] < *declared) {
    target = numeric_target(column);
    for (int k = 0; k < *declared; ++k) target.classes.push_back(std::to_string(k));
  } else {
    throw InputError("num_class is {}, but the target '{}' has {} classes", *declared, column.name, values.ranks.count);
  }
  target.inferred = {{"objective", "multiclass"}, {"num_class", std::to_string(target.classes.size())}};
  return target;
}

Objective infer_objective(const Values& values) {
  if (values.ranks.count == 2) return Objective::kBinary;
  const bool few = values.ranks.count <= kFewWholeNumbers;
  if (values.column.is_text() && (few || !spells_numbers(values.column))) return Objective::kMulticlass;
  if (values.column.is_text() || (few && values.whole())) {
    throw InputError(
        "the target '{}' has {} distinct whole numbers, which could be classes or amounts; "
        "say which with -p objective=multiclass or -p objective=regression",
        values.column.name, values.ranks.count);
  }
  return Objective::kL2;
}

const std::string* last_value(const ParamList& params, std::string_view name) {
  const std::string* value = nullptr;
  for (const auto& param : params) {
    if (canonical_param(param.first) == name) value = &param.second;
  }
  return value;
}

std::optional<int> declared_classes(const ParamList& params) {
  const std::string* value = last_value(params, "num_class");
  if (value == nullptr) return std::nullopt;
  return parse_params({{"objective", "multiclass"}, {"num_class", *value}}).loss.num_class;
}

void refuse_row(std::optional<size_t> row, const Column& column, std::string_view source, std::string_view role) {
  if (!row) return;
  const std::string value = cell_text(column, *row);
  throw InputError("row {} of {}: the {} '{}' is {}", *row + 1, source, role, column.name,
                   value.empty() || column.is_text() ? "missing" : value);
}

bool is_not_finite(double value) { return !std::isfinite(value); }

}  // namespace

void check_labels(const Column& target, std::string_view source) {
  std::vector<bool> is_no_class;  // A class may well be called none, but not NA.
  if (target.is_text()) {
    for (const std::string& word : *target.dictionary)
      is_no_class.push_back(is_missing_word(word) && ascii_lower(word) != "none");
  }
  const auto is_no_label = [&](double value) {
    return is_not_finite(value) || (target.is_text() && is_no_class[static_cast<size_t>(value)]);
  };
  refuse_row(find_row(target, is_no_label), target, source, "target");
}

void check_weights(const Column& weight, std::string_view source) {
  refuse_row(find_row(weight, is_not_finite), weight, source, "weight");
  if (const auto row = find_row(weight, [](double value) { return value < 0; })) {
    throw InputError("row {} of {}: the weight '{}' is negative ({})", *row + 1, source, weight.name,
                     cell_text(weight, *row));
  }
}

void check_times(const Column& time, std::string_view source) {
  refuse_row(find_row(time, is_not_finite), time, source, "time");
}

Target encode_target(const Column& target, const std::string& positive, const ParamList& params) {
  const std::string* named = last_value(params, "objective");
  const bool is_multiclass = named != nullptr && parse_objective(*named) == Objective::kMulticlass;
  const Column classes = is_multiclass ? target : with_cases_merged(target, positive);
  const Values values(classes);
  if (values.ranks.count == 1 && (named == nullptr || is_classification(parse_objective(*named)))) {
    throw InputError("the target '{}' has only one value, '{}'", target.name, values.texts[0]);
  }
  const Objective objective = named != nullptr ? parse_objective(*named) : infer_objective(values);
  if (objective == Objective::kCustom) throw InputError("a custom objective needs foldboost.train or foldboost.cv");
  if (objective == Objective::kBinary) return binary_target(values, positive);
  if (objective == Objective::kCrossEntropy && (target.is_text() || !positive.empty())) {
    Target result = binary_target(values, positive);
    result.inferred.clear();
    return result;
  }
  if (!positive.empty()) throw InputError("--positive is for a binary target, which '{}' is not", target.name);
  return objective == Objective::kMulticlass ? multiclass_target(values, declared_classes(params))
                                             : numeric_target(target);
}

Column target_for_features(const Column& target, const std::string& positive) {
  const Column classes = with_cases_merged(target, positive);
  const Values values(classes);
  return values.ranks.count == 2 || !positive.empty() ? binary_target(values, positive).column : target;
}

bool is_copy_of(const Column& column, const Column& target) {
  size_t rows = 0;
  bool varies = false;
  double previous = kMissing;
  for (size_t row = 0; row < column.rows; ++row) {
    const double value = column.view[row];
    if (is_missing(value)) continue;
    if (plain_label(cell_text(column, row)) != plain_label(cell_text(target, row))) return false;
    varies = varies || (rows > 0 && value != previous);
    previous = value;
    ++rows;
  }
  return varies && rows >= std::min(kLeastRowsOfCopy, column.rows);
}

}  // namespace foldboost
