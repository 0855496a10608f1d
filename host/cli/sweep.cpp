// The sweep's own options. foldboost/sweeps/command.py gets them as NAME=VALUE words, and checks their meaning.
#include "cli/sweep.hpp"

#include "cli/handoff.hpp"
#include "cli/inputs.hpp"
#include "cli/options.hpp"
#include "cli/workflows.hpp"
#include "jobs/run.hpp"

namespace foldboost::cli {
namespace {

constexpr bool kRepeats = true;

std::vector<OptionGroup> own_groups() {
  return {{"", {{"out", "DIR", "The study's journal, trials.csv, best.json and the best trial's run"}}},
          {"Search",
           {{"s", "NAME=RANGE",
             "int(31,511,log), float(0.3,1) or choice(a,b); may be repeated (default: six tree parameters)", kRepeats},
            {"trials", "N", "Stop when the study has this many finished trials (default: 100)"},
            {"timeout", "SECONDS", "Stop after this long"},
            {"sampler", "NAME", "tpe or random (default: tpe)"},
            {"pruner", "NAME", "median or none (default: median)"},
            {"sweep-seed", "N", "Seeds the sampler (default: 0)"},
            {"batch", "N", "Trials that a worker trains at once (default: by its device and memory)"}}},
          {"Cluster",
           {{"workers", "N", "Local processes or Slurm jobs (default: one, or one for each local GPU)"},
            {"scheduler", "ADDRESS", "Use this running Dask cluster"},
            {"slurm", "", "Start each worker as a Slurm job"},
            {"cores", "N", "For each job"},
            {"memory", "SIZE", "For each job, such as 16GB"},
            {"queue", "NAME", "The jobs' partition"},
            {"walltime", "HH:MM:SS", "For each job; one that ends is replaced"},
            {"sbatch", "OPTION", "Another option for sbatch, as in --sbatch=--gres=gpu:1; may be repeated", kRepeats},
            {"listen", "HOST", "This machine's name or address as the jobs see it (default: its host name)"}}}};
}

void run_sweep(const Arguments& arguments) {
  const JobOptions options = job_options(arguments);
  const std::filesystem::path folder = arguments.required("out");
  std::vector<std::filesystem::path> outputs = run_files(folder);
  outputs.insert(outputs.end(), {folder / "trials.csv", folder / "best.json"});
  check_not_inputs(arguments, outputs);
  check_run_folder(folder);
  for (const char* name : {"trials", "sweep-seed", "batch", "workers", "cores"}) arguments.integer(name);
  arguments.number("timeout");

  std::vector<std::string> words;
  for (const OptionGroup& group : own_groups()) {
    for (const Option& option : group.options) {
      for (const std::string& value : arguments.all(option.name)) words.push_back(option.name + "=" + value);
    }
  }
  hand_to_python("sweeps.command", words, options, read_job_tables(arguments, options));
}

}  // namespace

Command sweep_command() {
  OptionGroup resampling = row_group();  // Its other options need a teacher, which cannot be sent to a worker.
  std::erase_if(resampling.options, [](const Option& option) { return !option.name.ends_with("sample"); });
  std::vector<OptionGroup> groups = own_groups();
  groups.insert(groups.end(), {role_group(), join_group(), input_group(), split_group(), fold_group(), resampling,
                               result_group(), parameter_group(), device_group(), reading_group()});
  return {"sweep", {"TRAIN"}, "Search for the best parameters; run it again to resume", groups, run_sweep};
}

}  // namespace foldboost::cli
