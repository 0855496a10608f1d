"""What the plots read of a run or a sweep, as NumPy arrays."""

from __future__ import annotations

import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from foldboost import _native
from foldboost._columns import Array
from foldboost._saved import native_run

JOURNAL = "study.journal"


class NothingToPlot(_native.InputError):
    """The plot does not apply to this run. A report leaves it out."""


def numbers(column: _native.Column) -> Array:
    """NaN where missing. For text, the words' places in their order."""
    cells = column.cells()
    if cells.dtype.kind == "f":
        return cells.astype(np.float64)
    return np.where(cells == np.iinfo(cells.dtype).min, np.nan, cells)


def columns(table: _native.Table | None) -> dict[str, _native.Column]:
    return {} if table is None else dict(zip(table.names, table.columns, strict=True))


class RunView:
    """Arrays have a row for each of oof.csv's, and `rows` lists those that were scored."""

    def __init__(self, run: Any) -> None:
        self.native = native_run(run)
        self.metrics: dict[str, Any] = json.loads(self.native.metrics_json())
        self.metric: str = self.metrics["metric"]
        self.classes: list[str] = self.metrics["classes"]

    @classmethod
    def of(cls, run: Any) -> RunView:
        return run if isinstance(run, cls) else cls(run)

    @cached_property
    def scored(self) -> _native.ScoredRows:
        if self.native.oof is None:
            raise NothingToPlot("the run scored no rows")
        return _native.ScoredRows(self.native)

    @cached_property
    def folds(self) -> dict[int, Array]:
        return {number: self.scored.fold(k) for k, number in enumerate(self.metrics["fold_numbers"])}

    @cached_property
    def rows(self) -> Array:
        return np.sort(np.concatenate(list(self.folds.values())))

    @cached_property
    def labels(self) -> Array:
        return self.scored.labels()

    @cached_property
    def weights(self) -> Array:
        given = self.scored.weights()
        return given if len(given) else np.ones(len(self.labels))

    @cached_property
    def predictions(self) -> Array:
        """[row, output]"""
        return self.scored.predictions().reshape(len(self.labels), -1)

    @property
    def is_binary(self) -> bool:
        return bool(self.classes) and self.predictions.shape[1] == 1

    @cached_property
    def class_counts(self) -> Array:
        if not self.classes:
            raise NothingToPlot("the target has no classes")
        return np.bincount(self.labels.astype(int), minlength=len(self.classes))

    def commonest(self, most: int) -> Array:
        """That many of the classes that have rows."""
        order = np.argsort(-self.class_counts, kind="stable")[:most]
        return order[self.class_counts[order] > 0]


def is_study(source: Any) -> bool:
    return hasattr(source, "get_trials")


def study_of(source: Any) -> Any:
    """From an Optuna study, or the path of a sweep's directory."""
    if is_study(source):
        return source
    if not isinstance(source, str | os.PathLike) or not Path(source, JOURNAL).is_file():
        raise NothingToPlot("this needs an Optuna study, or a sweep's directory")
    import optuna  # noqa: PLC0415
    from optuna.storages.journal import JournalFileBackend, JournalStorage  # noqa: PLC0415

    try:
        storage = JournalStorage(JournalFileBackend(str(Path(source, JOURNAL))))
        return optuna.load_study(study_name=storage.get_all_studies()[0].study_name, storage=storage)
    except (ValueError, LookupError) as error:
        raise _native.InputError(f"{Path(source, JOURNAL)} is damaged: {error}") from error
