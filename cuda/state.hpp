// What the trainer keeps on the device for each fit and each tree. Every pointer here is a device pointer.
#pragma once

#include "core/growth.hpp"
#include "core/metric.hpp"
#include "core/sampling.hpp"
#include "cuda/matrix.cuh"

namespace foldboost::gpu {

/// A histogram has a *cell* for each bin. Each column is padded to whole *quads* of cells, which are whole sectors.
inline constexpr uint32_t kQuadCells = 4;

FB_HD uint32_t padded_cells(uint32_t bins) { return ceil_div(bins, kQuadCells) * kQuadCells; }

/// A radix selection finds this many bits of its key in a pass.
inline constexpr int kRadixBits = 8;
inline constexpr uint32_t kRadix = 1U << kRadixBits;

struct FitColumn {
  ColumnPlace place;
  uint32_t sorted_index = 0;  // Among the fit's `sorted` columns, and where its list begins among theirs.
  uint32_t first_listed = 0;
  int8_t monotone = 0;
  bool usable = false;
  bool categorical = false;
  bool sorted = false;  // Categorical, with too many bins to try one against the rest.
};

struct SoftmaxRow {
  double top;
  float total;
};

/// What a training row's gradients and its place in the bag depend on.
struct TrainingRows {
  LossSettings loss;
  uint32_t count = 0;
  const double* labels = nullptr;
  const float* weights = nullptr;    // Or null.
  const double* scores = nullptr;    // [output][row]
  const Gradient* custom = nullptr;  // [output][row], or null.
  SoftmaxRow* softmax = nullptr;     // Null unless the loss is multiclass.
  float* sizes = nullptr;            // Null without one-side sampling.
  Bag bag;                           // This round's.
  float least_top_size = 0;

  FB_HD bool is_top(uint32_t row) const { return bag.top_rows != 0 && sizes[row] >= least_top_size; }

  FB_HD bool in_bag(uint32_t row) const {
    return is_top(row) || bag.draws(row, bag.positive_limit != bag.negative_limit && labels[row] > 0);
  }
};

/// How far a radix selection has come: it seeks the rank-th lowest, from 1, of the keys that begin with `prefix`.
struct Selection {
  uint64_t prefix;
  uint32_t rank;
};

struct FitState {
  TrainingRows rows;
  TreeSettings tree;
  SamplingSettings sampling;
  StopSettings stop;
  Precision precision = Precision::kOneDigit;
  int32_t first_round = 0;
  bool any_monotone = false;

  ColumnMajor by_column;
  RowMajor by_row;
  const FitColumn* columns = nullptr;
  const uint32_t* column_groups = nullptr;
  uint32_t column_count = 0;
  uint32_t usable_count = 0;
  uint32_t sampled_count = 0;  // For each tree.
  uint32_t sorted_count = 0;
  uint32_t group_words = 0;

  // The bounds of each tree's memory.
  uint32_t most_splits = 0;
  uint32_t wave_width = 0;
  uint32_t slots = 0;        // Histograms in its pool.
  uint32_t slot_cells = 0;   // Enough for any sample of the columns.
  uint32_t list_length = 0;  // The most categories that a split sends left.
  uint32_t all_listed = 0;   // The sum of that over the sorted columns.

  Selection top_size{};
  uint32_t* size_counts = nullptr;  // [kRadix]

  Progress progress;
  double* metrics = nullptr;  // [scored set][metric]
  uint32_t metric_count = 0;
  uint32_t watched = 0;  // Which of them early stopping reads.
  bool maximised = false;
  size_t metrics_at = 0;  // In a round's record.
  size_t progress_at = 0;

  FB_HD uint32_t wide_count() const { return usable_count - by_row.member_count; }
  FB_HD int round() const { return first_round + progress.rounds; }
  FB_HD uint32_t most_branches() const { return 2 * most_splits + 1; }
};

/// A row in the bag, beside the top digits of its gradient and hessian, so that a histogram gathers only bins.
struct alignas(8) Entry {
  uint32_t row;
  uint32_t digits;
};

FB_HD uint32_t pack_digits(Quanta digit) {
  return static_cast<uint32_t>(digit.g) << 16 | static_cast<uint16_t>(digit.h);
}
FB_HD Quanta unpack_digits(uint32_t digits) {
  return {static_cast<int32_t>(digits) >> 16, static_cast<int16_t>(digits)};
}

/// A sampled member of a joint bundle.
struct alignas(8) Share {
  uint32_t first_cell;
  Numeral numeral;
};

/// A histogram block takes a *tile* of bundles, one in each *lane*.
struct Lane {
  uint32_t position = 0;     // In a row of the RowMajor.
  uint32_t values = 0;       // 0 where the lane has no sampled column.
  uint32_t cells = 0;        // Of all its sampled columns.
  uint32_t first_cell = 0;   // Of a column that is alone.
  uint32_t first_share = 0;  // Of a joint bundle.
  uint32_t shares = 0;
};

struct Tile {
  uint32_t lanes = 0;   // A bit for each that has values.
  uint32_t height = 0;  // The most that one has, in whole quads.
  uint32_t cells = 0;   // Of all its sampled columns.
};

/// Where one branch's histogram lies; histogram.cuh reads and writes it.
struct Histogram {
  int64_t* words = nullptr;
  uint32_t plane = 0;  // From a cell's gradient to its hessian, or 0 if they share a word.
};

/// The search of a branch that the last wave made.
struct Probe {
  uint64_t best = 0;  // See candidate_key(); 0 until there is a candidate.
  int32_t branch = 0;
  uint32_t first_rival = 0;  // The place after its parent's among the contenders.
  Search search{};
  Histogram own;
  Histogram parent;  // Where these have words, `own` is still to be made from them.
  Histogram sibling;
  uint64_t columns_key = 0;  // It searches the columns that draw at most column_limit.
  uint32_t column_limit = ~0U;
};

/// A branch with a split that is among the tree's best so far.
struct Contender {
  Priority priority;
  int32_t branch;
};

inline constexpr int32_t kNoSlot = -1;

struct BranchPlace {
  uint32_t first_entry = 0;
  int32_t slot = kNoSlot;
};

/// What a row needs of a branch to pass through it, in one load.
struct alignas(16) Route {
  static constexpr uint32_t kMissingLeft = 1U << 31;

