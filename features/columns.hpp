// Work on dictionaries and on lists of groups, which is done on the host for columns on any device.
#pragma once

#include "features/compute/compute.hpp"
#include "features/features.hpp"

namespace foldboost::features {

/// A table's column, or an InputError if it is of the other kind. One with no values at all may come as either.
Column of_kind(const Table& table, const Field& field);

/// A text column's cells as indices into another dictionary. Words that it lacks become -1, which is not missing.
Column translate(Compute& compute, const Column& text, std::shared_ptr<const Dictionary> dictionary);

/// Gives the text columns among these one dictionary, and returns it.
std::shared_ptr<const Dictionary> share_dictionary(Compute& compute, std::span<Column> columns);

/// The first row of each group that has one.
Column first_rows(Compute& compute, const Groups& groups);

/// Each row's key as text, such as "4031|visa|". Different keys give different words.
Column spell_key(Compute& compute, const Groups& groups, std::span<const Column> parts);

/// A host column without the words that no cell has.
Column without_unused_words(const Column& column);

}  // namespace foldboost::features
