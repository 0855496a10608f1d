"""The jobs around training: screening inputs before it, and blending runs after it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from foldboost import _native
from foldboost._columns import Data
from foldboost._frames import library_of, to_frame
from foldboost._options import Options, Program, Reporter, Request
from foldboost._params import canonical, param_list
from foldboost._saved import native_run
from foldboost.jobs import FilePath, Run

if TYPE_CHECKING:
    from typing_extensions import Unpack

_SCREEN_OPTIONS = {
    *("id", "time", "weight", "positive", "drop", "categorical", "join", "on", "test", "test_join"),
    *("folds", "device", "threads"),
}


@dataclass(frozen=True)
class Screening:
    """`table` has a row for each input, the worst first. `drop` suits the option of that name."""

    table: Any
    drop: list[str]
    metric: str
    chance: float  #: The last block's score for a constant prediction.


def screen(
    data: Data,
    target: str,
    params: Mapping[str, Any] | None = None,
    *,
    features: Program | None = None,
    max_drift: float | None = None,
    **options: Unpack[Options],
) -> Screening:
    """Each input's consistency over `time`, and its drift from `data` to `test`, as `foldboost screen`."""
    request = Request(data, target, params, features, options)
    for name in options.keys() - _SCREEN_OPTIONS:
        raise TypeError(f"screen takes no option '{name}'")
    with Reporter(request.params) as listener:
        result = _native.screen(request.tables(), request.options, max_drift, listener)
    return Screening(to_frame(result.table, library_of(data)), result.drop, result.metric, result.chance)


def blend(
    runs: Iterable[Run | FilePath],
    weights: Sequence[float] | None = None,
    *,
    rank: bool = False,
    out: FilePath | None = None,
    threads: int | None = None,
) -> Run:
    """The weighted mean of the runs' predictions, as `foldboost blend`. With no `weights`, they are fitted."""
    if isinstance(runs, str):
        raise TypeError("blend takes a list of runs")
    runs = list(runs)
    parts = [native_run(run) for run in runs]
    if out is not None:
        _native.check_run_folder(out)
        if os.path.exists(out) and any(os.path.samefile(out, run) for run in runs if not isinstance(run, Run)):
            raise _native.InputError(f"`out` would replace {out}, which is an input")
    params = canonical({"device": "cpu", "num_threads": threads})
    given = [] if weights is None else [float(weight) for weight in weights]
    with Reporter(params) as listener:
        native = _native.blend(parts, given, rank, param_list(params), listener)
    blended = Run(native, runs[0]._library if isinstance(runs[0], Run) else "pandas")
    if out is not None:
        blended.save(out)
    return blended


def load_run(folder: FilePath, library: str = "pandas") -> Run:
    """A saved run. Its tables are frames of that library: pandas, polars or pyarrow. Reading it needs pyarrow."""
    return Run(native_run(folder), library)
