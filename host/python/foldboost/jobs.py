"""The command line's jobs, on frames: folds, features built inside them, and models that score raw rows."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from foldboost import _native
from foldboost._columns import Array, Data
from foldboost._frames import column_names, job_table, library_of, only_columns, to_frame, to_matrix, with_new_columns
from foldboost._native import Table
from foldboost._options import TRAINING_OPTIONS, Names, Options, Program, Reporter, Request, join_keys, listed
from foldboost._params import canonical, param_list

if TYPE_CHECKING:
    from typing_extensions import Unpack

FilePath: TypeAlias = str | os.PathLike[str]


class Model:
    """What a job leaves: its folds' trees, and the features and dictionaries that take raw rows to them."""

    def __init__(self, native: _native.Model) -> None:
        self._native = native

    @property
    def target(self) -> str:
        return self._native.target

    @property
    def classes(self) -> list[str]:
        """The negative and the positive value, or the class of each column of predictions; none for regression."""
        return self._native.classes

    @property
    def columns(self) -> list[str]:
        """The raw columns that it needs."""
        return self._native.columns

    @property
    def folds(self) -> list[int]:
        return self._native.folds

    @property
    def params(self) -> dict[str, Any]:
        return {name: json.loads(text) for name, text in self._native.params}

    def predict(
        self,
        data: Data,
        *,
        fold: int | None = None,
        join: Data = None,
        on: str | Sequence[Names] | None = None,
        device: str = "cpu",
        threads: int | None = None,
    ) -> Array:
        """A value or a probability for each row, or with several classes a column for each. Folds are averaged."""
        return self._predictions(self._run(data, fold, False, join, on, device, threads), self.target)

    def contributions(
        self,
        data: Data,
        *,
        fold: int | None = None,
        join: Data = None,
        on: str | Sequence[Names] | None = None,
        threads: int | None = None,
    ) -> Any:
        """SHAP values, as a frame with a column for each input and one called expected_value."""
        return to_frame(self._run(data, fold, True, join, on, "cpu", threads), library_of(data))

    def top_classes(
        self, data: Data, k: int, *, fold: int | None = None, join: Data = None, on: str | Sequence[Names] | None = None
    ) -> Any:
        """A frame of the id and the k likeliest classes, with spaces between them."""
        table = _native.top_classes(self._native, self._run(data, fold, False, join, on, "cpu", None), k)
        return to_frame(table, library_of(data))

    def save(self, path: FilePath) -> None:
        self._native.save(path)

    @cached_property
    def _needed(self) -> frozenset[str]:
        return frozenset(self.columns)

    def _run(
        self, data: Data, fold: int | None, contributions: bool, join: Data, on: Any, device: str, threads: int | None
    ) -> Table:
        needed = self._needed
        joins = [job_table(each, "join", needed) for each in listed(join)]
        rows = _native.Source(job_table(data, "the data", needed), joins)
        params = canonical({"device": device, "num_threads": threads})
        with Reporter(params) as listener:
            return self._native.predict(rows, fold, contributions, join_keys(on, [data]), param_list(params), listener)

    def _predictions(self, table: Table, name: str) -> Array:
        by_class = [f"prediction_{each}" for each in self.classes]
        return to_matrix(table, by_class if by_class and set(by_class) <= set(table.names) else [name])


@dataclass(frozen=True)
class Confusion:
    """The scored rows, by weight, where a prediction at or above the threshold counts as positive."""

    threshold: float
    recall: float
    precision: float
    true_positives: float
    false_positives: float
    false_negatives: float
    true_negatives: float