  ColumnPlace place;
  int32_t left = -1;
  uint32_t rule = 0;  // Split::order, and kMissingLeft.

  /// `categories` are the branch's, rising.
  FB_HD bool sends_left(uint32_t bin, const uint16_t* categories) const {
    Split split;
    split.order = rule & ~kMissingLeft;
    split.missing_left = (rule & kMissingLeft) != 0;
    if (!split.is_categorical()) return split.sends_left(bin);
    const uint32_t through = count_below<true>(categories, split.categories(), static_cast<uint16_t>(bin));
    return through != 0 && categories[through - 1] == bin;
  }
};

/// One output of one fit. Each round grows its tree in the same memory.
struct TreeState {
  FitState* fit = nullptr;
  int32_t output = 0;

  // The columns, from sampling.cu.
  uint64_t columns_key = 0;
  uint32_t column_limit = 0;  // The tree has the usable columns that draw at most this.
  uint32_t cells = 0;
  uint32_t tile_count = 0;
  uint32_t wide_count = 0;
  uint32_t sorted_count = 0;
  bool gathers = false;             // Whether its tiles hold only sampled bundles, rather than 32 neighbours.
  uint32_t* first_cells = nullptr;  // [column]; they rise with the column.
  int32_t* quad_columns = nullptr;  // [quad]
  Lane* lanes = nullptr;            // [tile][lane]
  Tile* tiles = nullptr;
  Share* shares = nullptr;
  int32_t* wide_columns = nullptr;
  int32_t* sorted_columns = nullptr;

  // The rows, from gradients.cu. A branch's entries are a range of one half, and its children's that of the other.
  uint64_t rounding_key = 0;
  Spread g_spread;
  Spread h_spread;
  Sums bag_sums;
  uint64_t bag_cursor = 0;
  Entry* entries = nullptr;        // [depth % 2][row]
  uint32_t* low_digits = nullptr;  // [row], for two-digit trees. They stay in place, so partitioning costs no more.

  // The branches. The first two arrays are part of the round's record, which the host reads.
  TreeContext context;
  Branch* branches = nullptr;
  uint16_t* categories = nullptr;  // [branch][list_length]
  size_t branches_at = 0;
  size_t categories_at = 0;
  size_t scale_at = 0;
  BranchPlace* places = nullptr;
  Route* routes = nullptr;
  uint32_t* groups = nullptr;  // [branch][group_words]

  // The waves, from growth.cu.
  Probe* probes = nullptr;
  Candidate* runs = nullptr;        // [probe][sorted column]: its best run of categories.
  uint16_t* run_lists = nullptr;    // [probe][all_listed]
  Contender* contenders = nullptr;  // In the order in which best-first growth would split them.
  Contender* spare_contenders = nullptr;
  int32_t* free_pairs = nullptr;  // A stack of the left children of unused pairs of branches.
  int32_t* free_slots = nullptr;
  int64_t* pool = nullptr;  // [slot][2][slot_cells]
  uint32_t probe_count = 0;
  uint32_t contender_count = 0;
  uint32_t free_pair_count = 0;
  uint32_t free_slot_count = 0;

  FB_HD bool samples(int32_t column) const {
    return fit->columns[column].usable && draw(columns_key, column) <= column_limit;
  }

  FB_HD bool may_interact(int32_t branch, int32_t column) const {
    const size_t words = fit->group_words;
    return words == 0 || share_a_group(groups + branch * words, fit->column_groups + column * words, fit->group_words);
  }

  /// For a column that the tree samples.
  FB_HD bool searches(const Probe& probe, int32_t column) const {
    return draw(probe.columns_key, column) <= probe.column_limit && may_interact(probe.branch, column);
  }

  /// A branch's range of the half that holds the branches of that depth.
  FB_HD Entry* entries_of(int32_t branch, int32_t depth) const {
    return entries + size_t{fit->rows.count} * (depth % 2) + places[branch].first_entry;
  }

  FB_HD uint16_t* categories_of(int32_t branch) const { return categories + size_t{fit->list_length} * branch; }

  /// The leaf that a row of a set ends in.
  FB_HD int32_t leaf_of(const ColumnMajor& bins, uint32_t row) const {
    int32_t at = 0;
    for (Route route = routes[0]; route.left >= 0; route = routes[at]) {
      at = route.left + (route.sends_left(bins.get(route.place, row), categories_of(at)) ? 0 : 1);
    }
    return at;
  }
};

}  // namespace foldboost::gpu
