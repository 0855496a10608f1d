#include "cli/commands.hpp"

#include <array>

#include "base/error.hpp"
#include "cli/console.hpp"
#include "cli/inputs.hpp"
#include "cli/options.hpp"
#include "cli/sweep.hpp"
#include "cli/workflows.hpp"
#include "io/write.hpp"
#include "jobs/jobs.hpp"
#include "model/lightgbm.hpp"

namespace foldboost::cli {
namespace {

namespace fs = std::filesystem;

template <Run (*job)(Context&, JobTables, const JobOptions&)>
void run_training(const Arguments& arguments) {
  const JobOptions options = job_options(arguments);
  const fs::path folder = arguments.required("out");
  check_not_inputs(arguments, run_files(folder));
  check_not_inputs(arguments, std::array{folder});
  check_run_folder(folder);
  Context context(options.params);
  announce(context);

  JobTables tables = read_job_tables(arguments, options);
  context.lap("read");
  const Run run = [&] {
    const ProgressBar bar(context);
    return job(context, std::move(tables), options);
  }();
  save_run(run, folder);
  print_scores(run);
  print_findings(run);
}

void run_predict(const Arguments& arguments) {
  const fs::path out = output_file(arguments, arguments.required("out"));
  const PredictOptions options{arguments.integer("fold"), arguments.has("contributions"), data_options(arguments).on,
                               arguments.integer("top-k")};
  Context context(param_list(arguments));
  announce(context);
  const Model model = load_model(arguments.operands()[0]);
  if (options.fold) model.fold_index(*options.fold);  // Fails before a large file is read.
  const Table predictions = predict(context, model, read_for_model(arguments, model, options.on), options);
  write_table(out, predictions, Names{model.id, model.target});
}

void run_features(const Arguments& arguments) {
  arguments.required("features");
  const DataOptions data = data_options(arguments);
  const FoldOptions folds = fold_options(arguments);
  const fs::path out = output_file(arguments, arguments.required("out"));
  Context context(param_list(arguments));
  announce(context);
  write_table(out, build_features(context, read_training(arguments, data, folds), data, folds), Names{data.id});
}

const Forest& chosen_forest(const Model& model, const Arguments& arguments) {
  const std::optional<int> fold = arguments.integer("fold");
  if (!fold && model.folds.size() > 1) {
    throw InputError("a LightGBM file holds one fold; choose it with --fold, from {}", model.fold_numbers());
  }
  const std::vector<Forest>& forests = model.folds[fold ? model.fold_index(*fold) : 0].forests;
  const int nth = arguments.integer("nth-seed").value_or(forests.size() == 1 ? 1 : 0);
  if (nth < 1 || nth > std::ssize(forests)) {
    throw InputError("a LightGBM file holds one seed's trees; choose them with --nth-seed, from 1 to {}",
                     forests.size());
  }
  return forests[nth - 1];
}

void run_export(const Arguments& arguments) {
  const fs::path out = output_file(arguments, arguments.required("out"));
  const fs::path maps = output_file(arguments, out.string() + ".maps.json");
  const Model model = load_model(arguments.operands()[0]);
  const Forest& forest = chosen_forest(model, arguments);
  AtomicFiles files;
  files.write(out, to_lightgbm(forest));
  files.write(maps, lightgbm_maps(forest));
  files.commit();
  print_note(fmt::format("the maps of its inputs and categories are in {}", maps.string()));
}

void run_devices(const Arguments& /*arguments*/) { fmt::print("{}", describe_devices()); }

}  // namespace

std::vector<Command> commands() {
  const OptionGroup out_folder{"", {{"out", "DIR", "The run directory"}}};
  const OptionGroup out_table{"", {{"out", "FILE", "CSV, or by its ending .csv.gz, .parquet or .arrow"}}};
  const OptionGroup valid{"Data",
                          {{"valid", "FILE", "Rows to score, and to stop early on"},
                           {"valid-join", "FILE", "Stands in for each --join, for those rows", true}}};
  const OptionGroup predicting{"",
                               {{"fold", "K", "Use this fold alone, not the mean of all"},
                                {"top-k", "K", "Write the K likeliest classes, not the probabilities"},
                                {"contributions", "", "Write each input's SHAP value, not the prediction"}}};
  const OptionGroup exporting{"",
                              {{"out", "FILE", "The text model; its maps go to FILE.maps.json"},
                               {"fold", "K", "The fold, if the model has several"},
                               {"nth-seed", "N", "The seed, counted from 1, if the model has several"}}};
  return {
      {"cv",
       {"TRAIN"},
       "K-fold training: scores, out-of-fold and test predictions, and the fold models",
       {out_folder, role_group(), join_group(), input_group(), split_group(), fold_group(), row_group(), result_group(),
        parameter_group(), device_group(), reading_group()},
       run_training<cross_validate>},
      {"train",
       {"TRAIN"},
       "One model on all rows",
       {out_folder, role_group(), join_group(), input_group(), valid, split_group(), row_group(), result_group(),
        parameter_group(), device_group(), reading_group()},
       run_training<train>},
      {"predict",
       {"MODEL", "FILE"},
       "Score raw rows, building their features",
       {out_table, predicting, join_group(), device_group(), reading_group()},
       run_predict},
      {"features",
       {"FILE"},
       "Write a table with its built features",
       {out_table, role_group(), join_group(), split_group(), device_group(), reading_group()},
       run_features},
      {"export", {"MODEL"}, "Write a LightGBM text model, which takes built features", {exporting}, run_export},
      screen_command(),
      blend_command(),
      sweep_command(),
      report_command(),
      {"devices", {}, "List what was built in, which GPUs are usable, and if none, why", {}, run_devices},
  };
}

}  // namespace foldboost::cli