class Run:
    """A job's results. Its tables are frames of the library that the data came from."""

    def __init__(self, native: _native.Run, library: str) -> None:
        self._native = native
        self._library = library
        self.metrics: dict[str, Any] = json.loads(native.metrics_json())  #: What metrics.json holds.
        self.metric = native.metric
        self.fold_scores = native.fold_scores
        self.score = native.mean  #: The mean of the folds' scores.
        self.std = native.deviation
        self.oof_score = native.oof_score  #: The score of all out-of-fold predictions together.
        self.best_iterations = native.best_iterations
        self.device = native.device
        self.seconds = dict(native.seconds)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._native, self._library)

    def __repr__(self) -> str:
        return f"<Run of {len(self.metrics['fold_numbers'])} folds: {self.metric} {self.score:.5f} ± {self.std:.5f}>"

    @cached_property
    def model(self) -> Model:
        """A blend has none, and raises InputError."""
        return Model(self._native.model)

    @cached_property
    def oof(self) -> Array | None:
        """Each row's prediction by the fold that did not train on it, or NaN if none scored it."""
        return self._predictions(self._native.oof)

    @cached_property
    def test(self) -> Array | None:
        """The test rows' predictions, averaged over the folds."""
        return self._predictions(self._native.test)

    @cached_property
    def oof_table(self) -> Any:
        """What oof.csv holds: the id, the fold, the target and the prediction."""
        return self._frame(self._native.oof)

    @cached_property
    def test_table(self) -> Any:
        """What test.csv holds, ready to submit."""
        return self._frame(self._native.submitted())

    @cached_property
    def importance(self) -> Any:
        """Each input's gain and splits, with their spread over the folds."""
        return self._frame(self._native.importance)

    @cached_property
    def curves(self) -> Any:
        """Each metric by fold, seed and round."""
        return self._frame(self._native.curves)

    def confusion(self, threshold: float = 0.5) -> Confusion:
        """Recall, precision and the confusion matrix of a binary run's out-of-fold predictions."""
        counts = _native.Confusion(self._native, threshold)
        return Confusion(*(getattr(counts, field.name) for field in fields(Confusion)))

    def save(self, folder: FilePath) -> None:
        """Writes the run directory that the command line writes."""
        self._native.save(folder)

    def _predictions(self, table: Table | None) -> Array | None:
        return None if table is None else to_matrix(table, table.names[-self._native.outputs :])

    def _frame(self, table: Table | None) -> Any:
        return None if table is None else to_frame(table, self._library)


def _run(job: Callable[..., _native.Run], request: Request, data: Data, out: FilePath | None) -> Run:
    if out is not None:
        _native.check_run_folder(out)
    with Reporter(request.params) as listener:
        run = Run(job(request.tables(), request.options, listener), library_of(data))
    if out is not None:
        run.save(out)
    return run


def cross_validate(
    data: Data,
    target: str,
    params: Mapping[str, Any] | None = None,
    *,
    features: Program | None = None,
    out: FilePath | None = None,
    **options: Unpack[Options],
) -> Run:
    """K-fold training, as `foldboost cv`. `features` is a program or its Path, and `options` mirror the command's."""
    if options.get("valid") is not None:
        raise TypeError("cross_validate scores its own folds; `valid` is for fit")
    return _run(_native.cross_validate, Request(data, target, params, features, options), data, out)


def fit(
    data: Data,
    target: str,
    params: Mapping[str, Any] | None = None,
    *,
    features: Program | None = None,
    out: FilePath | None = None,
    **options: Unpack[Options],
) -> Run:
    """One model on all rows, as `foldboost train`. It is scored on `valid` if that is given."""
    return _run(_native.fit, Request(data, target, params, features, options), data, out)


def build_features(data: Data, features: Program, *, target: str | None, **options: Unpack[Options]) -> Any:
    """The frame with its built features added, as `foldboost features`.

    `target` is required so that a label is never read as an ordinary column by oversight: aggregates of it come out
    of fold. Pass None if the frame has no label.
    """
    for name in options.keys() & {"test", "test_join", "valid", "valid_join", "extra", "seeds", *TRAINING_OPTIONS}:
        raise TypeError(f"build_features takes no option '{name}'")
    if hasattr(data, "read_all"):  # An Arrow stream can be read only once.
        data = data.read_all()
    request = Request(data, target, {"verbosity": 0}, features, options)
    read, unread = data, list[str]()
    if options.get("join") is None:  # A join may match any column's name, however it is spelt.
        read, unread = only_columns(data, _native.columns_for_features(request.options, column_names(data)))
    with Reporter(request.params) as listener:
        table = _native.build_features(request.source(read, "the data", "join"), unread, request.options, listener)
    return with_new_columns(data, table)


def load(path: FilePath) -> Model:
    """The model in a model.fbm file or a run directory."""
    return Model(_native.Model.load(path))


def devices() -> str:
    """What was built in, which GPUs are usable, and if none, why."""
    return _native.describe_devices()
