#include "io/roles.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <exception>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "data/builders.hpp"
#include "data/codes.hpp"
#include "data/words.hpp"
#include "io/csv_layout.hpp"

namespace foldboost {
namespace {

class Patterns {
 public:
  explicit Patterns(std::span<const std::string> patterns) : names_(patterns.begin(), patterns.end()) {
    std::ranges::copy_if(patterns, std::back_inserter(globs_),
                         [](const std::string& pattern) { return pattern.find_first_of("*?[") != std::string::npos; });
  }

  bool match(const std::string& name) const {
    const auto fits = [&](const std::string& glob) { return fnmatch(glob.c_str(), name.c_str(), 0) == 0; };
    return names_.contains(name) || std::ranges::any_of(globs_, fits);
  }

 private:
  std::unordered_set<std::string> names_;
  std::vector<std::string> globs_;
};

using std::ranges::contains;

enum class WordKind : uint8_t { kMissing, kBoolean, kNumber, kLongInteger, kAmount, kOther };

WordKind kind_of(const std::string& word) {
  if (is_missing_word(word)) return WordKind::kMissing;
  if (parse_boolean(word)) return WordKind::kBoolean;
  if (is_long_integer(word)) return WordKind::kLongInteger;
  const auto is_number = [](std::string_view text) {
    return parse_number(plain_spelling(text, '.')) || parse_number(plain_spelling(text, ','));
  };
  if (is_number(word)) return WordKind::kNumber;
  std::string_view bare = word;  // Of $12, (12), 12- and 12 %.
  for (const std::string_view mark : {"-", "(", ")", "$", "€", "£", "¥", "%"}) {
    if (bare.starts_with(mark)) bare = trimmed(bare.substr(mark.size()));
    if (bare.ends_with(mark)) bare = trimmed(bare.substr(0, bare.size() - mark.size()));
  }
  return bare.size() < word.size() && is_number(bare) ? WordKind::kAmount : WordKind::kOther;
}

/// How many rows hold each kind of word.
class Census {
 public:
  explicit Census(const Column& column) {
    std::vector<size_t> uses(column.dictionary->size());
    column.view.visit([&](const auto* cells) {
      for (size_t row = 0; row < column.rows; ++row) {
        if (cells[row] >= 0) ++uses[static_cast<size_t>(cells[row])];
      }
    });
    for (size_t i = 0; i < uses.size(); ++i) rows_[static_cast<size_t>(kind_of((*column.dictionary)[i]))] += uses[i];
  }

  size_t operator[](WordKind kind) const { return rows_[static_cast<size_t>(kind)]; }

