#include "tests/reference/naive.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "core/bins.hpp"
#include "core/sampling.hpp"
#include "train/metrics.hpp"

namespace foldboost::reference {
namespace {

BinnedData::ColumnCuts naive_cuts(const BinRequest& request, size_t index) {
  const Column& column = request.sets[0].columns[index];
  const Rows& rows = request.sets[0].rows;
  BinnedData::ColumnCuts result{column.name, request.categorical[index], column.dictionary};
  std::vector<uint64_t> keys;
  const uint32_t size = sample_size(request.settings, rows.size());
  for (uint32_t i = 0; i < size; ++i) {
    const double value = column.view[rows[sample_position(i, size, rows.size())]];
    result.has_missing = result.has_missing || is_missing(value);
    if (!is_missing(value)) keys.push_back(sort_key(value));
  }
  std::ranges::sort(keys);
  const Sample sample{keys.data(), static_cast<uint32_t>(keys.size())};
  for (uint32_t i = 0; result.categorical && i < sample.size; ++i) {
    if (starts_category(sample, request.settings, i)) result.cuts.push_back(from_sort_key(keys[i]));
  }
  if (!result.categorical) {
    result.cuts.resize(kMostBins);
    result.cuts.resize(numeric_cuts(sample, request.settings, result.cuts.data()));
  }
  return result;
}

uint32_t naive_bin(const BinnedData::ColumnCuts& column, double value) {
  const auto cut = std::ranges::lower_bound(column.cuts, value);
  if (is_missing(value) || cut == column.cuts.end() || (column.categorical && *cut != value)) return 0;
  return cut - column.cuts.begin() + 1;
}

class NaiveFit {
 public:
  explicit NaiveFit(const FitPlan& plan) : plan_(plan), outputs_(plan.base_scores.size()) {
    for (const SetPlan& set : plan.sets) {
      std::vector<double>& own = scores.emplace_back(set.init_scores);
      while (own.size() < set.labels.size() * outputs_) own.push_back(plan.base_scores[own.size() % outputs_]);
    }
  }

  void run_round(FitNews& news) {
    const int round = plan_.first_round + progress.rounds;
    std::vector<Gradient> gradients = plan_.params.loss.objective == Objective::kCustom ? custom : loss_gradients();
    const Rows bag = draw_bag(round, gradients);
    for (size_t k = 0; k < outputs_; ++k) news.trees.push_back(add_tree(round, static_cast<int>(k), gradients, bag));

    const Params& params = plan_.params;
    double watched = 0;
    for (size_t set = 0; set < scores.size(); ++set) {
      for (size_t m = 0; plan_.sets[set].scored && m < params.metrics.size(); ++m) {
        news.metrics.push_back(
            compute_metric(params.metrics[m], params.loss, plan_.sets[set], {scores[set].data(), outputs_, 1, true}));
        if (set == 1 && m == 0) watched = news.metrics.back();
      }
    }
    const bool maximised = !params.metrics.empty() && is_maximised(params.metrics[0]);
    if (progress.observe(params.stop, maximised, watched) && scores.size() > 1) best_scores = scores[1];
  }

  std::vector<std::vector<double>> scores;
  std::vector<double> best_scores;
  std::vector<Gradient> custom;
  Progress progress;

 private:
  std::vector<Gradient> loss_gradients() const {
    const LossSettings& loss = plan_.params.loss;
    const std::vector<double>& labels = plan_.sets[0].labels;
    std::vector<Gradient> gradients;
    for (size_t row = 0; row < labels.size(); ++row) {
      const auto own = std::span(scores[0]).subspan(row * outputs_, outputs_);
      const double top = std::ranges::max(own);
      float total = 0;
      for (const double score : own) total += softmax_term(score, top);
      for (int k = 0; k < loss.num_class; ++k) {
        const Gradient gradient =
            loss.objective == Objective::kMulticlass
                ? softmax_gradient(softmax_term(own[k], top), total, labels[row] == k, loss.num_class)
                : row_gradient(loss.objective, loss, own[k], labels[row]);
        gradients.push_back(plan_.row_weights.empty() ? gradient : weighted(gradient, plan_.row_weights[row]));
      }
    }
    return gradients;
  }

  Rows draw_bag(int round, std::vector<Gradient>& gradients) const {
    const std::vector<double>& labels = plan_.sets[0].labels;
    const Bag bag = choose_bag(plan_.params.sampling, plan_.params.tree.learning_rate, round, labels.size());
    std::vector<float> sizes(labels.size());
    for (size_t i = 0; i < gradients.size(); ++i) sizes[i / outputs_] += goss_size(gradients[i]);
    std::vector<float> falling = sizes;
    std::ranges::sort(falling, std::greater());
    Rows rows;
    for (uint32_t row = 0; row < labels.size(); ++row) {
      const bool top = bag.top_rows > 0 && sizes[row] >= falling[bag.top_rows - 1];
      if (top || bag.draws(row, labels[row] > 0)) rows.push_back(row);
      for (size_t i = row * outputs_; !top && i < (row + 1) * outputs_; ++i)
        gradients[i] = weighted(gradients[i], bag.amplify);
    }
    return rows;
  }

