// The host's side of training: it replays a round's graph, and reads the trees back many rounds at a time.
#include "cuda/trainer.hpp"

#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "cuda/stages.hpp"

namespace foldboost::gpu {
namespace {

/// A named range in a profiler's timeline.
struct NamedRange {
  explicit NamedRange(const char* name) { nvtxRangePushA(name); }
  ~NamedRange() { nvtxRangePop(); }
  NamedRange(const NamedRange&) = delete;
  NamedRange& operator=(const NamedRange&) = delete;
};

template <class T>
const T* in_record(const uint8_t* record, size_t offset) {
  return reinterpret_cast<const T*>(record + offset);
}

/// Copies the branches that the root reaches. The device leaves them wherever there was room.
GrownTree read_tree(const uint8_t* record, const TreeState& state, size_t list_length) {
  const auto* branches = in_record<Branch>(record, state.branches_at);
  GrownTree tree{{branches[0]}, {}, *in_record<Scale>(record, state.scale_at)};
  std::vector<int32_t> sources{0};
  for (size_t i = 0; i < sources.size(); ++i) {
    Branch& branch = tree.branches[i];
    if (branch.left < 0) continue;
    const auto* categories = in_record<uint16_t>(record, state.categories_at) + sources[i] * list_length;
    branch.split.first_category = static_cast<uint32_t>(tree.category_bins.size());
    tree.category_bins.insert(tree.category_bins.end(), categories, categories + branch.split.categories());
    const int32_t left = std::exchange(branch.left, static_cast<int32_t>(sources.size()));
    for (const int32_t child : {left, left + 1}) {
      sources.push_back(child);
      tree.branches.emplace_back(branches[child]).parent = static_cast<int32_t>(i);
    }
  }
  return tree;
}

/// Records on their way to the host.
struct Delivery {
  Pinned<uint8_t> records;
  Event arrived;
  int rounds = 0;
};

class CudaTrainer final : public Trainer {
 public:
  CudaTrainer(Context& context, std::span<const FitPlan> plans)
      : context_(context.shared_from_this()),
        space_(context, plans, read_tuning()),
        metrics_(context, plans, space_.metric_places()),
        deliveries_{make_delivery(), make_delivery()},
        progress_(plans.size()),
        has_gradients_(plans.size()) {
    if (space_.features.quantiles) quantiles_.emplace(context, plans, space_);
    if (space_.tuning.profile != 0) {
      space_.batch.costs = profile_.emplace(context).costs();
    } else if (space_.tuning.graph != 0) {
      graph_.emplace(context, [this] { enqueue_round(); });
    }
  }

  ~CudaTrainer() override {
    // After an error a copy may still be on its way into the pinned memory.
    try {
      context_->wait();
      if (profile_) std::fputs(profile_->report().c_str(), stderr);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the call that met the error has thrown it.
    }
  }

  CudaTrainer(const CudaTrainer&) = delete;
  CudaTrainer& operator=(const CudaTrainer&) = delete;

  /// The host unpacks one delivery while the device works on the next.
  std::vector<FitNews> advance(int rounds) override {
    const NamedRange range("advance");
    require_gradients();
    std::vector<FitNews> news(progress_.size());
    int left = std::min(rounds, most_rounds_left());
    for (size_t turn = 0; left > 0 || deliveries_[(turn + 1) % 2].rounds > 0; ++turn) {
      const int now = std::min(left, static_cast<int>(space_.record_count));
      send(deliveries_[turn % 2], now);
      receive(deliveries_[(turn + 1) % 2], news);
      left = most_rounds_left() > 0 ? left - now : 0;
    }
    size_t trees = 0;
    for (size_t fit = 0; fit < news.size(); ++fit) {
      news[fit].progress = progress_[fit];
      trees += news[fit].trees.size();
    }
    if (profile_) profile_->collect(*context_, trees);
    return news;
  }

  void stop(size_t fit) override {
    progress_.at(fit).finished = true;
    copy_from_host(*context_, &space_.batch.fits[fit].progress, &progress_[fit], 1);
  }

  std::vector<double> scores(size_t fit, size_t set) override {
    const HostFit& host = space_.fits.at(fit);
    return by_row(host.scores.at(set), host.set_rows[set], host.outputs);
  }

  std::vector<double> best_scores(size_t fit) override {
    const HostFit& host = space_.fits.at(fit);
    const bool latest = progress_[fit].best_round == progress_[fit].rounds;  // Then they have not been saved yet.
    return by_row(latest ? host.scores[1] : host.best_scores, host.set_rows[1], host.outputs);
  }

  void set_gradients(size_t fit, std::span<const float> gradients, std::span<const float> hessians) override {
    const HostFit& host = space_.fits.at(fit);
    const size_t rows = host.set_rows[0];
    std::vector<Gradient> by_output(rows * host.outputs);
    for (size_t i = 0; i < by_output.size(); ++i) {
      by_output[i % host.outputs * rows + i / host.outputs] = {gradients[i], hessians[i]};
    }
    copy_from_host(*context_, host.custom, by_output.data(), by_output.size());
    has_gradients_[fit] = true;
  }

 private:
  Delivery make_delivery() const {
    return {Pinned<uint8_t>(space_.batch.record_bytes * space_.record_count), Event(*context_)};
  }

  void require_gradients() const {
    for (size_t fit = 0; fit < progress_.size(); ++fit) {
      if (space_.fits[fit].custom != nullptr && !has_gradients_[fit] && !progress_[fit].finished) {
        throw std::logic_error("a custom objective needs gradients before its first round");
      }
    }
  }

