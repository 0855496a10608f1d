// From the fold options to folds, outer and inner.
#pragma once

#include <optional>
#include <vector>

#include "data/folds.hpp"
#include "features/features.hpp"
#include "jobs/options.hpp"

namespace foldboost {

/// The options with the default split decided. Options that contradict each other are an InputError.
FoldOptions resolve_split(FoldOptions options, const std::string& time, bool classification);

struct Splitter {
  FoldOptions options;        // Resolved.
  std::optional<Column> key;  // The time or the group, for those splits.
};

/// The splitter for the first `rows` of a table. The engine, if there is one, may define the group.
Splitter make_splitter(const FoldOptions& options, const Table& table, const std::string& time, size_t rows,
                       const features::Program& program, features::Engine* engine);

struct NumberedFolds {
  std::vector<Fold> folds;
  std::vector<int> numbers;  // Rising.
};

/// Folds over the labelled rows, of which only the first `scored` may be scored.
NumberedFolds outer_folds(const Splitter& splitter, const Column& labels, size_t scored);

/// The user's own folds. The column covers the first of the rows.
NumberedFolds column_folds(const Column& column, size_t rows, std::string_view source);

/// Training rows with their inner folds, which depend on nothing but those rows' order, times and groups.
features::Fold with_inner_folds(const Splitter& splitter, const Rows& train);

}  // namespace foldboost
