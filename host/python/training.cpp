// Parameters, bins and batches of fits, for the functions that are modelled on LightGBM's.
#include <mutex>

#include "base/error.hpp"
#include "data/category_check.hpp"
#include "jobs/device.hpp"
#include "model/forest.hpp"
#include "python/bindings.hpp"
#include "train/batch.hpp"
#include "train/plan.hpp"

namespace foldboost::python {
namespace {

using SetArgument = std::pair<const Table*, std::optional<Flat<uint32_t>>>;  // Table and rows.
using TargetArgument = std::tuple<Flat<double>, std::optional<Flat<double>>, std::optional<Flat<double>>>;

/// The bins of several fits, and the back end that holds them.
struct Bins {
  std::shared_ptr<Backend> backend;
  std::vector<std::shared_ptr<const BinnedData>> fits;
};

Bins make_bins(const std::vector<std::vector<SetArgument>>& fits, const std::vector<bool>& categorical,
               const Params& params) {
  std::vector<BinRequest> requests;
  int holder = kHost;
  for (const std::vector<SetArgument>& sets : fits) {
    BinRequest& request = requests.emplace_back(BinRequest{{}, categorical, params.bins});
    for (const auto& [table, rows] : sets) {
      if (table->columns.size() != categorical.size()) throw InputError("the sets differ in their number of columns");
      holder = std::max(holder, device_of(request.sets.emplace_back(row_set(*table, rows)).columns));
    }
  }
  const bool follows_data = holder != kHost && (params.device == "auto" || params.device == "cuda");
  return unlocked(params.num_threads, [&] {
    const Table& training = *fits.at(0).at(0).first;  // Folds share their table.
    for (size_t i = 0; i < categorical.size(); ++i) {
      if (categorical[i]) check_categories_differ(training.columns[i]);
    }
    std::shared_ptr<Backend> backend =
        open_device(follows_data ? "cuda:" + std::to_string(holder) : params.device).backend;
    if (holder != kHost && backend->device() != holder) {
      throw InputError("the data is on cuda:{}, so it cannot be trained on with device={}", holder, params.device);
    }
    return Bins{backend, backend->bin(requests)};
  });
}

class Training {
 public:
  Training(const Bins& bins, const std::vector<std::vector<TargetArgument>>& targets, const Params& params,
           bool score_training, int first_round)
      : backend_(bins.backend), params_(params) {
    std::vector<Fit> fits;
    for (size_t i = 0; i < bins.fits.size(); ++i) {
      Fit& fit = fits.emplace_back(Fit{bins.fits[i], {}, params, score_training, first_round});
      for (const auto& [labels, weights, init_scores] : targets.at(i)) {
        fit.targets.push_back({vector_of<double>(labels), vector_of(weights), vector_of(init_scores)});
      }
    }
    batch_ = unlocked(params.num_threads, [&] { return std::make_unique<Batch>(*backend_, std::move(fits)); });
  }

  void advance(int rounds) {
    in_turn([&] { batch_->advance(rounds); });
  }

  nb::ndarray<nb::numpy, double> scores(size_t fit, size_t set, bool raw) {
    return to_numpy(in_turn([&] {
      std::vector<double> scores = batch_->scores(fit, set);
      if (!raw) apply_link(params_.loss, scores);
      return scores;
    }));
  }

  void set_gradients(size_t fit, const Flat<float>& gradients, const Flat<float>& hessians) {
    in_turn([&] { batch_->set_gradients(fit, span_of(gradients), span_of(hessians)); });
  }

  /// Each curve of a fit, from round `first` on.
  std::vector<std::vector<double>> curves(size_t fit, size_t first) {
    return in_turn([&] {
      std::vector<std::vector<double>> tails;
      for (const std::vector<double>& curve : status(fit).curves) {
        tails.emplace_back(curve.begin() + static_cast<ptrdiff_t>(std::min(first, curve.size())), curve.end());
      }
      return tails;
    });
  }

  Forest forest(size_t fit) {
    return in_turn([&] { return status(fit).forest; });
  }

