#include <algorithm>
#include <functional>
#include <numeric>

#include "base/error.hpp"
#include "cuda/workspace.hpp"

namespace foldboost::gpu {
namespace {

/// Expanding a branch takes its own histogram and one for each child.
constexpr uint32_t kSlotsPerExpansion = 3;

/// Below this, no 32-bit index of a kernel can overflow, even with a grid's stride added.
uint32_t checked(size_t count, const char* what) {
  constexpr size_t kMost = (size_t{1} << 31) - 1;
  if (count > kMost) throw InputError("the GPU can train on at most {} {} at once, not {}", kMost, what, count);
  return static_cast<uint32_t>(count);
}

const DeviceBins& bins_of(const FitPlan& plan) { return dynamic_cast<const DeviceBins&>(*plan.data); }

/// Returns the offset of a new part of each round's record.
template <class T>
size_t add_to_record(DeviceBatch& batch, size_t count) {
  constexpr size_t kAlignment = 8;
  static_assert(alignof(T) <= kAlignment);
  return std::exchange(batch.record_bytes, batch.record_bytes + ceil_div(count * sizeof(T), kAlignment) * kAlignment);
}

/// The most cells that a sample of the columns can have.
size_t most_cells(const std::vector<FitColumn>& columns, uint32_t sampled) {
  std::vector<size_t> cells;
  cells.reserve(columns.size());
  for (const FitColumn& column : columns) cells.push_back(column.usable ? padded_cells(column.place.bins) : 0);
  std::ranges::sort(cells, std::greater());
  return std::accumulate(cells.begin(), cells.begin() + sampled, size_t{0});
}

void add_columns(Workspace& space, const FitPlan& plan, FitState& fit) {
  const DeviceBins& bins = bins_of(plan);
  Features& features = space.features;
  std::vector<FitColumn> columns;
  for (const ColumnPlace& place : bins.places()) columns.push_back({.place = place});
  for (const int32_t index : plan.usable_columns) {
    FitColumn& column = columns[index];
    column.usable = true;
    column.monotone = plan.monotone[index];
    column.categorical = bins.columns[index].categorical;
    column.sorted = column.categorical && std::cmp_greater(column.place.bins, fit.tree.max_cat_to_onehot);
    features.wide_columns = features.wide_columns || column.place.is_wide();
    if (column.categorical) fit.list_length = std::max(fit.list_length, 1U);
    if (!column.sorted) continue;
    const uint32_t listed = most_categories(column.place.bins - 1, fit.tree.max_cat_threshold);
    column.sorted_index = fit.sorted_count++;
    column.first_listed = fit.all_listed;
    fit.all_listed = checked(size_t{fit.all_listed} + listed, "categories");
    fit.list_length = std::max(fit.list_length, listed);
    features.most_sorted_bins = std::max(features.most_sorted_bins, column.place.bins);
  }
  fit.by_column = bins.by_column(0);
  fit.by_row = bins.by_row();
  features.tile_height = std::max(features.tile_height, padded_cells(fit.by_row.most_values));
  fit.columns = space.memory.upload(columns);
  fit.column_groups = space.memory.upload(plan.column_groups);
  fit.column_count = checked(columns.size(), "columns");
  fit.usable_count = static_cast<uint32_t>(plan.usable_columns.size());
  fit.sampled_count = sampled_count(fit.sampling.feature_fraction, fit.usable_count);
  fit.group_words = plan.group_words;
  fit.slot_cells = checked(most_cells(columns, fit.sampled_count), "bins");
  features.node_columns = features.node_columns || fit.group_words > 0 || fit.sampling.feature_fraction_bynode < 1;
}

/// At most half the leaves can be waiting to be expanded, since each contender's parent is an expanded one.
void bound_growth(FitState& fit, uint32_t widest_wave, size_t pool_bytes) {
  constexpr int kDeepEnough = 31;
  uint32_t leaves = std::min(static_cast<uint32_t>(fit.tree.num_leaves), std::max(fit.rows.count, 2U));
  if (fit.tree.max_depth > 0) leaves = std::min(leaves, 1U << std::min(fit.tree.max_depth, kDeepEnough));
  const uint32_t waiting = leaves / 2;
  const uint32_t width = std::min(waiting, widest_wave);
  const size_t affordable = pool_bytes / std::max<size_t>(fit.slot_cells * sizeof(Sums), 1);
  fit.most_splits = leaves - 1;
  fit.slots = static_cast<uint32_t>(std::clamp<size_t>(affordable, kSlotsPerExpansion, waiting + 2 * width));
  fit.wave_width = std::min(width, fit.slots / kSlotsPerExpansion);
}

/// [output][row], from the set's own scores or else the base scores.
double* first_scores(Context& context, Arena& memory, const FitPlan& plan, size_t set) {
  const size_t rows = plan.data->set_rows[set];
  const size_t outputs = plan.base_scores.size();
  const bool own = !plan.sets[set].init_scores.empty();
  const Buffer<double> given = to_device(context, own ? plan.sets[set].init_scores : plan.base_scores);
  const double* from = given.data();
  auto* scores = memory.take<double>(rows * outputs);
  for_each(context, rows * outputs,
           [=] __device__(size_t i) { scores[i] = from[(own ? i % rows * outputs : 0) + i / rows]; });
  return scores;
}

void add_rows(Context& context, Workspace& space, const FitPlan& plan, HostFit& host) {
  Arena& memory = space.memory;
  FitState& fit = host.state;
  TrainingRows& rows = fit.rows;
  for (size_t set = 0; set < plan.sets.size(); ++set) {
    host.set_rows.push_back(checked(plan.data->set_rows[set], "rows"));
    host.scores.push_back(first_scores(context, memory, plan, set));
  }
  if (fit.stop.early_stopping_round > 0) host.best_scores = memory.take<double>(host.outputs * host.set_rows[1]);
  const Objective objective = plan.params.loss.objective;
  rows.loss = plan.params.loss;
  rows.count = host.set_rows[0];
  rows.labels = memory.upload(plan.sets[0].labels);
  rows.weights = memory.upload(plan.row_weights);
  rows.scores = host.scores[0];
  if (objective == Objective::kCustom) rows.custom = host.custom = memory.take<Gradient>(host.outputs * rows.count);
  if (objective == Objective::kMulticlass) rows.softmax = memory.take<SoftmaxRow>(rows.count);
  if (fit.sampling.goss) {
    rows.sizes = memory.take<float>(rows.count);
    fit.size_counts = memory.take_zeroed<uint32_t>(kRadix);
  }
  space.features.softmax = space.features.softmax || objective == Objective::kMulticlass;
  space.features.top_rows = space.features.top_rows || fit.sampling.goss;
  space.features.quantiles = space.features.quantiles || uses_leaf_quantiles(objective);
}

void add_metrics(Workspace& space, const FitPlan& plan, FitState& fit) {
  const auto per_set = static_cast<uint32_t>(plan.params.metrics.size());
  for (const SetPlan& set : plan.sets) fit.metric_count += set.scored ? per_set : 0;
  fit.metrics = space.memory.take<double>(fit.metric_count);
  fit.watched = plan.sets.size() > 1 && plan.sets[1].scored ? (plan.sets[0].scored ? per_set : 0) : fit.metric_count;
  fit.maximised = fit.stop.early_stopping_round > 0 && is_maximised(plan.params.metrics[0]);
  fit.metrics_at = add_to_record<double>(space.batch, fit.metric_count);
  fit.progress_at = add_to_record<Progress>(space.batch, 1);
}

void add_trees(Workspace& space, const HostFit& host, FitState* on_device) {
  const FitState& fit = host.state;
  for (size_t output = 0; output < host.outputs; ++output) {
    TreeState& tree = space.trees.emplace_back();
    tree.fit = on_device;
    tree.output = static_cast<int32_t>(output);
    tree.branches_at = add_to_record<Branch>(space.batch, fit.most_branches());
    tree.categories_at = add_to_record<uint16_t>(space.batch, size_t{fit.most_branches()} * fit.list_length);
    tree.scale_at = add_to_record<Scale>(space.batch, 1);
  }
  // One array serves all the fit's trees.
  const auto share = [&]<class T>(T* TreeState::* member, size_t each) {
    T* all = space.memory.take<T>(each * host.outputs);
    for (size_t output = 0; output < host.outputs; ++output) {
      space.trees[host.first_tree + output].*member = all + each * output;
    }
  };
  const size_t probes = size_t{2} * fit.wave_width;
  share(&TreeState::first_cells, fit.column_count);
  share(&TreeState::quad_columns, fit.slot_cells / kQuadCells);
  share(&TreeState::lanes, fit.by_row.stride);
  share(&TreeState::tiles, fit.by_row.stride / kTileColumns);
  share(&TreeState::shares, fit.by_row.member_count);
  share(&TreeState::wide_columns, fit.wide_count());
  share(&TreeState::sorted_columns, fit.sorted_count);
  share(&TreeState::entries, size_t{2} * fit.rows.count);
  share(&TreeState::low_digits, fit.precision == Precision::kOneDigit ? 0 : fit.rows.count);
  share(&TreeState::places, fit.most_branches());
  share(&TreeState::routes, fit.most_branches());
  share(&TreeState::groups, size_t{fit.most_branches()} * fit.group_words);
  share(&TreeState::probes, probes);
  share(&TreeState::runs, probes * fit.sorted_count);
  share(&TreeState::run_lists, probes * fit.all_listed);
  share(&TreeState::contenders, fit.most_splits);
  share(&TreeState::spare_contenders, fit.most_splits);
  share(&TreeState::free_pairs, fit.most_splits);
  share(&TreeState::free_slots, fit.slots);
  share(&TreeState::pool, size_t{2} * fit.slot_cells * fit.slots);
}

void add_fit(Context& context, Workspace& space, const FitPlan& plan, size_t pool_bytes_per_tree) {
  FitState* on_device = space.batch.fits + space.fits.size();
  HostFit& host = space.fits.emplace_back();
  host.first_tree = space.trees.size();
  host.outputs = plan.base_scores.size();
  FitState& fit = host.state;
  fit.tree = plan.params.tree;
  fit.sampling = plan.params.sampling;
  fit.stop = plan.params.stop;
  fit.precision = plan.precision;
  fit.first_round = plan.first_round;
  fit.any_monotone = plan.any_monotone;
  add_rows(context, space, plan, host);
  add_columns(space, plan, fit);
  add_metrics(space, plan, fit);
  bound_growth(fit, space.tuning.wave_width, pool_bytes_per_tree);
  add_trees(space, host, on_device);
}

void list_rows(Workspace& space, std::span<const FitPlan> plans) {
  std::vector<size_t> fit_items;
  std::vector<size_t> tree_items;
  std::vector<size_t> score_items;
  std::vector<ScoreJob> jobs;
  for (size_t i = 0; i < plans.size(); ++i) {
    const HostFit& fit = space.fits[i];
    fit_items.push_back(ceil_div(fit.set_rows[0], kScoredRowsPerBlock));
    tree_items.insert(tree_items.end(), fit.outputs, ceil_div(fit.set_rows[0], kRowsPerBlock));
    for (size_t set = 0; set < fit.set_rows.size(); ++set) {
      const uint32_t rows = fit.set_rows[set];
      for (size_t output = 0; output < fit.outputs; ++output) {
        double* best = set == 1 && fit.best_scores != nullptr ? fit.best_scores + output * rows : nullptr;
        jobs.push_back({space.batch.trees + fit.first_tree + output, bins_of(plans[i]).by_column(set), rows,
                        fit.scores[set] + output * rows, best});
        score_items.push_back(ceil_div(rows, kScoredRowsPerBlock));
      }
    }
  }
  space.batch.fit_rows = space.memory.work_list(fit_items);
  space.batch.tree_rows = space.memory.work_list(tree_items);
  space.batch.scored_rows = space.memory.work_list(score_items);
  space.batch.score_jobs = space.memory.upload(jobs);
}

template <class Job>
void make_queue(Arena& memory, Queue<Job>& queue, size_t jobs) {
  queue = {memory.take_zeroed<uint64_t>(1), memory.take<uint32_t>(jobs), memory.take<Job>(jobs)};
}

void make_queues(Workspace& space) {
  size_t probes = 0;
  size_t items = 0;  // No queue can have more.
  for (const HostFit& host : space.fits) {
    const FitState& fit = host.state;
    const size_t own = size_t{2} * fit.wave_width;
    const size_t units = fit.rows.count / std::min(space.tuning.unit_rows, kRowsPerBlock) + own;
    const size_t passes = fit.by_row.stride / kTileColumns + fit.wide_count() + 1;
    probes += host.outputs * own;
    items += host.outputs * (units * passes + own * (fit.slot_cells / kBlockSize + fit.sorted_count));
  }
  checked(items, "pieces of work");
  DeviceBatch& batch = space.batch;
  make_queue(space.memory, batch.builds, probes);
  make_queue(space.memory, batch.wide_builds, space.features.wide_columns ? probes : 0);
  make_queue(space.memory, batch.searches, probes);
  make_queue(space.memory, batch.sorted_searches, space.features.most_sorted_bins > 0 ? probes : 0);
  make_queue(space.memory, batch.expansions, probes / 2);
  batch.more_waves = space.memory.take<uint32_t>(1);
}

SortingScratch make_sorting_scratch(const Context& context, Workspace& space) {
  SortingScratch scratch{nullptr, kCategoriesSortedOutright};
  for (const HostFit& fit : space.fits) scratch.room = std::max(scratch.room, 2 * fit.state.list_length + 1);
  const Limits& limits = context.limits();
  const size_t resident = size_t{limits.multiprocessors} * limits.threads_per_multiprocessor / kFewCategoriesThreads;
  const size_t each = size_t{2} * scratch.room;
  scratch.blocks = static_cast<uint32_t>(std::min(resident, kCategoryScratchBytes / (each * sizeof(uint64_t))));
  scratch.keys = space.memory.take<uint64_t>(each * scratch.blocks);
  return scratch;
}

}  // namespace

WorkList Arena::work_list(const std::vector<size_t>& items) {
  std::vector<uint32_t> firsts;
  firsts.reserve(items.size());
  size_t total = 0;
  for (const size_t count : items) firsts.push_back(static_cast<uint32_t>(std::exchange(total, total + count)));
  return {upload(firsts), checked(items.size(), "jobs"), checked(total, "pieces of work")};
}

Workspace::Workspace(Context& context, std::span<const FitPlan> plans, const Tuning& choices)
    : tuning(choices), memory(context) {
  size_t tree_count = 0;
  for (const FitPlan& plan : plans) tree_count += plan.base_scores.size();
  batch.fit_count = checked(plans.size(), "fits");
  batch.tree_count = checked(tree_count, "trees");
  batch.fits = memory.take<FitState>(plans.size());
  batch.unit_rows = tuning.unit_rows;
  batch.gather_percent = tuning.gather_percent;

  const size_t pool_bytes = std::min(size_t{tuning.pool_kib} << 10, context.free_bytes() / kPoolShare);
  std::vector<FitState> states;
  for (const FitPlan& plan : plans) {
    add_fit(context, *this, plan, pool_bytes / tree_count);
    states.push_back(fits.back().state);
  }
  copy_from_host(context, batch.fits, states.data(), states.size());
  batch.trees = memory.upload(trees);
  list_rows(*this, plans);
  make_queues(*this);
  if (features.most_sorted_bins > 0) sorting = make_sorting_scratch(context, *this);

  const size_t affordable = kBytesPerRead / std::max<size_t>(batch.record_bytes, 1);
  record_count = static_cast<uint32_t>(std::clamp<size_t>(affordable, 1, tuning.rounds_per_read));
  batch.records = memory.take_zeroed<uint8_t>(batch.record_bytes * record_count);
  batch.records_written = memory.take<uint32_t>(1);
}

std::vector<MetricPlaces> Workspace::metric_places() const {
  std::vector<MetricPlaces> places;
  places.reserve(fits.size());
  for (size_t i = 0; i < fits.size(); ++i) {
    places.push_back({&batch.fits[i].progress, {fits[i].scores.begin(), fits[i].scores.end()}, fits[i].state.metrics});
  }
  return places;
}

}  // namespace foldboost::gpu
