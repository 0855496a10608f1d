#include "cuda/bin.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "core/bins.hpp"
#include "cuda/columns.hpp"
#include "cuda/cuts.hpp"
#include "cuda/matrix.cuh"
#include "cuda/stretches.cuh"
#include "cuda/tuning.hpp"

namespace foldboost::gpu {
namespace {

struct DeviceSet {
  std::vector<Column> columns;
  Buffer<uint32_t> rows;
};

using DeviceSets = std::vector<DeviceSet>;

/// One column of one set.
struct FillJob {
  ColumnView view;
  const uint32_t* rows;
  uint32_t count;
  bool categorical;
  const double* cuts;
  ColumnMajor matrix;
  ColumnPlace place;
  uint32_t* uses_bin_0;  // To be set if a row is in that bin; or null.
};

/// A block stays on one column for a stretch, so the cuts that it searches are in its L1 cache.
__global__ void fill_bins(const FillJob* jobs, Stretches stretches) {
  stretches.visit(jobs, [](const FillJob& job, uint32_t i) {
    const uint32_t bin = bin_of(job.cuts, job.place.bins - 1, job.categorical, job.view[job.rows[i]]);
    job.matrix.set(job.place, i, bin);
    if (bin == 0 && job.uses_bin_0 != nullptr) atomicOr(job.uses_bin_0, 1U);
  });
}

/// In one call of upload(), so that a column which all folds share is sent once.
std::vector<DeviceSets> upload_sets(Context& context, std::span<const BinRequest> requests) {
  std::vector<Column> columns;
  for (const BinRequest& request : requests) {
    if (request.sets[0].rows.empty()) throw InputError("there are no rows to train on");
    for (const RowSet& set : request.sets) columns.insert(columns.end(), set.columns.begin(), set.columns.end());
  }
  columns = upload(context, columns);
  std::span<const Column> rest = columns;
  std::vector<DeviceSets> uploaded(requests.size());
  for (size_t r = 0; r < requests.size(); ++r) {
    for (const RowSet& set : requests[r].sets) {
      const auto own = rest.first(set.columns.size());
      uploaded[r].push_back({{own.begin(), own.end()}, to_device(context, set.rows)});
      rest = rest.subspan(own.size());
    }
  }
  return uploaded;
}

CutRequest cut_request(const BinRequest& request, const DeviceSet& training) {
  CutRequest result{
      {}, request.categorical, training.rows.data(), static_cast<uint32_t>(training.rows.size()), request.settings};
  for (const Column& column : training.columns) result.columns.push_back(column.view);
  return result;
}

std::shared_ptr<DeviceBins> make_bins(Context& context, const BinRequest& request, const Cuts& cuts,
                                      std::span<const CutPlace> places) {
  auto bins = std::make_shared<DeviceBins>();
  for (size_t c = 0; c < places.size(); ++c) {
    const Column& column = request.sets[0].columns[c];
    const auto own = std::span(cuts.on_host).subspan(places[c].first, places[c].count);
    bins->columns.push_back(
        {column.name, request.categorical[c], column.dictionary, {own.begin(), own.end()}, places[c].has_missing});
  }
  for (const RowSet& set : request.sets) bins->set_rows.push_back(static_cast<uint32_t>(set.rows.size()));
  bins->allocate(context);
  return bins;
}

/// Bundles need to know which narrow columns have no training row in bin 0. The sample settles it for those that have
/// many, so few rows take an atomic.
void add_fill_jobs(const DeviceBins& bins, const DeviceSets& sets, const Cuts& cuts, std::span<const CutPlace> places,
                   uint32_t* uses_bin_0, std::vector<FillJob>& jobs) {
  for (size_t s = 0; s < sets.size(); ++s) {
    for (size_t c = 0; c < places.size(); ++c) {
      const bool in_doubt = s == 0 && !places[c].has_missing && !bins.places()[c].is_wide();
      jobs.push_back({sets[s].columns[c].view, sets[s].rows.data(), bins.set_rows[s], bins.columns[c].categorical,
                      cuts.on_device.data() + places[c].first, bins.by_column(s), bins.places()[c],
                      in_doubt ? uses_bin_0 + c : nullptr});
    }
  }
}

}  // namespace

std::vector<std::shared_ptr<const BinnedData>> bin(Context& context, std::span<const BinRequest> requests) {
  const Tuning tuning = read_tuning();
  const std::vector<DeviceSets> sets = upload_sets(context, requests);
  std::vector<CutRequest> cut_requests;
  cut_requests.reserve(requests.size());
  for (size_t r = 0; r < requests.size(); ++r) cut_requests.push_back(cut_request(requests[r], sets[r][0]));
  const Cuts cuts = find_cuts(context, cut_requests);

  std::vector<uint32_t> uses_bin_0(cuts.places.size());
  std::ranges::transform(cuts.places, uses_bin_0.begin(), &CutPlace::has_missing);
  const Buffer<uint32_t> on_device = to_device(context, uses_bin_0);
  std::vector<std::shared_ptr<DeviceBins>> binned;
  std::vector<FillJob> jobs;
  for (size_t r = 0, first = 0; r < requests.size(); first += requests[r++].categorical.size()) {
    const auto places = std::span(cuts.places).subspan(first, requests[r].categorical.size());
    binned.push_back(make_bins(context, requests[r], cuts, places));
    add_fill_jobs(*binned.back(), sets[r], cuts, places, on_device.data() + first, jobs);
  }
  const Stretches stretches = stretches_of(jobs);
  launch(context, fill_bins, stretches.grid(context), to_device(context, jobs).data(), stretches);
  uses_bin_0 = to_host(context, on_device);

  for (size_t r = 0, first = 0; r < requests.size(); first += requests[r++].categorical.size()) {
    binned[r]->pack_rows(context, std::span(uses_bin_0).subspan(first), tuning.bundle_values);
  }
  context.wait();  // Another back end, with its own stream, may be the one to train on them.
  return {binned.begin(), binned.end()};
}

}  // namespace foldboost::gpu