 private:
  /// One of Python's threads may read a Booster that another is training.
  template <class Work>
  std::invoke_result_t<Work> in_turn(const Work& work) {
    return unlocked(params_.num_threads, [&] {
      const std::scoped_lock lock(mutex_);
      return work();
    });
  }

  const FitStatus& status(size_t fit) const {
    if (fit >= batch_->status().size()) throw nb::index_error();
    return batch_->status()[fit];
  }

  std::mutex mutex_;
  std::shared_ptr<Backend> backend_;
  Params params_;
  std::unique_ptr<Batch> batch_;
};

std::vector<std::pair<std::string, bool>> metrics_of(const Params& params) {
  std::vector<std::pair<std::string, bool>> metrics;
  for (const Metric metric : params.metrics) {
    const int k = metric == Metric::kMapAtK ? params.loss.eval_at : params.loss.multi_error_top_k;
    const bool shows_k = metric == Metric::kMapAtK || (metric == Metric::kMultiError && k > 1);
    metrics.emplace_back(metric_name(metric) + (shows_k ? fmt::format("@{}", k) : ""), higher_is_better(metric));
  }
  return metrics;
}

void check_targets(const Flat<double>& labels, const std::optional<Flat<double>>& weights, const Params& params,
                   bool scored, std::string_view name) {
  const auto metrics = std::span(params.metrics).first(scored ? params.metrics.size() : 0);
  plan_set({vector_of<double>(labels), vector_of(weights)}, params.loss, metrics, name);
}

std::vector<double> metric_values(const Flat<double>& labels, const std::optional<Flat<double>>& weights,
                                  const Params& params, const Flat<double>& predictions) {
  const Targets targets{vector_of<double>(labels), vector_of(weights)};
  return unlocked(params.num_threads, [&] {
    std::vector<double> values;
    values.reserve(params.metrics.size());
    for (const Metric metric : params.metrics)
      values.push_back(evaluate(metric, params.loss, span_of(predictions), targets));
    return values;
  });
}

void bind_params(nb::module_& module) {
  nb::class_<Params>(module, "Params")
      .def("__init__", [](Params* params, const ParamList& given) { new (params) Params(parse_params(given)); })
      .def_prop_ro("objective", [](const Params& params) { return objective_name(params.loss.objective); })
      .def_prop_ro("num_class", [](const Params& params) { return params.loss.num_class; })
      .def_prop_ro("metrics", metrics_of)
      .def_prop_ro("num_iterations", [](const Params& params) { return params.stop.num_iterations; })
      .def_prop_ro("early_stopping_round", [](const Params& params) { return params.stop.early_stopping_round; })
      .def_prop_ro("early_stopping_min_delta",
                   [](const Params& params) { return params.stop.early_stopping_min_delta; })
      .def_ro("num_threads", &Params::num_threads)
      .def_ro("verbosity", &Params::verbosity)
      .def("bins_like", [](const Params& a, const Params& b) { return a.bins == b.bins && a.device == b.device; });

  nb::class_<ParamInfo>(module, "ParamInfo")
      .def_ro("name", &ParamInfo::name)
      .def_ro("aliases", &ParamInfo::aliases)
      .def_ro("values", &ParamInfo::values)
      .def_ro("default", &ParamInfo::default_value)
      .def_ro("help", &ParamInfo::help);

  module.def("canonical_param", canonical_param);
  module.def("param_infos", param_infos);
  module.def("inert_params", [] { return std::vector(inert_params().begin(), inert_params().end()); });
  module.def("unsupported_params",
             [] { return std::vector(unsupported_params().begin(), unsupported_params().end()); });
}

}  // namespace

void bind_training(nb::module_& module) {
  bind_params(module);
  module.def("check_targets", check_targets);
  module.def("metric_values", metric_values);

  nb::class_<Bins>(module, "Bins").def_static("make", make_bins);

  nb::class_<Training>(module, "Batch")
      .def(nb::init<const Bins&, const std::vector<std::vector<TargetArgument>>&, const Params&, bool, int>())
      .def("advance", &Training::advance)
      .def("scores", &Training::scores)
      .def("set_gradients", &Training::set_gradients)
      .def("curves", &Training::curves)
      .def("forest", &Training::forest);
}

}  // namespace foldboost::python