  int most_rounds_left() const {
    int most = 0;
    for (size_t fit = 0; fit < progress_.size(); ++fit) {
      if (progress_[fit].finished) continue;
      most = std::max(most, space_.fits[fit].state.stop.num_iterations - progress_[fit].rounds);
    }
    return most;
  }

  void run(Stage stage, const std::function<void()>& enqueue) {
    const NamedRange range(stage_name(stage));
    profile_ ? profile_->time(*context_, stage, enqueue) : enqueue();
  }

  void run(Stage stage, void (*enqueue)(Context&, const Workspace&), bool needed = true) {
    if (needed) run(stage, [&] { enqueue(*context_, space_); });
  }

  void enqueue_wave(std::optional<LoopHandle> loop) {
    const Features& features = space_.features;
    run(Stage::kHistogram, build_histograms);
    run(Stage::kWideHistogram, build_wide_histograms, features.wide_columns);
    run(Stage::kNodeColumns, draw_node_columns, features.node_columns);
    run(Stage::kSearch, search_splits);
    run(Stage::kSortedSearch, search_sorted_categories, features.most_sorted_bins > 0);
    run(Stage::kWave, plan_waves);
    run(Stage::kPartition, [&] { partition(*context_, space_, loop); });
  }

  void enqueue_round() {
    run(Stage::kStart, start_trees);
    run(Stage::kSoftmax, total_softmax, space_.features.softmax);
    run(Stage::kTopRows, find_top_rows, space_.features.top_rows);
    run(Stage::kSpread, measure_spread);
    run(Stage::kBag, fill_bags);
    if (context_->recording()) {
      Graph::loop(*context_, [this](LoopHandle loop) { enqueue_wave(loop); });
    } else {
      for (bool more = true; more; more = to_host(*context_, space_.batch.more_waves, 1)[0] != 0) enqueue_wave({});
    }
    if (quantiles_)
      run(Stage::kQuantiles, [this] { quantiles_->enqueue(*context_, space_.batch.cost_of(Stage::kQuantiles)); });
    run(Stage::kScores, add_leaves);
    run(Stage::kMetrics, [this] { metrics_.enqueue(*context_, space_.batch.cost_of(Stage::kMetrics)); });
    run(Stage::kProgress, observe_progress);
  }

  void send(Delivery& delivery, int rounds) {
    if (rounds == 0) return;
    const DeviceBatch& batch = space_.batch;
    fill_bytes(*context_, batch.records_written, 1);
    for (int round = 0; round < rounds; ++round) graph_ ? graph_->launch() : enqueue_round();
    copy(*context_, delivery.records.data(), batch.records, batch.record_bytes * rounds);
    delivery.arrived.record(*context_);
    delivery.rounds = rounds;
  }

  void receive(Delivery& delivery, std::vector<FitNews>& news) {
    if (delivery.rounds == 0) return;
    delivery.arrived.wait();
    for (int round = 0; round < delivery.rounds; ++round) {
      const uint8_t* record = delivery.records.data() + space_.batch.record_bytes * round;
      for (size_t fit = 0; fit < news.size(); ++fit) {
        if (!progress_[fit].finished) read_round(record, fit, news[fit]);
      }
    }
    delivery.rounds = 0;
  }

  void read_round(const uint8_t* record, size_t fit, FitNews& news) {
    const HostFit& host = space_.fits[fit];
    for (size_t output = 0; output < host.outputs; ++output) {
      news.trees.push_back(read_tree(record, space_.trees[host.first_tree + output], host.state.list_length));
    }
    const auto* metrics = in_record<double>(record, host.state.metrics_at);
    news.metrics.insert(news.metrics.end(), metrics, metrics + host.state.metric_count);
    progress_[fit] = *in_record<Progress>(record, host.state.progress_at);
  }

  std::vector<double> by_row(const double* by_output, size_t rows, size_t outputs) const {
    std::vector<double> scores = to_host(*context_, by_output, rows * outputs);
    if (outputs == 1) return scores;
    std::vector<double> turned(scores.size());
    for (size_t i = 0; i < turned.size(); ++i) turned[i] = scores[i % outputs * rows + i / outputs];
    return turned;
  }

  std::shared_ptr<Context> context_;
  Workspace space_;
  Metrics metrics_;
  std::optional<LeafQuantiles> quantiles_;
  std::optional<Profile> profile_;
  std::optional<Graph> graph_;
  std::array<Delivery, 2> deliveries_;
  std::vector<Progress> progress_;  // As of the last record read.
  std::vector<bool> has_gradients_;
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(Context& context, std::span<const FitPlan> plans) {
  return std::make_unique<CudaTrainer>(context, plans);
}

size_t fit_bytes(const FitShape& shape) {
  constexpr size_t kRowBytes = 96;  // Labels, weights, and the sorts of AUC or of leaf quantiles.
  constexpr size_t kRowBytesPerTree = 2 * sizeof(Entry) + sizeof(uint32_t) + 2 * sizeof(double);
  constexpr size_t kLeastSlots = 3;  // The pool grows only into memory that is left over.
  constexpr size_t kLeafBytes = 2048;
  const size_t bins = 2 * shape.columns + kTileColumns;
  const size_t tree = shape.rows * kRowBytesPerTree + kLeastSlots * shape.columns * kNarrowBins * sizeof(Sums) +
                      std::min<size_t>(shape.num_leaves, shape.rows) * kLeafBytes;
  return shape.rows * (bins + kRowBytes) + shape.num_class * tree + 1;
}

}  // namespace foldboost::gpu
