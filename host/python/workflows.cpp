// Screening, blending, and what plots read of a run.
#include <nanobind/stl/filesystem.h>

#include "jobs/blend.hpp"
#include "jobs/explain.hpp"
#include "jobs/scored.hpp"
#include "jobs/screen.hpp"
#include "python/listener.hpp"

namespace foldboost::python {
namespace {

void bind_options(nb::module_& module) {
  using Number = std::optional<double>;
  nb::class_<Cut>(module, "Cut").def(nb::init<Number, Number>(), nb::arg().none(), nb::arg().none());
  nb::class_<RowOptions>(module, "RowOptions")
      .def(nb::init<Number, Number, Cut, Cut>(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg());
  nb::class_<ResultOptions>(module, "ResultOptions")
      .def(nb::init<bool, Number, std::optional<int>>(), nb::arg(), nb::arg().none(), nb::arg().none());
}

void bind_results(nb::module_& module) {
  nb::class_<Screening>(module, "Screening")
      .def_ro("table", &Screening::table)
      .def_ro("drop", &Screening::drop)
      .def_ro("metric", &Screening::metric)
      .def_ro("chance", &Screening::chance);

  nb::class_<Confusion>(module, "Confusion")
      .def("__init__", [](Confusion* counts, const Run& run,
                          double threshold) { new (counts) Confusion(confusion_at(run, threshold)); })
      .def_ro("threshold", &Confusion::threshold)
      .def_ro("true_positives", &Confusion::true_positives)
      .def_ro("false_positives", &Confusion::false_positives)
      .def_ro("false_negatives", &Confusion::false_negatives)
      .def_ro("true_negatives", &Confusion::true_negatives)
      .def_prop_ro("recall", &Confusion::recall)
      .def_prop_ro("precision", &Confusion::precision);

  nb::class_<ScoredRows>(module, "ScoredRows")
      .def(nb::init<const Run&>())
      .def("labels", [](const ScoredRows& scored) { return to_numpy(scored.targets.labels); })
      .def("weights", [](const ScoredRows& scored) { return to_numpy(scored.targets.weights); })
      .def("predictions", [](const ScoredRows& scored) { return to_numpy(scored.predictions); })
      .def("fold", [](const ScoredRows& scored, size_t k) { return to_numpy(scored.folds.at(k)); })
      .def("score", [](const ScoredRows& scored, const Flat<uint32_t>& rows) {
        return scored.score_or_missing(row_set(Table{{scored.target}}, rows).rows);
      });
}

Screening screen_inputs(const JobTables& tables, const JobOptions& options, std::optional<double> most_drift,
                        const Listener& listener) {
  return in_context(options.params, listener, [&](Context& context) {
    return screen(context, tables, options, most_drift.value_or(kUsualMostDrift));
  });
}

Run blend_runs(const std::vector<const Run*>& runs, const std::vector<double>& weights, bool by_rank,
               const ParamList& params, const Listener& listener) {
  return in_context(params, listener, [&](Context& context) { return blend(context, runs, {weights, by_rank}); });
}

std::vector<std::pair<Table, Table>> explain(const Run& run) {
  return unlocked(0, [&] {
    Context context(ParamList{{"device", "cpu"}});
    std::vector<std::pair<Table, Table>> pairs;
    for (const Explanation& part : explain_sample(context, run)) pairs.emplace_back(part.values, part.contributions);
    return pairs;
  });
}

}  // namespace

void bind_workflows(nb::module_& module) {
  bind_options(module);
  bind_results(module);
  module.def("screen", screen_inputs, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("blend", blend_runs);
  module.def("explain", explain);
  module.def("top_classes", [](const Model& model, const Table& predictions, int k) {
    check_top_k(k, model.classes, model.folds.front().forests.front().outputs());
    return unlocked(0, [&] { return top_classes(predictions, model.classes, k); });
  });
  module.def("load_run", [](const std::filesystem::path& folder, const TableReader& reader) {
    return unlocked(0, [&] { return load_run(folder, reader); });
  });
}

}  // namespace foldboost::python
