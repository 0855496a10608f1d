#include <algorithm>
#include <array>

#include "base/parallel.hpp"
#include "base/sort.hpp"
#include "core/bins.hpp"
#include "cpu/binner.hpp"
#include "cpu/matrix.hpp"

namespace foldboost::cpu {
namespace {

// Neighbouring columns of a row-major input share cache lines, so both stages take a few rows of several columns at a
// time.
constexpr size_t kColumnsPerTask = 8;
constexpr size_t kRowsAtOnce = Binner::kMostRows;
constexpr size_t kRowsPerTask = 32768;

/// Appends the sort keys of the rows' values that are not missing, and returns the new end.
uint64_t* gather_keys(const ColumnView& view, std::span<const uint32_t> rows, uint64_t* keys) {
  std::array<uint64_t, kRowsAtOnce> all;
  load_keys(view, rows, all.data());
  for (size_t i = 0; i < rows.size(); ++i) {
    *keys = all[i];
    keys += all[i] != sort_key(kMissing) ? 1 : 0;
  }
  return keys;
}

std::vector<double> find_cuts(const Sample& sample, const BinSettings& settings, bool categorical) {
  std::vector<double> cuts;
  if (categorical) {
    for (uint32_t i = 0; i < sample.size; ++i) {
      if (starts_category(sample, settings, i)) cuts.push_back(from_sort_key(sample.keys[i]));
    }
  } else {
    cuts.resize(settings.max_bin);
    cuts.resize(numeric_cuts(sample, settings, cuts.data()));
  }
  return cuts;
}

/// Estimates which bin is the commonest from a thinned sample, in which the missing values come last.
void find_common_bin(const Sample& sample, size_t with_missing, const BinnedData::ColumnCuts& column,
                     StoredColumn& stored) {
  constexpr size_t kProbes = 128;
  std::vector<uint32_t> hits(stored.bins);
  for (size_t probe = 0; probe < kProbes; ++probe) {
    const size_t i = probe * with_missing / kProbes;
    const double value = i < sample.size ? from_sort_key(sample.keys[i]) : kMissing;
    ++hits[bin_of(column.cuts.data(), column.cuts.size(), column.categorical, value)];
  }
  stored.common_bin = std::ranges::max_element(hits) - hits.begin();
  stored.uncommon_share = 1 - static_cast<double>(hits[stored.common_bin]) / kProbes;
}

void cut_columns(const BinRequest& request, Matrix& matrix) {
  const RowSet& training = request.sets[0];
  Rows rows(sample_size(request.settings, training.rows.size()));
  for (uint32_t i = 0; i < rows.size(); ++i)
    rows[i] = training.rows[sample_position(i, rows.size(), training.rows.size())];

  const bool strided =
      std::ranges::any_of(training.columns, [](const Column& column) { return column.view.stride != 1; });
  parallel_ranges(training.columns.size(), strided ? kColumnsPerTask : 1, [&](size_t begin, size_t end) {
    const auto keys = std::make_unique_for_overwrite<uint64_t[]>((end - begin + 1) * rows.size());
    const auto first_key = [&](size_t column) { return &keys[(column - begin) * rows.size()]; };
    std::array<uint64_t*, kColumnsPerTask> ends{};
    for (size_t c = begin; c < end; ++c) ends[c - begin] = first_key(c);
    for (size_t i = 0; i < rows.size(); i += kRowsAtOnce) {
      const auto some = std::span(rows).subspan(i, std::min(kRowsAtOnce, rows.size() - i));
      for (size_t c = begin; c < end; ++c)
        ends[c - begin] = gather_keys(training.columns[c].view, some, ends[c - begin]);
    }
    for (size_t c = begin; c < end; ++c) {
      radix_sort(std::span(first_key(c), ends[c - begin]), first_key(end));
      const Sample sample{first_key(c), static_cast<uint32_t>(ends[c - begin] - first_key(c))};
      const Column& column = training.columns[c];
      matrix.columns[c] = {column.name, request.categorical[c], column.dictionary,
                           find_cuts(sample, request.settings, request.categorical[c]), sample.size < rows.size()};
      matrix.stored[c].bins = matrix.columns[c].cuts.size() + 1;
      find_common_bin(sample, rows.size(), matrix.columns[c], matrix.stored[c]);
    }
  });
}

void allocate_columns(Matrix& matrix) {
  const auto bytes_of = [&](size_t c) {
    return !matrix.columns[c].usable() ? 0 : matrix.padded_rows * (matrix.stored[c].bins <= kByteBins ? 1 : 2);
  };
  size_t total = 0;
  for (size_t c = 0; c < matrix.columns.size(); ++c) total += bytes_of(c);
  matrix.cells = Buffer<uint8_t>(total);
  uint8_t* next = matrix.cells.data();
  for (size_t c = 0; c < matrix.columns.size(); next += bytes_of(c++)) {
    if (matrix.stored[c].bins <= kByteBins) {
      matrix.stored[c].bytes = next;
    } else {
      matrix.stored[c].shorts = reinterpret_cast<uint16_t*>(next);
    }
  }
}

void bin_set(const RowSet& set, size_t first_row, std::span<const Binner> binners, Matrix& matrix) {
  const size_t column_tasks = ceil_div(set.columns.size(), kColumnsPerTask);
  parallel_for(ceil_div(set.rows.size(), kRowsPerTask) * column_tasks, [&](size_t task) {
    const size_t first_column = task % column_tasks * kColumnsPerTask;
    const size_t begin = task / column_tasks * kRowsPerTask;
    for (size_t i = begin; i < std::min(begin + kRowsPerTask, set.rows.size()); i += kRowsAtOnce) {
      const auto rows = std::span(set.rows).subspan(i, std::min(kRowsAtOnce, set.rows.size() - i));
      for (size_t c = first_column; c < std::min(first_column + kColumnsPerTask, set.columns.size()); ++c) {
        const StoredColumn& stored = matrix.stored[c];
        if (!matrix.columns[c].usable()) continue;
        if (stored.bins <= kByteBins) {
          binners[c].bin(set.columns[c].view, rows, stored.bytes + first_row + i);
        } else {
          binners[c].bin(set.columns[c].view, rows, stored.shorts + first_row + i);
        }
      }
    }
  });
}

}  // namespace

std::shared_ptr<const Matrix> bin_matrix(const BinRequest& request) {
  auto matrix = std::make_shared<Matrix>();
  for (const RowSet& set : request.sets) {
    matrix->set_rows.push_back(set.rows.size());
    matrix->set_begin.push_back(matrix->padded_rows);
    matrix->padded_rows += ceil_div(set.rows.size(), kWordRows) * kWordRows;
  }
  matrix->columns.resize(request.categorical.size());
  matrix->stored.resize(request.categorical.size());
  cut_columns(request, *matrix);
  allocate_columns(*matrix);
  std::vector<Binner> binners(matrix->columns.size());
  parallel_for(binners.size(), [&](size_t c) { binners[c] = Binner(matrix->columns[c], matrix->padded_rows); });
  for (size_t i = 0; i < request.sets.size(); ++i) bin_set(request.sets[i], matrix->set_begin[i], binners, *matrix);
  choose_homes(*matrix);
  store_by_row(*matrix);
  return matrix;
}

}  // namespace foldboost::cpu
