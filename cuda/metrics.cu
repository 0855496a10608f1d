// One launch computes every metric of every fit, after the Rankings that some need. A block sums one chunk of one
// *task*, a metric on a set, and the last block of a task to finish sums the chunks. core/metric.hpp fixes the order.
#include "cuda/metrics.hpp"

#include <algorithm>

#include "cuda/cost.cuh"
#include "cuda/rankings.hpp"

namespace foldboost::gpu {
namespace {

constexpr unsigned kThreads = 512;
static_assert(kSumLanes == kWarpSize);

struct Task {
  Metric metric;
  LossSettings loss;
  SetTotals totals;
  uint32_t rows;
  const Progress* progress;
  const double* scores;
  const double* labels;
  const double* weights;  // Or null.
  double* value;
  uint32_t first_chunk = 0;
  Ranked positives{};  // Where the metric needs them.
  Ranked negatives{};
};

__device__ double unweighted_term(const Task& task, uint32_t row) {
  const double label = task.labels[row];
  if (is_multiclass(task.metric)) {
    return class_term(task.metric, task.loss, true, static_cast<int>(label),
                      [&](int output) { return task.scores[static_cast<size_t>(output) * task.rows + row]; });
  }
  if (!is_ranking(task.metric)) return row_term(task.metric, task.loss, link(task.loss, task.scores[row]), label);
  const uint64_t key = sort_key(task.scores[row]);
  if (task.metric == Metric::kAveragePrecision)
    return label > 0 ? precision_term(task.positives, task.negatives, key) : 0;
  if ((label > 0) == task.totals.sorts_positives()) return 0;
  const Ranked rare = label > 0 ? task.negatives : task.positives;
  return rare.midrank(key, count_below(rare.keys, rare.count, key));
}

/// A warp's sum of at most a chunk of terms, in lane 0.
template <class TermOf>
__device__ double sum_chunk(uint32_t count, const TermOf& term_of) {
  double sum = 0;
  for (uint32_t i = threadIdx.x; i < count; i += kSumLanes) sum += term_of(i);
  for (uint32_t half = kSumLanes / 2; half > 0; half /= 2) sum += __shfl_down_sync(kAllLanes, sum, half);
  return sum;
}

/// A warp's sum of what other blocks wrote, in sums[0]. It reads past the L1 cache, which may be stale.
__device__ void sum_in_place(double* sums, uint32_t count) {
  for (; count > 1; count = ceil_div(count, kSumChunk)) {
    for (uint32_t first = 0; first < count; first += kSumChunk) {
      const double sum =
          sum_chunk(lesser(kSumChunk, count - first), [&](uint32_t i) { return __ldcg(sums + first + i); });
      __syncwarp();
      if (threadIdx.x == 0) sums[first / kSumChunk] = sum;
      __syncwarp();
    }
  }
}

__global__ void __launch_bounds__(kThreads, 2) sum_terms(const Task* __restrict__ tasks, const uint32_t* chunk_tasks,
                                                         double* chunk_sums, uint32_t* finished_chunks, Cost* cost) {
  FB_SHARED(terms, double[kSumChunk]);
  const uint32_t task_index = chunk_tasks[blockIdx.x];
  const Task& task = tasks[task_index];
  if (task.progress->finished) return;
  const uint32_t first_row = (blockIdx.x - task.first_chunk) * kSumChunk;
  const uint32_t count = lesser(kSumChunk, task.rows - first_row);
  for (uint32_t i = threadIdx.x; i < count; i += kThreads) {
    const double term = unweighted_term(task, first_row + i);
    terms[i] = task.weights != nullptr ? term * task.weights[first_row + i] : term;
  }
  __syncthreads();
  if (threadIdx.x >= kWarpSize) return;
  note_cost(cost, count * sizeof(double) * (task.loss.num_class + (task.weights != nullptr ? 2 : 1)));

  const double sum = sum_chunk(count, [&](uint32_t i) { return terms[i]; });
  const uint32_t chunks = ceil_div(task.rows, kSumChunk);
  bool last = false;
  if (threadIdx.x == 0) {
    chunk_sums[blockIdx.x] = sum;
    __threadfence();
    last = atomicAdd(&finished_chunks[task_index], 1U) == chunks - 1;
    __threadfence();
  }
  __syncwarp();
  if (__any_sync(kAllLanes, last) == 0) return;
  sum_in_place(chunk_sums + task.first_chunk, chunks);
  if (last) {
    *task.value = finish_metric(task.metric, task.totals, chunk_sums[task.first_chunk]);
    finished_chunks[task_index] = 0;
  }
}

bool ranks_class(std::span<const Metric> metrics, const SetTotals& totals, bool positive) {
  return std::any_of(metrics.begin(), metrics.end(), [&](Metric metric) {
    return metric == Metric::kAveragePrecision || (metric == Metric::kAuc && totals.sorts_positives() == positive);
  });
}

struct ScoredSet {
  const Params* params;
  const SetPlan* plan;
  const Progress* progress;
  const double* scores;
  double* values;
};

std::vector<ScoredSet> scored_sets(std::span<const FitPlan> plans, std::span<const MetricPlaces> places) {
  std::vector<ScoredSet> sets;
  for (size_t fit = 0; fit < plans.size(); ++fit) {
    const FitPlan& plan = plans[fit];
    double* values = places[fit].values;
    for (size_t set = 0; set < plan.sets.size(); ++set) {
      if (!plan.sets[set].scored) continue;
      sets.push_back({&plan.params, &plan.sets[set], places[fit].progress, places[fit].scores[set], values});
      values += plan.params.metrics.size();
    }
  }
  return sets;
}

/// Two for each set, the positives and then the negatives; with no rows if no metric needs them.
std::vector<RankingRequest> ranking_requests(std::span<const ScoredSet> sets) {
  std::vector<RankingRequest> requests(2 * sets.size());
  parallel_for(requests.size(), [&](size_t i) {
    const ScoredSet& set = sets[i / 2];
    const bool positive = i % 2 == 0;
    requests[i] = {set.progress, set.scores};
    if (!ranks_class(set.params->metrics, set.plan->totals, positive)) return;
    requests[i].weights = set.plan->fixed_weights;
    const std::vector<double>& labels = set.plan->labels;
    requests[i].rows = std::move(partition_indices(labels.size(), [&](size_t row) { return labels[row] > 0; })[i % 2]);
  });
  return requests;
}

}  // namespace

struct Metrics::State {
  Rankings rankings;
  std::vector<Buffer<double>> targets;
  Buffer<Task> tasks;
  Buffer<uint32_t> chunk_tasks;
  Buffer<double> chunk_sums;
  Buffer<uint32_t> finished_chunks;  // For each task; 0 between launches.
};

Metrics::Metrics(Context& context, std::span<const FitPlan> plans, std::span<const MetricPlaces> places)
    : state_(std::make_unique<State>()) {
  const std::vector<ScoredSet> sets = scored_sets(plans, places);
  state_->rankings = Rankings(context, ranking_requests(sets));
  std::vector<Task> tasks;
  std::vector<uint32_t> chunk_tasks;
  for (size_t i = 0; i < sets.size(); ++i) {
    const ScoredSet& set = sets[i];
    const auto rows = static_cast<uint32_t>(set.plan->labels.size());
    const double* labels = state_->targets.emplace_back(to_device(context, set.plan->labels)).data();
    const double* weights = state_->targets.emplace_back(to_device(context, set.plan->weights)).data();
    for (size_t m = 0; m < set.params->metrics.size(); ++m) {
      tasks.push_back({set.params->metrics[m], set.params->loss, set.plan->totals, rows, set.progress, set.scores,
                       labels, weights, set.values + m, static_cast<uint32_t>(chunk_tasks.size()),
                       state_->rankings.ranked(2 * i), state_->rankings.ranked(2 * i + 1)});
      chunk_tasks.insert(chunk_tasks.end(), ceil_div(rows, kSumChunk), static_cast<uint32_t>(tasks.size() - 1));
    }
  }
  state_->tasks = to_device(context, tasks);
  state_->chunk_tasks = to_device(context, chunk_tasks);
  state_->chunk_sums = Buffer<double>(context, chunk_tasks.size());
  state_->finished_chunks = zeroed<uint32_t>(context, tasks.size());
}

Metrics::~Metrics() = default;

void Metrics::enqueue(Context& context, Cost* cost) const {
  state_->rankings.enqueue(context, cost);
  launch(context, sum_terms, {static_cast<unsigned>(state_->chunk_tasks.size()), kThreads}, state_->tasks.data(),
         state_->chunk_tasks.data(), state_->chunk_sums.data(), state_->finished_chunks.data(), cost);
}

}  // namespace foldboost::gpu
