"""The keyword arguments of the jobs. They mirror the command line's options, which docs/cli.md describes."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

from foldboost import _native
from foldboost._columns import Data
from foldboost._frames import column_names, job_table, number_categories
from foldboost._params import canonical, param_list
from foldboost._saved import native_run

Names: TypeAlias = str | Sequence[str]

#: A feature program's text, or the Path of its file.
Program: TypeAlias = str | os.PathLike[str]

_QUIET_SECONDS = 2  # A shorter job shows no progress.


class Options(TypedDict, total=False):
    """`join`, `test_join`, `valid_join` and `extra` take a frame or a list of frames."""

    id: str | None
    time: str | None
    weight: str | None
    positive: str | float | None
    drop: Names | None
    categorical: Names | None
    join: Data
    on: str | Sequence[Names] | None
    test: Data
    test_join: Data
    valid: Data
    valid_join: Data
    extra: Data
    extra_target: str | None
    split: str | None
    folds: int
    gap: float
    group: str | None
    fold_column: str | None
    fold_seed: int
    seeds: int
    undersample: float | None
    oversample: float | None
    teacher: Any  # A Run, or its directory.
    extra_below: float | None
    extra_above: float | None
    pseudo_below: float | None
    pseudo_above: float | None
    uid: str | None
    average_by_uid: bool
    threshold: float | None
    top_k: int | None
    device: str | None
    threads: int | None


TRAINING_OPTIONS = (
    *("undersample", "oversample", "teacher", "extra_below", "extra_above", "pseudo_below", "pseudo_above"),
    *("uid", "average_by_uid", "threshold", "top_k"),
)
_COLUMN_OPTIONS = ("id", "time", "weight", "extra_target", "uid")
_FOLD_OPTIONS = ("folds", "gap", "group", "fold_column", "fold_seed")
_WHOLE_OPTIONS = ("folds", "fold_seed", "seeds", "top_k")
_REAL_OPTIONS = (
    "gap",
    "threshold",
    "undersample",
    "oversample",
    "extra_below",
    "extra_above",
    "pseudo_below",
    "pseudo_above",
)
_NEEDS = {"test_join": "test", "valid_join": "valid", "on": "join"}


def listed(items: Any) -> list[Any]:
    if items is None:
        return []
    return list(items) if isinstance(items, list | tuple) else [items]


def _names(names: Any, frames: Sequence[Data]) -> list[str]:
    """As on the command line, commas part a string's names, unless the whole of it matches a column."""
    if not isinstance(names, str):
        return [str(name) for name in (names if isinstance(names, Iterable) else listed(names))]
    columns = (name for frame in frames for name in column_names(frame))
    if "," not in names or any(name == names or fnmatchcase(name, names) for name in columns):
        return [names]
    return [name.strip() for name in names.split(",") if name.strip()]


def join_keys(on: Any, frames: Sequence[Data]) -> list[list[str]]:
    """A name or a list of names is the key of every join; a list of lists has one for each."""
    keys = listed(on)
    if all(isinstance(key, str) for key in keys):
        return [_names(on, frames)] if keys else []
    return [_names(key, frames) for key in keys]


def _check_types(given: dict[str, Any]) -> None:
    """Also turns NumPy's numbers into Python's, and columns' labels into text."""
    kinds: list[tuple[Sequence[str], Any, type, str]] = [
        (_WHOLE_OPTIONS, Integral, int, "a whole number"),
        (_REAL_OPTIONS, Real, float, "a number"),
        ((*_COLUMN_OPTIONS, "group", "fold_column"), str | Real | tuple, str, "the name of a column"),
    ]
    for names, accepted, plain, wanted in kinds:
        for name in given.keys() & names:
            if not isinstance(value := given[name], accepted):
                hint = "; choose the kind of folds with split=, or give your own with fold_column=" * (name == "folds")
                raise _native.InputError(f"{name}= takes {wanted}, not a {type(value).__name__}{hint}")
            if plain is int and abs(int(value)) >= 2 ** (63 if name == "fold_seed" else 31):
                raise _native.InputError(f"{name}={value} is out of range")
            given[name] = plain(value)


