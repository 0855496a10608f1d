"""What the package exports."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import optuna
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler

from foldboost import _native
from foldboost._columns import Data
from foldboost._native import InputError
from foldboost._options import Options, Program, Request
from foldboost._packing import Job
from foldboost.callback import Callback, CallbackEnv, CurveCallback
from foldboost.sweeps.driver import run_sweep
from foldboost.sweeps.settings import Settings
from foldboost.sweeps.space import parse_space

if TYPE_CHECKING:
    from typing_extensions import Unpack


def sweep(
    data: Data,
    target: str,
    space: Mapping[str, Any] | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    features: Program | None = None,
    trials: int = Settings.trials,
    timeout: float | None = None,
    out: str | os.PathLike[str] | None = None,
    sampler: str | BaseSampler = Settings.sampler,
    pruner: str | BasePruner = Settings.pruner,
    sweep_seed: int = Settings.sweep_seed,
    batch: int | None = None,
    workers: int | None = None,
    client: Any = None,
    slurm: Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> optuna.Study:
    """Searches for the best parameters, as `foldboost sweep`. A trial's value is `cross_validate`'s score.

    `space` gives each searched parameter a range: text such as "int(31,511,log)", a list of choices, or an Optuna
    distribution. `params` are those that are fixed. With `out` the study is kept there, and the same call resumes it;
    without, Ctrl-C returns the study so far. `client` is a Dask client or a scheduler's address, and `slurm` holds
    arguments for dask_jobqueue.SLURMCluster.
    """
    folder = None if out is None else Path(out)
    settings = Settings(trials, timeout, folder, sampler, pruner, sweep_seed, batch, workers, client, slurm)
    ranges = parse_space((space or {}).items())
    request = Request(data, target, params, features, options)
    job = Job(json.loads(_native.options_to_json(request.options)), _native.list_tables(request.tables()))
    return run_sweep(job, ranges, settings)[0]


@dataclass
class _Pruning(CurveCallback):
    trial: optuna.Trial
    period: int
    order = 25  # Before early stopping, so that the last round is reported too.

    def rounds_ahead(self, iteration: int, end_iteration: int) -> int:
        return self.period - iteration % self.period

    def __call__(self, env: CallbackEnv) -> None:
        if (rounds := env.iteration + 1) % self.period:
            return
        results = [each for each in env.evaluation_result_list if each.dataset_name != env.model._train_data_name]
        if not results:
            raise InputError("pruning needs a validation set and a metric")
        result = results[0]
        if result.maximize != (self.trial.study.direction == optuna.study.StudyDirection.MAXIMIZE):
            raise InputError(
                f"the study's direction is wrong for {result.metric_name}, so it would prune the best trials"
            )
        self.trial.report(result.metric_value, rounds)
        if self.trial.should_prune():
            raise optuna.TrialPruned(f"pruned after {rounds} rounds")


def optuna_pruning(trial: optuna.Trial, period: int = 1) -> Callback:
    """A callback for `train`, `cv` and the estimators that lets Optuna prune the trial.

    Every `period` rounds it reports the first metric on the first validation set, or under `cv` the folds' mean.
    """
    if period < 1:
        raise InputError(f"period must be at least 1, not {period}")
    return _Pruning(trial, period)