  GrownTree add_tree(int round, int output, const std::vector<Gradient>& gradients, const Rows& bag) {
    Spread g;
    Spread h;
    for (size_t i = output; i < gradients.size(); i += outputs_) {
      g.add(gradients[i].g);
      h.add(gradients[i].h);
    }
    const Scale scale = choose_scale(plan_.precision, g, h);
    std::vector<Quanta> quanta;
    for (size_t i = output; i < gradients.size(); i += outputs_) {
      quanta.push_back(
          to_quanta(gradients[i], scale, rounding_key(plan_.params.sampling.seed, round, output), i / outputs_));
    }
    GrownTree tree = grow_naively(plan_, scale, round, output, quanta, bag);
    if (uses_leaf_quantiles(plan_.params.loss.objective) && tree.branches.size() > 1) set_quantiles(tree, bag);
    for (size_t set = 0; set < scores.size(); ++set) {
      for (uint32_t row = 0; row < plan_.sets[set].labels.size(); ++row) {
        scores[set][row * outputs_ + output] +=
            leaf_output(plan_.params.tree, tree.branches[naive_leaf(tree, data(), set, row)]);
      }
    }
    return tree;
  }

  void set_quantiles(GrownTree& tree, const Rows& bag) const {
    const SetPlan& set = plan_.sets[0];
    std::map<size_t, std::multimap<uint64_t, int64_t>> residuals;
    for (const uint32_t row : bag) {
      residuals[naive_leaf(tree, data(), 0, row)].emplace(residual_key(scores[0][row], set.labels[row]),
                                                          set.fixed_weights.empty() ? 1 : set.fixed_weights[row]);
    }
    for (const auto& [leaf, sorted] : residuals) {
      std::vector<uint64_t> keys;
      std::vector<int64_t> cumulative{0};
      for (const auto& [key, weight] : sorted) {
        keys.push_back(key);
        cumulative.push_back(cumulative.back() + weight);
      }
      const Ranked ranked{keys.data(), cumulative.data(), static_cast<uint32_t>(keys.size())};
      tree.branches[leaf].value = ranked.quantile(leaf_quantile(plan_.params.loss));
    }
  }

  const NaiveBins& data() const { return static_cast<const NaiveBins&>(*plan_.data); }

  const FitPlan& plan_;
  size_t outputs_;
};

class NaiveTrainer final : public Trainer {
 public:
  explicit NaiveTrainer(std::span<const FitPlan> plans) : fits_(plans.begin(), plans.end()) {}

  std::vector<FitNews> advance(int rounds) override {
    std::vector<FitNews> news;
    for (NaiveFit& fit : fits_) {
      news.emplace_back();
      for (int r = 0; r < rounds && !fit.progress.finished; ++r) fit.run_round(news.back());
      news.back().progress = fit.progress;
    }
    return news;
  }

  void stop(size_t fit) override { fits_[fit].progress.finished = true; }
  std::vector<double> scores(size_t fit, size_t set) override { return fits_[fit].scores[set]; }
  std::vector<double> best_scores(size_t fit) override { return fits_[fit].best_scores; }

  void set_gradients(size_t fit, std::span<const float> gradients, std::span<const float> hessians) override {
    fits_[fit].custom.clear();
    for (size_t i = 0; i < gradients.size(); ++i) fits_[fit].custom.push_back({gradients[i], hessians[i]});
  }

 private:
  std::vector<NaiveFit> fits_;
};

class NaiveBackend final : public Backend {
 public:
  std::string description() const override { return "naive"; }
  int device() const override { return kHost; }
  Column upload(const Column& column) override { return column; }
  Column download(const Column& column) override { return column; }
  size_t fits_at_once(const FitShape& /*shape*/) const override { return 1; }

  std::vector<std::shared_ptr<const BinnedData>> bin(std::span<const BinRequest> requests) override {
    std::vector<std::shared_ptr<const BinnedData>> result;
    for (const BinRequest& request : requests) {
      auto data = std::make_shared<NaiveBins>();
      for (size_t c = 0; c < request.categorical.size(); ++c) data->columns.push_back(naive_cuts(request, c));
      for (const RowSet& set : request.sets) {
        data->set_rows.push_back(set.rows.size());
        auto& bins = data->bins.emplace_back(set.columns.size());
        for (size_t c = 0; c < set.columns.size(); ++c) {
          for (const uint32_t row : set.rows) bins[c].push_back(naive_bin(data->columns[c], set.columns[c].view[row]));
        }
      }
      result.push_back(std::move(data));
    }
    return result;
  }

  std::unique_ptr<Trainer> start(std::span<const FitPlan> plans) override {
    return std::make_unique<NaiveTrainer>(plans);
  }

  std::vector<double> predict(const Forest& /*forest*/, const RowSet& /*set*/) override {
    throw std::logic_error("the oracle for predictions is the scores that training keeps");
  }
};

}  // namespace

std::unique_ptr<Backend> make_naive_backend() { return std::make_unique<NaiveBackend>(); }

}  // namespace foldboost::reference