class Request:
    """A job's arguments as the engine takes them."""

    def __init__(
        self,
        data: Data,
        target: str | None,
        params: Mapping[str, Any] | None,
        features: Program | None,
        options: Options,
    ) -> None:
        for name in options.keys() - Options.__annotations__.keys():
            raise TypeError(f"unknown option '{name}'{_native.suggestion(name, list(Options.__annotations__))}")
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        for name, needed in _NEEDS.items():
            if name in given and needed not in given:
                raise _native.InputError(f"{name}= needs {needed}=")
        _check_types(given)
        self._given, self._data = given, data
        self.params = canonical(params) | canonical(
            {"device": given.get("device"), "num_threads": given.get("threads")}
        )
        folds = _native.FoldOptions()
        for name in given.keys() & _FOLD_OPTIONS:
            setattr(folds, name, given[name])
        if "split" in given:
            folds.set_split(str(given["split"]))
        columns = self._data_options(target, features)
        cuts = [_native.Cut(given.get(f"{name}_below"), given.get(f"{name}_above")) for name in ("extra", "pseudo")]
        rows = _native.RowOptions(given.get("undersample"), given.get("oversample"), *cuts)
        results = _native.ResultOptions(bool(given.get("average_by_uid")), given.get("threshold"), given.get("top_k"))
        self.options = _native.JobOptions(columns, folds, param_list(self.params), given.get("seeds", 1), rows, results)

    def _data_options(self, target: str | None, features: Program | None) -> _native.DataOptions:
        given = self._given
        columns = _native.DataOptions()
        for name in given.keys() & _COLUMN_OPTIONS:
            setattr(columns, name, given[name])
        positive = given.get("positive", "")
        columns.target = "" if target is None else str(target)
        columns.positive = str(int(positive) if isinstance(positive, bool) else positive)
        if isinstance(features, os.PathLike):
            columns.features, columns.features_source = Path(features).read_text("utf-8-sig"), os.fspath(features)
        elif isinstance(features, str):
            columns.features = features
        elif features:
            raise _native.InputError(f"features= takes a program's text or its Path, not a {type(features).__name__}")
        frames = [self._data, *listed(given.get("join"))]
        columns.on = join_keys(given.get("on"), frames)
        columns.drop = _names(given.get("drop"), frames)
        roles = {columns.target, columns.id, columns.time, columns.weight, given.get("fold_column")}
        declared = [name for frame in frames for name in number_categories(frame)]
        columns.categorical = _names(given.get("categorical"), frames) + [
            name for name in declared if name not in roles
        ]
        return columns

    def source(self, data: Data, name: str, join: str) -> _native.Source:
        return _native.Source(job_table(data, name), [job_table(each, join) for each in listed(self._given.get(join))])

    def tables(self) -> _native.JobTables:
        valid, test = (
            self.source(self._given[name], name, f"{name}_join") if name in self._given else None
            for name in ("valid", "test")
        )
        extra = [job_table(each, "extra") for each in listed(self._given.get("extra"))]
        tables = _native.JobTables(self.source(self._data, "the data", "join"), valid, test, extra)
        if "teacher" in self._given:
            tables.teacher = native_run(self._given["teacher"])
        return tables


class Reporter:
    """Writes a job's notes to stderr, and its progress too if someone is watching. Use it in a `with`."""

    def __init__(self, params: Mapping[str, Any]) -> None:
        self._verbosity = int(params.get("verbosity", 1))
        self._watched = self._verbosity > 0 and ("ipykernel" in sys.modules or sys.stderr.isatty())
        self._start = time.monotonic()
        self._shown = ""

    def __enter__(self) -> _native.Listener:
        return _native.Listener(self._note, self._progress)

    def __exit__(self, *_: object) -> None:
        self._show("")

    def _note(self, message: str) -> None:
        if self._verbosity >= 0:
            self._show("")
            print(message, file=sys.stderr)

    def _progress(self, state: _native.Progress) -> None:
        if self._watched and time.monotonic() > self._start + _QUIET_SECONDS:
            score = "" if state.score is None else f", round {state.round}, {state.metric} {state.score:.5f}"
            self._show(f"{state.fraction:.0%} {state.stage}{score}")

    def _show(self, line: str) -> None:
        if line != self._shown:
            print(f"\r{line:{len(self._shown)}}\r", end="", file=sys.stderr, flush=True)
            self._shown = line
