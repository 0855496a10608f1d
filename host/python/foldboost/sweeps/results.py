"""What a sweep leaves beside its journal."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from optuna import Study
from optuna.trial import FrozenTrial, TrialState

from foldboost import _native
from foldboost._native import Column, InputError, Table
from foldboost._packing import Job
from foldboost._params import text_of
from foldboost.sweeps.journal import JOURNAL, fixed_params

_TRIALS = "trials.csv"
_BEST = "best.json"


def check_folder(folder: Path) -> None:
    _native.check_run_folder(folder)
    for path in (folder / _TRIALS, folder / _BEST):
        if path.exists() and not (folder / JOURNAL).exists():
            raise InputError(
                f"{path} is not from an earlier sweep, and this one would replace it; choose another folder"
            )


def save_tables(study: Study, job: Job, folder: Path) -> None:
    trials = study.get_trials(deepcopy=False)
    columns: dict[str, list[Any]] = {
        "trial": [trial.number for trial in trials],
        "state": [trial.state.name for trial in trials],
        "score": [trial.value if trial.state == TrialState.COMPLETE else None for trial in trials],
    }
    for name in dict.fromkeys(name for trial in trials for name in trial.params):
        columns[name] = [trial.params.get(name) for trial in trials]
    if any(errors := [trial.user_attrs.get("error") for trial in trials]):
        columns["error"] = errors
    _native.save_table(
        Table.from_columns([_column(cells) for cells in columns.values()], list(columns)), folder / _TRIALS
    )
    if any(trial.state == TrialState.COMPLETE for trial in trials):
        _native.write_file(folder / _BEST, json.dumps(fixed_params(job) | study.best_params, indent=2) + "\n")


def run_mark(job: Job, best: FrozenTrial) -> list[int]:
    """What the best trial's run directory depends on."""
    return [best.number, *(_native.table_digest(table) >> 16 for _, table in job.tables)]  # JSON readers keep 53 bits.


def has_run(study: Study, mark: list[int], folder: Path) -> bool:
    """Whether the folder holds the run that an earlier call saved under that mark."""
    try:
        mean = json.loads((folder / "metrics.json").read_bytes())["mean"]
    except (OSError, ValueError, KeyError):
        return False
    return study.user_attrs.get("saved") == mark and mean == study.best_value and (folder / "model.fbm").exists()


def _column(cells: list[Any]) -> Column:
    if all(cell is None or type(cell) in (int, float) for cell in cells):
        return Table.from_array(np.array([math.nan if cell is None else cell for cell in cells], float)).columns[0]
    codes = np.array([-1 if cell is None else row for row, cell in enumerate(cells)], np.int32)
    return Column.from_text(codes, [text_of(cell) for cell in cells])
