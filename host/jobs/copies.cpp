#include "jobs/copies.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "core/random.hpp"
#include "data/cells.hpp"
#include "data/codes.hpp"
#include "data/convert.hpp"

namespace foldboost {
namespace {

using Hashes = std::vector<uint64_t>;

constexpr size_t kRowsPerTask = 1 << 14;
constexpr double kStandardErrors = 4;

/// Fractions count to a float's precision, since a copy that went through another program may have lost digits.
uint64_t number_hash(const Column& column, size_t row) {
  constexpr double kLeastRounded = 0x1p53;
  const double value = column.view[row];
  if (is_missing(value)) return std::bit_cast<uint64_t>(kMissing);
  if (column.view.is_integer() && std::abs(value) >= kLeastRounded) {
    return static_cast<uint64_t>(static_cast<int64_t>(exact_value(column, row)));
  }
  return std::bit_cast<uint64_t>(value == std::trunc(value) ? value + 0.0 : double{static_cast<float>(value)});
}

void mix_in(Hashes& hashes, const Column& column) {
  Hashes words;
  if (column.is_text()) std::ranges::transform(*column.dictionary, std::back_inserter(words), std::hash<std::string>());
  parallel_ranges(hashes.size(), kRowsPerTask, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const bool is_word = column.is_text() && !is_missing(column.view[row]);
      hashes[row] =
          derive(hashes[row], is_word ? words[static_cast<size_t>(column.view[row])] : number_hash(column, row));
    }
  });
}

/// A hash for each row of the scored table and of an extra one, over the columns added so far.
struct RowHashes {
  Hashes scored;
  Hashes extra;

  void add(Column ours, Column theirs) {
    if (ours.is_text()) {
      theirs = conform(theirs, ours, {}, {});
    } else if (theirs.is_text()) {
      ours = conform(ours, theirs, {}, {});
    }
    mix_in(scored, ours);
    mix_in(extra, theirs);
  }
};

Hashes sorted(Hashes hashes) {
  std::ranges::sort(hashes);
  return hashes;
}

/// Those of the extra `rows` whose hash is a scored row's.
Rows matching(const RowHashes& hashes, Rows rows) {
  const Hashes known = sorted(hashes.scored);
  std::erase_if(rows, [&](uint32_t row) { return !std::ranges::binary_search(known, hashes.extra[row]); });
  return rows;
}

/// A new row equals some scored row by chance about as often as a scored row equals another. The extra `rows` hold
/// copies if they match twice as often as that, or miss half as often, and noise cannot account for it.
bool match_beyond_chance(const RowHashes& hashes, const Rows& rows) {
  if (rows.empty()) return false;
  const Hashes known = sorted(hashes.scored);
  size_t twins = 0;
  for (size_t i = 0; i < known.size(); ++i) {
    if ((i > 0 && known[i - 1] == known[i]) || (i + 1 < known.size() && known[i + 1] == known[i])) ++twins;
  }
  const auto scored = static_cast<double>(known.size());
  const auto extra = static_cast<double>(rows.size());
  const double chance = static_cast<double>(twins) / scored;
  const double excess = static_cast<double>(matching(hashes, rows).size()) / extra - chance;
  const double error = std::sqrt(chance * (1 - chance) * (1 / extra + 2 / scored));  // Twins come in pairs.
  return excess > std::max(std::min(chance, (1 - chance) / 2), kStandardErrors * error);
}

Copies copies_of(const RowHashes& hashes, const Rows& rows, size_t first) {
  Copies copies{.scored = hashes.scored};
  for (const uint32_t row : rows) copies.extra.emplace_back(static_cast<uint32_t>(first + row), hashes.extra[row]);
  return copies;
}

}  // namespace

std::vector<Copies> find_copies(const Context& context, const JobRows& rows, std::span<const double> labels,
                                const JobOptions& options) {
  const DataOptions& data = options.data;
  const Names uncompared{data.id, data.target, data.weight, options.folds.fold_column, rows.extra_flag};
  const Table& scored = rows.labelled[rows.first_extra - 1];
  const size_t first_scored = rows.first_extra > 1 ? rows.labelled.front().rows() : 0;
  const auto labels_of = [&](const Table& table, size_t first) {
    const auto own = labels.subspan(first, table.rows());
    return make_column("", std::vector<double>(own.begin(), own.end()));
  };

  std::vector<Copies> found;
  size_t first = first_scored + scored.rows();
  for (const Table& extra : std::span(rows.labelled).subspan(rows.first_extra)) {
    const auto add_shared = [&](RowHashes& hashes, const std::string& name) {
      if (scored.find(name) == nullptr || extra.find(name) == nullptr) return false;
      hashes.add(context.backend().download(scored.at(name)), context.backend().download(extra.at(name)));
      return true;
    };
    RowHashes values{Hashes(scored.rows()), Hashes(extra.rows())};
    for (const Column& column : rows.labelled.front().columns) {
      if (!std::ranges::contains(uncompared, column.name) && !is_placeholder_name(column.name)) {
        add_shared(values, column.name);
      }
    }
    RowHashes labelled = values;
    labelled.add(labels_of(scored, first_scored), labels_of(extra, first));

    Rows rest = all_rows(extra.rows());
    if (RowHashes identified = labelled; !data.id.empty() && add_shared(identified, data.id)) {
      const Rows same = matching(identified, rest);
      found.push_back(copies_of(identified, same, first));
      std::erase_if(rest, [&](uint32_t row) { return std::ranges::binary_search(same, row); });
    }
    // Some of these may match by chance. They go whatever their label, or what stayed would tell against a scored one.
    if (match_beyond_chance(labelled, rest)) found.push_back(copies_of(values, matching(values, rest), first));
    first += extra.rows();
  }
  return found;
}

void leave_out_copies(const Context& context, std::span<const Copies> copies, size_t first_scored,
                      std::span<Fold> folds) {
  Rows left_out;
  for (const Copies& some : copies) {
    for (Fold& fold : folds) {
      Hashes scored;
      for (const uint32_t row : fold.valid) scored.push_back(some.scored[row - first_scored]);
      std::ranges::sort(scored);
      Rows barred;
      for (const auto& [row, hash] : some.extra) {
        if (std::ranges::binary_search(scored, hash)) barred.push_back(row);
      }
      std::erase_if(fold.train, [&](uint32_t row) { return std::ranges::binary_search(barred, row); });
      left_out.append_range(barred);
    }
  }
  if (left_out.empty()) return;
  std::ranges::sort(left_out);
  const size_t count = left_out.size() - std::ranges::unique(left_out).size();
  context.note(
      fmt::format("{} of the extra rows repeat a scored row, and are left out where that row is scored", count));
}

}  // namespace foldboost
