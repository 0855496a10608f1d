// The jobs that the executable runs, on tables that come from frames.
#include "jobs/jobs.hpp"

#include <nanobind/stl/filesystem.h>

#include "base/error.hpp"
#include "data/cells.hpp"
#include "jobs/rows.hpp"
#include "jobs/scored.hpp"
#include "python/listener.hpp"

namespace foldboost::python {
namespace {

using Path = std::filesystem::path;

void bind_options(nb::module_& module) {
  nb::class_<Source>(module, "Source").def(nb::init<Table, std::vector<Table>>());
  nb::class_<JobTables>(module, "JobTables")
      .def(nb::init<Source, std::optional<Source>, std::optional<Source>, std::vector<Table>>())
      .def_rw("teacher", &JobTables::teacher);

  nb::class_<DataOptions>(module, "DataOptions")
      .def(nb::init<>())
      .def_rw("target", &DataOptions::target)
      .def_rw("id", &DataOptions::id)
      .def_rw("time", &DataOptions::time)
      .def_rw("weight", &DataOptions::weight)
      .def_rw("positive", &DataOptions::positive)
      .def_rw("extra_target", &DataOptions::extra_target)
      .def_rw("uid", &DataOptions::uid)
      .def_rw("on", &DataOptions::on)
      .def_rw("drop", &DataOptions::drop)
      .def_rw("categorical", &DataOptions::categorical)
      .def_rw("features", &DataOptions::features)
      .def_rw("features_source", &DataOptions::features_source);

  nb::class_<FoldOptions>(module, "FoldOptions")
      .def(nb::init<>())
      .def("set_split", [](FoldOptions& options, std::string_view name) { options.split = parse_split(name); })
      .def_rw("folds", &FoldOptions::folds)
      .def_rw("gap", &FoldOptions::gap)
      .def_rw("group", &FoldOptions::group)
      .def_rw("fold_column", &FoldOptions::fold_column)
      .def_rw("fold_seed", &FoldOptions::fold_seed);

  nb::class_<JobOptions>(module, "JobOptions")
      .def(nb::init<DataOptions, FoldOptions, ParamList, int, RowOptions, ResultOptions>());

  nb::class_<JobProgress>(module, "Progress")
      .def_ro("stage", &JobProgress::stage)
      .def_ro("fraction", &JobProgress::fraction)
      .def_ro("round", &JobProgress::round)
      .def_ro("metric", &JobProgress::metric)
      .def_ro("score", &JobProgress::score);

  nb::class_<Listener>(module, "Listener").def(nb::init<decltype(Listener::note), decltype(Listener::progress)>());
}

nb::bytes pickled(const Model& model) {
  const std::string bytes = unlocked(0, [&] { return model_to_bytes(model); });
  return nb::bytes(bytes.data(), bytes.size());
}

void unpickle(Model& model, const nb::bytes& bytes) {
  new (&model) Model(model_from_bytes({bytes.c_str(), bytes.size()}));
}

Table predict_rows(const Model& model, const Source& rows, std::optional<int> fold, bool contributions,
                   const std::vector<Names>& on, const ParamList& params, const Listener& listener) {
  return in_context(params, listener,
                    [&](Context& context) { return predict(context, model, rows, {fold, contributions, on}); });
}

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_ro("target", &Model::target)
      .def_ro("classes", &Model::classes)
      .def_ro("params", &Model::params)
      .def_prop_ro("columns", [](const Model& model) { return Table{model.schema}.names(); })
      .def_prop_ro("folds",
                   [](const Model& model) {
                     std::vector<int> numbers;
                     numbers.reserve(model.folds.size());
                     for (const FoldModel& fold : model.folds) numbers.push_back(fold.number);
                     return numbers;
                   })
      .def("predict", predict_rows)
      .def("save", [](const Model& model, const Path& path) { unlocked(0, [&] { save_model(model, path); }); })
      .def_static("load", [](const Path& path) { return unlocked(0, [&] { return load_model(path); }); })
      .def("__getstate__", pickled)
      .def("__setstate__", unpickle);
}

using SomeTable = std::optional<Table>;

/// Its name, its metrics, its model and its tables.
using RunState = std::tuple<std::string, std::string, std::optional<Model>, SomeTable, SomeTable, Table, SomeTable,
                            SomeTable, SomeTable>;

RunState state_of(const Run& run) {
  return {run.name,   metrics_json(run), run.has_model() ? std::optional(run.model) : std::nullopt,
          run.oof,    run.test,          run.importance,
          run.curves, run.oof_details,   run.sample};
}

void set_state(Run& run, RunState state) {
  Run parts;
  std::string metrics;
  std::optional<Model> model;
  std::tie(parts.name, metrics, model, parts.oof, parts.test, parts.importance, parts.curves, parts.oof_details,
           parts.sample) = std::move(state);
  if (model) parts.model = *std::move(model);
  new (&run) Run(restore_run(std::move(parts), metrics));
}

void bind_run(nb::module_& module) {
  nb::class_<Run>(module, "Run")
      .def_prop_ro("model",
                   [](const Run& run) -> const Model& {
                     if (!run.has_model()) throw InputError("a blend has no model; use those of its runs");
                     return run.model;
                   })
      .def_prop_ro("outputs", [](const Run& run) { return scoring_params(run).loss.num_class; })
      .def_ro("metric", &Run::metric)
      .def_ro("fold_scores", &Run::fold_scores)
      .def_ro("mean", &Run::mean)
      .def_ro("deviation", &Run::deviation)
      .def_ro("oof_score", &Run::oof_score)
      .def_ro("best_iterations", &Run::best_iterations)
      .def_ro("oof", &Run::oof)
      .def_ro("test", &Run::test)
      .def_ro("importance", &Run::importance)
      .def_ro("curves", &Run::curves)
      .def_ro("oof_details", &Run::oof_details)
      .def("__getstate__", state_of)
      .def("__setstate__", set_state)
      .def("submitted", submitted_table)
      .def("metrics_json", metrics_json)
      .def_ro("device", &Run::device)
      .def_ro("seconds", &Run::seconds)
      .def("save", [](const Run& run, const Path& folder) {
        check_run_folder(folder);
        unlocked(0, [&] { save_run(run, folder); });
      });
}

template <Run (*kJob)(Context&, JobTables, const JobOptions&)>
Run run_job(const JobTables& tables, const JobOptions& options, const Listener& listener) {
  return in_context(options.params, listener, [&](Context& context) { return kJob(context, tables, options); });
}

Names columns_for_features(const JobOptions& options, const Names& columns) {
  Names names = features::mentioned_columns(options.data.features, options.data.features_source, columns);
  std::ranges::copy(role_names(options.data, options.folds), std::back_inserter(names));
  return names;
}

/// The columns left `unread` are there by name, so that a feature cannot take that name and errors can suggest it.
Table features_of(Source rows, const Names& unread, const JobOptions& options, const Listener& listener) {
  Column blank = missing_column("", 1);
  blank.rows = rows.table.rows();
  blank.view.stride = 0;
  for (const std::string& name : unread) rows.table.columns.emplace_back(blank).name = name;
  return in_context(options.params, listener,
                    [&](Context& context) { return build_features(context, rows, options.data, options.folds); });
}

}  // namespace

void bind_jobs(nb::module_& module) {
  bind_options(module);
  bind_model(module);
  bind_run(module);
  module.def("cross_validate", run_job<cross_validate>);
  module.def("fit", run_job<train>);
  module.def("columns_for_features", columns_for_features);
  module.def("build_features", features_of);
  module.def("check_run_folder", check_run_folder);
  module.def("describe_devices", describe_devices, nb::call_guard<nb::gil_scoped_release>());
  module.def("write_file", write_file, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace foldboost::python
