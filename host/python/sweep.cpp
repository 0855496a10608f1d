// What foldboost/_packing.py and foldboost/sweeps need of the engine.
#include "jobs/sweep.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/unique_ptr.h>

#include "data/csv_writer.hpp"
#include "jobs/packing.hpp"
#include "jobs/run.hpp"
#include "jobs/sweep_digest.hpp"
#include "python/listener.hpp"

namespace foldboost::python {
namespace {

using Path = std::filesystem::path;

/// Checks a job without building its folds. Returns its metric, and whether higher is better.
std::pair<std::string, bool> sweep_goal(const JobTables& tables, const JobOptions& options, const Listener& listener) {
  return in_context(options.params, listener, [&](Context& context) {
    const Task task = cross_validation_task(context, tables, options);
    const Metric metric = task_params(task, options.params).metrics.front();
    return std::pair(metric_name(metric), higher_is_better(metric));
  });
}

/// A sweep with its thread count, since Dask may call it on any thread.
struct HeldSweep {
  std::unique_ptr<Sweep> sweep;
  int threads = 0;
  std::string device;
};

std::unique_ptr<HeldSweep> make_sweep(const JobTables& tables, const JobOptions& options, int trials_at_once,
                                      int most_leaves, const Listener& listener) {
  return in_context(options.params, listener, [&](Context& context) {
    auto sweep = std::make_unique<Sweep>(context, cross_validation_task(context, tables, options), options,
                                         SweepLimits{trials_at_once, most_leaves});
    return std::make_unique<HeldSweep>(std::move(sweep), thread_count(), context.backend().description());
  });
}

std::vector<TrialNews> advance_sweep(HeldSweep& held, double seconds) {
  return unlocked(held.threads, [&] { return held.sweep->advance(seconds); });
}

void save_table(const Table& table, const Path& path) {
  AtomicFiles files;
  files.write(path, [&](const Sink& sink) { write_csv(table, {}, sink); });
  files.commit();
}

/// As save_run(), for a run directory that another machine wrote.
void save_run_files(const std::map<std::string, nb::bytes>& contents, const Path& folder) {
  AtomicFiles files;
  for (const Path& path : run_files(folder)) {
    if (const auto found = contents.find(path.filename()); found != contents.end()) {
      files.write(path, std::string_view(found->second.c_str(), found->second.size()));
    } else {
      files.remove(path);
    }
  }
  files.commit();
}

}  // namespace

void bind_sweep(nb::module_& module) {
  module.def("options_to_json", options_to_json);
  module.def("options_from_json", options_from_json);
  module.def("list_tables", list_tables);
  module.def("gather_tables", gather_tables);

  nb::class_<HeldSweep>(module, "Sweep")
      .def_static("make", make_sweep)
      .def_ro("device", &HeldSweep::device)
      .def("room", [](const HeldSweep& held) { return held.sweep->room(); })
      .def("add", [](HeldSweep& held, int trial, const ParamList& params) { held.sweep->add(trial, params); })
      .def("drop", [](HeldSweep& held, int trial) { held.sweep->drop(trial); })
      .def("advance", [](HeldSweep& held, double seconds) {
        nb::list news;
        for (const auto& [trial, round, score, ended, fold_scores, error] : advance_sweep(held, seconds)) {
          news.append(nb::make_tuple(trial, round, score, ended, fold_scores, error));
        }
        return news;
      });

  module.def("sweep_goal", sweep_goal);
  module.def("table_digest", [](const Table& table) { return unlocked(0, [&] { return table_digest(table); }); });
  module.def("save_table", save_table);
  module.def("save_run_files", save_run_files);
  module.def("usable_gpus", usable_gpus, nb::call_guard<nb::gil_scoped_release>());
  module.def("available_threads", available_threads);
}

}  // namespace foldboost::python
