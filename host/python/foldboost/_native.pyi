"""The extension module, built from the C++ files beside this package."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Floats: TypeAlias = NDArray[np.float64]
_ParamList: TypeAlias = Sequence[tuple[str, str]]
_Path: TypeAlias = str | os.PathLike[str]

__version__: str

class InputError(ValueError): ...

class Column:
    @staticmethod
    def from_text(indices: _Array, words: Sequence[str], /) -> Column: ...
    @property
    def words(self) -> list[str] | None: ...
    def cells(self) -> _Array: ...

class Table:
    columns: list[Column]
    names: list[str]
    rows: int
    width: int
    device: int
    @staticmethod
    def from_array(array: Any, /) -> Table: ...
    @staticmethod
    def from_columns(columns: Sequence[Column], names: Sequence[str], source: str = ...) -> Table: ...
    @staticmethod
    def from_stream(capsule: object, source: str, /) -> Table: ...
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...

class Forest:
    outputs: int
    rounds: int
    names: list[str]
    objective: str
    def predict(self, table: Table, first: int, count: int, threads: int, raw: bool, /) -> _Floats: ...
    def leaves(self, table: Table, first: int, count: int, threads: int, /) -> NDArray[np.int32]: ...
    def shap(self, table: Table, first: int, count: int, threads: int, /) -> _Floats: ...
    def importance(self, count: int, /) -> tuple[_Floats, NDArray[np.int64]]: ...
    def cut(self, first: int, count: int, /) -> Forest: ...
    @staticmethod
    def joined(parts: Sequence[Forest], /) -> Forest: ...
    def to_lightgbm(self) -> tuple[str, str]: ...
    @staticmethod
    def from_lightgbm(text: bytes, /) -> Forest: ...

class Params:
    objective: str
    num_class: int
    metrics: list[tuple[str, bool]]
    num_iterations: int
    early_stopping_round: int
    early_stopping_min_delta: float
    num_threads: int
    verbosity: int
    def __init__(self, given: _ParamList, /) -> None: ...
    def bins_like(self, other: Params, /) -> bool: ...

class ParamInfo:
    name: str
    aliases: list[str]
    values: str
    default: str
    help: str

class Bins:
    @staticmethod
    def make(
        fits: Sequence[Sequence[tuple[Table, _Array | None]]], categorical: Sequence[bool], params: Params, /
    ) -> Bins: ...

class Batch:
    def __init__(
        self,
        bins: Bins,
        targets: Sequence[Sequence[tuple[_Array, _Array | None, _Array | None]]],
        params: Params,
        score_training: bool,
        first_round: int,
        /,
    ) -> None: ...
    def advance(self, rounds: int, /) -> None: ...
    def scores(self, fit: int, of_set: int, raw: bool, /) -> _Floats: ...
    def set_gradients(self, fit: int, gradients: _Array, hessians: _Array, /) -> None: ...
    def curves(self, fit: int, first: int, /) -> list[list[float]]: ...
    def forest(self, fit: int, /) -> Forest: ...

class Source:
    def __init__(self, table: Table, joins: Sequence[Table], /) -> None: ...

class JobTables:
    teacher: Run
    def __init__(self, train: Source, valid: Source | None, test: Source | None, extra: Sequence[Table], /) -> None: ...

class DataOptions:
    target: str
    id: str
    time: str
    weight: str
    positive: str
    extra_target: str
    uid: str
    on: list[list[str]]
    drop: list[str]
    categorical: list[str]
    features: str

class FoldOptions:
    folds: int
    gap: float
    group: str
    fold_column: str
    fold_seed: int
    def set_split(self, name: str, /) -> None: ...

class Cut:
    def __init__(self, below: float | None, above: float | None, /) -> None: ...

class RowOptions:
    def __init__(self, undersample: float | None, oversample: float | None, extra: Cut, pseudo: Cut, /) -> None: ...

class ResultOptions:
    def __init__(self, average_by_uid: bool, threshold: float | None, top_k: int | None, /) -> None: ...

class JobOptions:
    def __init__(
        self,
        data: DataOptions,
        folds: FoldOptions,
        params: _ParamList,
        seeds: int,
        rows: RowOptions,
        results: ResultOptions,
        /,
    ) -> None: ...

class Progress:
    stage: str
    fraction: float
    round: int
    metric: str
    score: float | None

class Listener:
    def __init__(self, note: Callable[[str], None], progress: Callable[[Progress], None], /) -> None: ...

class Model:
    target: str
    classes: list[str]
    params: list[tuple[str, str]]
    columns: list[str]
    folds: list[int]
    def predict(
        self,
        rows: Source,
        fold: int | None,
        contributions: bool,
        on: Sequence[Sequence[str]],
        params: _ParamList,
        listener: Listener,
        /,
    ) -> Table: ...
    def save(self, path: _Path, /) -> None: ...
    @staticmethod
    def load(path: _Path, /) -> Model: ...

class Run:
    model: Model
    outputs: int
    metric: str
    fold_scores: list[float]
    mean: float
    deviation: float
    oof_score: float
    best_iterations: list[int]
    oof: Table | None
    test: Table | None
    importance: Table
    curves: Table | None
    oof_details: Table | None
    device: str
    seconds: list[tuple[str, float]]
    def submitted(self) -> Table | None: ...
    def metrics_json(self) -> str: ...
    def save(self, folder: _Path, /) -> None: ...

class Screening:
    table: Table
    drop: list[str]
    metric: str
    chance: float

class Confusion:
    threshold: float
    recall: float
    precision: float
    true_positives: float
    false_positives: float
    false_negatives: float
    true_negatives: float
    def __init__(self, run: Run, threshold: float, /) -> None: ...

class ScoredRows:
    def __init__(self, run: Run, /) -> None: ...
    def labels(self) -> _Floats: ...
    def weights(self) -> _Floats: ...
    def predictions(self) -> _Floats: ...
    def fold(self, index: int, /) -> NDArray[np.uint32]: ...
    def score(self, rows: _Array, /) -> float: ...

def suggestion(name: str, known: Sequence[str], /) -> str: ...
def canonical_param(name: str, /) -> str: ...
def check_targets(labels: _Array, weights: _Array | None, params: Params, scored: bool, name: str, /) -> None: ...
def metric_values(labels: _Array, weights: _Array | None, params: Params, predictions: _Array, /) -> list[float]: ...
def param_infos() -> list[ParamInfo]: ...
def inert_params() -> list[str]: ...
def unsupported_params() -> list[str]: ...
def cross_validate(tables: JobTables, options: JobOptions, listener: Listener, /) -> Run: ...
def fit(tables: JobTables, options: JobOptions, listener: Listener, /) -> Run: ...
def build_features(rows: Source, options: JobOptions, listener: Listener, /) -> Table: ...
def screen(tables: JobTables, options: JobOptions, max_drift: float | None, listener: Listener, /) -> Screening: ...
def blend(
    runs: Sequence[Run], weights: Sequence[float], rank: bool, params: _ParamList, listener: Listener, /
) -> Run: ...
def explain(run: Run, /) -> list[tuple[Table, Table]]: ...
def top_classes(model: Model, predictions: Table, k: int, /) -> Table: ...
def load_run(folder: _Path, reader: Callable[[Path, list[str]], Table], /) -> Run: ...
def check_run_folder(folder: _Path, /) -> None: ...
def describe_devices() -> str: ...
def write_file(path: _Path, text: str, /) -> None: ...