 private:
  std::array<size_t, static_cast<size_t>(WordKind::kOther) + 1> rows_{};
};

/// Makes one category of 1 and 1.0, and one of TRUE and true. A word with no such twin keeps its spelling.
Column merge_twins(const Column& column) {
  const Dictionary& known = *column.dictionary;
  std::vector<std::string> words = known;
  std::unordered_map<bool, std::string> truths;
  for (std::string& word : words) {
    if (const auto truth = parse_boolean(word)) word = truths.try_emplace(*truth, word).first->second;
    const std::string whole = word.substr(0, word.find('.'));
    if (whole != word && parse_integer(word) && std::ranges::binary_search(known, whole)) word = whole;
  }
  return respell(column, std::move(words));
}

bool all_whole(const Column& column) {
  return std::ranges::all_of(*column.dictionary,
                             [](const std::string& word) { return is_missing_word(word) || parse_integer(word); });
}

bool has_padding(const Column& column) { return std::ranges::any_of(*column.dictionary, is_padded); }

/// Numbers that stay text for their spelling. As among any numbers, NA is missing and 1.0 is 1.
Column as_spelt(const Column& column) {
  std::vector<std::string> words = *column.dictionary;
  for (std::string& word : words) {
    if (is_missing_word(word)) word.clear();
    if (const auto whole = is_padded(word) ? std::nullopt : parse_integer(word)) word = std::to_string(*whole);
  }
  return merge_twins(respell(column, std::move(words)));
}

Column infer_kind(const Column& column, const Role& role, const Spelling& spelling, const Locate& locate,
                  std::string& note) {
  const Census census(column);
  const size_t numbers = census[WordKind::kNumber] + census[WordKind::kAmount];
  const size_t words = census[WordKind::kOther] + census[WordKind::kBoolean];
  const bool all_fit = census[WordKind::kOther] + census[WordKind::kAmount] == 0;
  if (all_fit && census[WordKind::kLongInteger] == 0) {
    const bool is_truth = role.label && numbers == 0 && words > 0;
    const bool is_code = role.keeps_zeros && has_padding(column) && (role.may_mix || all_whole(column));
    if (is_truth || is_code) return as_spelt(column);
  }
  if (census[WordKind::kLongInteger] > 0) {
    note = fmt::format("column '{}' has integers beyond 64 bits, and is read as categories", column.name);
  } else if (all_fit || (numbers >= words && !role.may_mix)) {
    const std::string advice = "; if the column holds categories, name it in --categorical";
    try {
      return to_numbers(column, spelling, locate, {.try_dates = false, .advice = advice});
    } catch (const InputError&) {
      if (!role.may_mix) throw;
    }
  } else if (numbers > 0 && 10 * numbers >= words) {
    note = fmt::format("column '{}' has {} numbers among {} words, and is read as categories", column.name, numbers,
                       words);
  }
  if (role.may_mix) note.clear();
  return merge_twins(column);
}

/// Applies --missing. Numbers match by value, so -999 also takes -999.0.
Column without_missing(const Column& column, const Spelling& spelling) {
  if (spelling.missing.empty()) return column;
  if (column.is_text()) {
    std::vector<std::string> words = *column.dictionary;
    for (std::string& word : words) {
      if (contains(spelling.missing, word)) word.clear();
    }
    return respell(column, std::move(words));
  }
  Rows rows = all_rows(column.rows);
  for (const std::string& word : spelling.missing) {
    const double value = parse_number(word).value_or(kMissing);
    std::ranges::replace_if(rows, [&](uint32_t row) { return row != kNoRow && column.view[row] == value; }, kNoRow);
  }
  return take(column, rows);
}

Column settled(const Column& given, const Role& role, const Spelling& spelling, bool untyped, const Locate& locate,
               std::string& note) {
  if (role.exact && !role.numeric) return given;
  Column column = without_missing(given, spelling);
  if (role.expected != nullptr && role.expected->is_text()) {
    // As numbers, the labels 1 and 2 find training's 01 and 02. As text they would be two more classes.
    if (role.label && untyped && column.is_text() && all_whole(column) && !has_padding(column)) {
      column = to_numbers(column, spelling, locate);
    }
    return conform(column, *role.expected, spelling, locate);
  }
  if (!column.is_text()) return column;
  if (!role.numeric && role.expected == nullptr) {
    return untyped ? infer_kind(column, role, spelling, locate, note) : column;
  }
  // Among numbered categories, a word is one more that was never seen.
  const Strays strays{.become_missing = role.may_mix && !role.numeric};
  return without_missing(to_numbers(column, spelling, locate, strays), spelling);
}

}  // namespace

std::vector<Role> assign_roles(std::vector<std::string> names, const ReadOptions& options, const std::string& file) {
  std::vector<bool> unnamed;
  for (std::string& name : names) {
    unnamed.push_back(name.empty() || name == "__index_level_0__" || is_placeholder_name(name));
    if (name.empty()) name = numbered_name(unnamed.size() - 1);
  }
  check_names(names, file);
  std::vector<Column> asked = options.expected;
  for (const auto* list : {&options.exact, &options.wanted}) {
    for (const std::string& name : *list) asked.push_back({name});
  }
  names = match_names(std::move(names), asked);

  std::unordered_map<std::string_view, const Column*> expected;
  for (const Column& column : options.expected) expected.emplace(column.name, &column);
  const Patterns wanted(options.wanted);
  const Patterns categorical(options.categorical);
  const Patterns dropped(options.dropped);
  std::vector<Role> roles;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string& name = names[i];
    const auto found = expected.find(name);
    Role role{i,
              name,
              contains(options.exact, name),
              contains(options.numeric, name),
              categorical.match(name) || dropped.match(name),
              found != expected.end() ? found->second : nullptr,
              contains(options.labels, name)};
    role.keeps_zeros = role.label || categorical.match(name);
    if (!options.wanted.empty() && !wanted.match(name)) continue;
    // Mostly the row numbers that pandas or R wrote. In a file sorted by label they would give the label away.
    const bool has_role = role.exact || role.numeric || role.may_mix || role.label || role.expected != nullptr;
    if (unnamed[i] && options.wanted.empty() && !has_role) {
      const std::string shown = is_placeholder_name(name) ? fmt::format(" ('{}')", name) : "";
      options.note(fmt::format("{}: column {}{} has no name, and is left out", file, i + 1, shown));
    } else {
      roles.push_back(std::move(role));
    }
  }
  return roles;
}

void settle(std::span<Column> columns, std::span<const Role> roles, const ReadOptions& options, bool untyped,
            const Locate& locate) {
  std::vector<std::string> notes(columns.size());
  std::vector<std::exception_ptr> errors(columns.size());  // The one reported does not depend on the threads.
  parallel_for(columns.size(), [&](size_t i) {
    try {
      columns[i].name = roles[i].name;
      columns[i] = settled(columns[i], roles[i], options.spelling, untyped, locate, notes[i]);
    } catch (const InputError&) {
      errors[i] = std::current_exception();
    }
  });
  for (size_t i = 0; i < columns.size(); ++i) {
    if (errors[i]) std::rethrow_exception(errors[i]);
    if (!notes[i].empty()) options.note(notes[i]);
  }
}

}  // namespace foldboost
