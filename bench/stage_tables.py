"""The tables that stages.py times on, and what a stage is."""

from __future__ import annotations

import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

LEAST_SECONDS = 0.03
FORMS = ("float32", "float64", "float32 by column", "float64 by column", "pandas", "Polars")


class Timing(NamedTuple):
    seconds: float
    peak_megabytes: float | None = None  # Known only for a process of its own.


#: What each engine does for one stage, with foldboost's first.
Race = dict[str, Callable[[], Timing]]

#: Stages by name. A stage prepares its data and models only if it is chosen.
Stages = dict[str, Callable[[], Race]]


def timer(call: Callable[[], object]) -> Callable[[], Timing]:
    def timed() -> Timing:
        once = timeit.timeit(call, number=1)
        calls = int(LEAST_SECONDS / once)
        return Timing(timeit.timeit(call, number=calls) / calls if calls else once)

    return timed


@dataclass
class Shape:
    rows: int
    columns: int
    categorical: int = 0  # The first columns, with 10 to 2,000 categories.
    leaves: int = 31
    rounds: int = 100
    fitted_rows: int = 20_000  # The models that predict are trained on no more.

    @cached_property
    def table(self) -> tuple[Any, Any]:
        """Numbers of a few digits, as files hold them, a tenth of them missing, and a binary label."""
        rng = np.random.default_rng(0)
        x = rng.standard_normal((self.rows, self.columns), np.float32).round(3)
        for column, count in enumerate(np.geomspace(10, 2_000, self.categorical)):
            x[:, column] = np.floor(count * rng.random(self.rows) ** 2)
        y = np.sin(x[:, :20] * 2).sum(axis=1) + x[:, -1] * x[:, -2] + rng.normal(size=self.rows) > 0
        x[rng.random(x.shape, np.float32) < 0.1] = np.nan
        return x, y.astype(np.int64)

    @cached_property
    def frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(self.table[0].astype(np.float64).round(3)).add_prefix("x")
        for name in frame.columns[: self.categorical]:
            codes = frame[name].fillna(-1).astype(int)
            frame[name] = pd.Categorical.from_codes(codes, [f"c{i:04}" for i in range(codes.max() + 1)])
        return frame

    def data(self, form: str, rows: int | None = None) -> Any:
        """The first rows, in one of FORMS. An array holds the categories' codes."""
        if form == "pandas":
            return self.frame[:rows]
        if form == "Polars":
            enums = {
                name: pl.Enum(cells.cat.categories) for name, cells in self.frame.select_dtypes("category").items()
            }
            return pl.from_pandas(self.frame[:rows], schema_overrides=enums)
        return np.array(self.table[0][:rows], form.split()[0], order="F" if "column" in form else "C")


SHAPES = {
    "tiny": Shape(1_000, 30),
    "usual": Shape(300_000, 30),
    "tall": Shape(6_000_000, 8, rounds=20),
    "categorical": Shape(100_000, 30, categorical=10, leaves=255, rounds=50),
    "wide": Shape(5_000, 2_000, rounds=30, fitted_rows=1_000),
    "leafy": Shape(50_000, 30, leaves=1_000, rounds=30),
}
