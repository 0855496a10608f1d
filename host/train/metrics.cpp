#include "train/metrics.hpp"

#include <array>

#include "base/parallel.hpp"
#include "base/simd.hpp"
#include "train/ranking.hpp"

namespace foldboost {
namespace {

constexpr size_t kChunksPerTask = 8;
using Chunk = std::array<double, kSumChunk>;

double sum_chunk(const Chunk& terms) {
  std::array<double, kSumLanes> lanes{};
  for (uint32_t i = 0; i < kSumChunk; i += kSumLanes) {
    for (uint32_t j = 0; j < kSumLanes; ++j) lanes[j] += terms[i + j];
  }
  for (uint32_t half = kSumLanes / 2; half > 0; half /= 2) {
    for (uint32_t j = 0; j < half; ++j) lanes[j] += lanes[j + half];
  }
  return lanes[0];
}

/// fill(first, count, terms) writes the unweighted terms of `count` rows from `first`; those it skips are 0.
template <class Fill>
double weighted_sum(const SetPlan& set, const Fill& fill) {
  const size_t rows = set.labels.size();
  std::vector<double> sums(ceil_div<size_t>(rows, kSumChunk));
  parallel_ranges(sums.size(), kChunksPerTask, [&](size_t begin, size_t end) {
    for (size_t chunk = begin; chunk < end; ++chunk) {
      const size_t first = chunk * kSumChunk;
      const size_t count = std::min<size_t>(kSumChunk, rows - first);
      Chunk terms{};
      fill(first, count, terms);
      for (size_t i = 0; !set.weights.empty() && i < count; ++i) terms[i] *= set.weights[first + i];
      sums[chunk] = sum_chunk(terms);
    }
  });
  while (sums.size() > 1) {
    const size_t chunks = ceil_div<size_t>(sums.size(), kSumChunk);
    sums.resize(chunks * kSumChunk);
    for (size_t chunk = 0; chunk < chunks; ++chunk) {
      Chunk terms;
      std::copy_n(&sums[chunk * kSumChunk], kSumChunk, terms.begin());
      sums[chunk] = sum_chunk(terms);
    }
    sums.resize(chunks);
  }
  return sums.empty() ? 0 : sums[0];
}

template <class Term>
double sum_terms(const SetPlan& set, const Term& term) {
  return weighted_sum(set, [&](size_t first, size_t count, Chunk& terms) {
    for (size_t i = 0; i < count; ++i) terms[i] = term(first + i);
  });
}

Ranking one_class(const SetPlan& set, const ScoreView& view, bool positive) {
  Ranking ranking(positive ? set.totals.positives : set.totals.negatives, set.fixed_weights);
  parallel_ranges(set.labels.size(), kChunksPerTask * kSumChunk, [&](size_t begin, size_t end) {
    size_t place = set.by_class.before(begin, positive);
    for (size_t first = begin; first < end; first += kSumChunk) {
      for (const size_t i : set.by_class.within(first, positive))
        ranking.set(place++, sort_key(view.at(first + i)), first + i);
    }
  });
  return ranking;
}

double auc_sum(const SetPlan& set, const ScoreView& view) {
  const bool rare_is_positive = set.totals.sorts_positives();
  Ranking ranking = one_class(set, view, rare_is_positive);
  const RankFinder rare(ranking.sort(), set.labels.size());
  return weighted_sum(set, [&](size_t first, size_t /*count*/, Chunk& terms) {
    const auto own = set.by_class.within(first, !rare_is_positive);
    std::array<double, RankFinder::kMostScores> scores;
    static_assert(kSumChunk <= scores.size());
    for (size_t i = 0; i < own.size(); ++i) scores[i] = view.at(first + own[i]);
    rare.to_midranks(std::span(scores).first(own.size()));
    for (size_t i = 0; i < own.size(); ++i) terms[own[i]] = scores[i];
  });
}

double precision_sum(const SetPlan& set, const ScoreView& view) {
  Ranking rankings[] = {one_class(set, view, true), one_class(set, view, false)};
  const Ranked positives = rankings[0].sort();
  const Ranked negatives = rankings[1].sort();
  return sum_terms(set, [&](size_t row) {
    return set.labels[row] > 0 ? precision_term(positives, negatives, sort_key(view.at(row))) : 0;
  });
}

/// class_term() for raw scores, a class at a time over many rows, which vectorises.
double softmax_loss_sum(int classes, const SetPlan& set, const ScoreView& view) {
  return weighted_sum(set, [&](size_t first, size_t count, Chunk& terms) {
    with_simd([=, &set, totals = terms.data()](auto) {
      Chunk own;
      Chunk other;
      for (size_t i = 0; i < count; ++i) own[i] = view.at(first + i, static_cast<size_t>(set.labels[first + i]));
      for (int k = 0; k < classes; ++k) {
        for (size_t i = 0; i < count; ++i) other[i] = view.at(first + i, k);
        for (size_t i = 0; i < count; ++i) totals[i] += odds_over_label(other[i], own[i]);
      }
      for (size_t i = 0; i < count; ++i) totals[i] = surprise(1 / totals[i]);
    });
  });
}

/// Turns predictions into terms. The metric is a constant here, so that the loop has no branch and vectorises.
template <Metric kMetric>
void score_rows(const LossSettings loss, const double* labels, size_t count, double* values) {
  with_simd([=](auto) {
    for (size_t i = 0; i < count; ++i) values[i] = row_term(kMetric, loss, values[i], labels[i]);
  });
}

constexpr auto kScorers = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array{&score_rows<static_cast<Metric>(kIndex)>...};
}(std::make_index_sequence<static_cast<size_t>(Metric::kTweedie) + 1>());

double metric_sum(Metric metric, const LossSettings& loss, const SetPlan& set, const ScoreView& view) {
  if (metric == Metric::kAuc) return auc_sum(set, view);
  if (metric == Metric::kAveragePrecision) return precision_sum(set, view);
  if (metric == Metric::kMultiLogLoss && view.raw) return softmax_loss_sum(loss.num_class, set, view);
  if (is_multiclass(metric)) {
    return sum_terms(set, [&](size_t row) {
      return class_term(metric, loss, view.raw, static_cast<int>(set.labels[row]),
                        [&](int output) { return view.at(row, output); });
    });
  }
  return weighted_sum(set, [&](size_t first, size_t count, Chunk& terms) {
    // Short loops, rather than one long one, let the rows' chains of arithmetic overlap.
    with_simd([=, out = terms.data()](auto) {
      for (size_t i = 0; i < count; ++i) out[i] = view.at(first + i);
      if (!view.raw) return;
      for (size_t i = 0; i < count; ++i) out[i] = link(loss, out[i]);
    });
    kScorers[static_cast<size_t>(metric)](loss, &set.labels[first], count, terms.data());
  });
}

}  // namespace

double compute_metric(Metric metric, const LossSettings& loss, const SetPlan& set, const ScoreView& view) {
  return finish_metric(metric, set.totals, metric_sum(metric, loss, set, view));
}

}  // namespace foldboost
