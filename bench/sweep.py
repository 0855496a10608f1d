"""Sweeps: the same trials beside Optuna with lightgbm.cv, the driver's cost, and memory over many trials."""

import argparse
import itertools
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm as lgb
import numpy as np
import optuna
import pandas as pd
import psutil
from optuna.trial import TrialState
from sklearn.model_selection import StratifiedKFold
from workloads import WORKLOADS

import foldboost as fb

SPACE = {
    "num_leaves": "int(8,32,log)",
    "min_data_in_leaf": "int(10,200,log)",
    "feature_fraction": "float(0.3,1)",
    "lambda_l1": "float(0.001,10,log)",
    "lambda_l2": "float(0.001,100,log)",
}
MEMORY_READINGS = 5


def make_frame(workload: str, scale: float = 1) -> pd.DataFrame:
    """The table, with a column of folds that both engines use."""
    x, y = WORKLOADS[workload].table(scale=scale)
    fold = np.empty(len(y), int)
    for k, (_, rows) in enumerate(StratifiedKFold(WORKLOADS[workload].folds, shuffle=True, random_state=0).split(x, y)):
        fold[rows] = k
    return pd.DataFrame(x).add_prefix("x").assign(y=y, fold=fold)


def our_sweep(frame: pd.DataFrame, params: dict[str, Any], **options: Any) -> optuna.Study:
    return fb.sweep(frame, "y", SPACE, params=params | {"verbosity": -1}, fold_column="fold", **options)


def lightgbm_sweep(frame: pd.DataFrame, params: dict[str, Any], trials: list[dict[str, Any]]) -> optuna.Study:
    """Bins once for all trials, which is the fastest way to use it."""
    data = lgb.Dataset(
        frame.drop(columns=["y", "fold"]), frame.y, params={"feature_pre_filter": False, "verbosity": -1}
    )
    folds = [(np.flatnonzero(frame.fold != k), np.flatnonzero(frame.fold == k)) for k in sorted(set(frame.fold))]

    def objective(trial: optuna.Trial) -> float:
        given = params | trials[trial.number] | {"verbosity": -1, "feature_pre_filter": False}
        return float(np.asarray(lgb.cv(given, data, folds=folds)["valid auc-mean"])[-1])

    study = optuna.create_study(direction="maximize")
    study.optimize(objective, n_trials=len(trials))
    return study


def timed(job: Any, *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return job(*arguments, **options), time.perf_counter() - start


def race(given: argparse.Namespace) -> None:
    frame = make_frame(given.workload)
    threads = given.threads or fb._native.available_threads()
    params = WORKLOADS[given.workload].params | {"num_iterations": given.rounds, "num_threads": threads}
    ours, our_seconds = timed(our_sweep, frame, params, trials=given.trials, pruner="none", device=given.device)
    trials = [trial.params for trial in ours.trials]

    layouts = [{"force_row_wise": True}, {"force_col_wise": True}]
    layout = min(layouts, key=lambda each: timed(lightgbm_sweep, frame, params | each, trials[:2])[1])
    theirs, their_seconds = timed(lightgbm_sweep, frame, params | layout, trials)
    pruned, pruned_seconds = timed(our_sweep, frame, params, trials=given.trials, device=given.device)

    print(f"{given.trials} trials of {given.rounds} rounds on {given.workload}, {threads} threads")
    for name, study, seconds in (
        (f"Optuna, lightgbm.cv ({next(iter(layout))})", theirs, their_seconds),
        ("foldboost, the same trials", ours, our_seconds),
        ("foldboost, pruning", pruned, pruned_seconds),
    ):
        mean = np.mean([trial.values[0] for trial in study.get_trials(states=[TrialState.COMPLETE])])
        scores = f"best {study.best_value:.5f}, mean {mean:.5f}"
        print(f"  {name:40} {seconds:7.2f} s {their_seconds / seconds:5.1f}x  AUC {scores}")


class Reading(NamedTuple):
    trial: int
    seconds: float
    cpu_seconds: float
    mebibytes: float


class Meter(optuna.pruners.MedianPruner):
    """Notes this process's time and memory as the trials go by."""

    def __init__(self, step: int) -> None:
        super().__init__()
        self.step = step
        self.readings: list[Reading] = []

    def prune(self, study: optuna.Study, trial: optuna.trial.FrozenTrial) -> bool:
        if trial.number >= len(self.readings) * self.step:
            resident = psutil.Process().memory_info().rss / 2**20
            self.readings.append(Reading(trial.number, time.perf_counter(), time.process_time(), resident))
        return super().prune(study, trial)


def metered_sweep(trials: int, **options: Any) -> Meter:
    meter = Meter(trials // MEMORY_READINGS)
    params = WORKLOADS["loans-10k"].params | {"num_iterations": 50}
    frame = make_frame("loans-10k", 0.06).assign(fold=lambda table: table.fold % 3)
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder:
        our_sweep(frame, params, trials=trials + 1, out=folder, pruner=meter, **options)
    return meter


def driver(given: argparse.Namespace) -> None:
    """The workers are other processes, so this one's CPU time is Optuna's, the journal's and the Dask scheduler's."""
    readings = metered_sweep(given.many, workers=2, sampler=given.sampler).readings
    print(f"the driver's CPU time, with {given.sampler}, a journal and two workers")
    for first, last in itertools.pairwise(readings):
        count = last.trial - first.trial
        cost = (last.cpu_seconds - first.cpu_seconds) / count
        rates = f"at most {1 / cost:.0f} trials a second ({count / (last.seconds - first.seconds):.0f} here)"
        print(f"  trials {first.trial}-{last.trial}: {cost * 1000:.1f} ms a trial, so {rates}")


def memory(given: argparse.Namespace) -> None:
    print("resident memory of a sweep in one process")
    for reading in metered_sweep(given.many, sampler=given.sampler).readings:
        print(f"  at trial {reading.trial}: {reading.mebibytes:.1f} MiB")


def main() -> None:
    parts = {"race": race, "driver": driver, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--workload", default="loans-10k", choices=["loans-10k", "loans"])
    parser.add_argument("--trials", type=int, default=64, help="in the race")
    parser.add_argument("--rounds", type=int, default=100, help="of each trial in the race")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--many", type=int, default=1000, help="trials for the driver's cost and for memory")
    parser.add_argument("--sampler", default="tpe", choices=["tpe", "random"], help="for those two")
    given = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    for name in [given.only] if given.only else parts:
        parts[name](given)


if __name__ == "__main__":
    main()
