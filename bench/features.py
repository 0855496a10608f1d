"""Building features from a frame, beside Polars, and how the cost grows with rows, group sizes and window widths.

bench/run.sh features.py [--device cuda] [--only polars|rows|groups|windows]

The table has the rows and the kinds of columns that uid features read in the `ieee` shape.
"""

import argparse
import contextlib
import io
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

import foldboost

ROWS = 590_000
COUNTS = [f"C{i}" for i in range(1, 15)]
DAYS = ["D4", "D10", "D15"]
AGGREGATES = [
    *[(name, column) for name in ("mean", "std") for column in ["amount", *COUNTS, *DAYS]],
    *[("nunique", column) for column in ("mail", "C13", "D4")],
    ("count", "amount"),
]
PROGRAM = "_uid = key(card1, addr1, floor(time / 86400) - D1)\n" + "\n".join(
    f"{column}_{name} = {name}({column}, by=_uid)" for name, column in AGGREGATES
)


def transactions(rows: int) -> pl.DataFrame:
    """About three rows to a customer, a few of whom have very many."""
    rng = np.random.default_rng(0)
    customers = rows * 2 // 5
    customer = (customers * rng.random(rows) ** 2).astype(int)
    seconds = np.sort(rng.integers(0, 182 * 86400, rows))
    columns = {
        "time": seconds,
        "card1": rng.integers(1000, 18_000, customers)[customer],
        "addr1": np.where(rng.random(customers) < 0.11, np.nan, rng.integers(100, 540, customers))[customer],
        "D1": (seconds // 86400 + rng.integers(0, 640, customers)[customer]).astype(float),
        "amount": rng.lognormal(4, 1, rows).round(2),
        "mail": rng.zipf(1.6, rows) % 60,
        **{name: (rng.zipf(1.8, rows) % 3000).astype(float) for name in COUNTS},
        **{name: np.where(rng.random(rows) < 0.2, np.nan, rng.integers(0, 800, rows)) for name in DAYS},
    }
    return pl.DataFrame(columns, nan_to_null=True)


def polars_statistic(name: str, column: str) -> pl.Expr:
    values = pl.col(column)
    statistic: pl.Expr = values.drop_nulls().n_unique() if name == "nunique" else getattr(values, name)()
    return statistic.alias(f"{column}_{name}")


def with_polars(frame: pl.DataFrame, join: bool) -> pl.DataFrame:
    keys = ["card1", "addr1", "opened"]
    frame = frame.with_columns(opened=pl.col("time") // 86400 - pl.col("D1"))
    wanted = [polars_statistic(name, column) for name, column in AGGREGATES]
    if join:
        return frame.join(
            frame.group_by(keys).agg(wanted), on=keys, how="left", nulls_equal=True, maintain_order="left"
        )
    return frame.with_columns(statistic.over(keys) for statistic in wanted)


def seconds(works: dict[str, Callable[[], object]], repeats: int = 5) -> dict[str, float]:
    """The median time of each, taken in turns."""
    taken: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(repeats):
        for name, work in works.items():
            start = time.perf_counter()
            work()
            taken[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in taken.items()}


def builder(frame: pl.DataFrame, program: str, device: str) -> Callable[[], pl.DataFrame]:
    def build() -> pl.DataFrame:
        with contextlib.redirect_stderr(io.StringIO()):  # Each call notes that there is no target.
            table: pl.DataFrame = foldboost.build_features(frame, program, target=None, time="time", device=device)
        return table

    return build


def show(times: dict[str, float]) -> None:
    first = next(iter(times.values()))
    for name, taken in times.items():
        print(f"  {name:32} {taken * 1000:8.0f} ms {taken / first:6.2f}x")


def beside_polars(device: str) -> None:
    frame = transactions(ROWS)
    ours = builder(frame, PROGRAM, device)
    names = [f"{column}_{name}" for name, column in AGGREGATES]
    np.testing.assert_allclose(ours()[names].to_numpy(), with_polars(frame, True)[names].to_numpy(), atol=1e-6)
    print(f"{len(AGGREGATES)} uid aggregates of {ROWS:,} rows")
    peers = {"Polars, over": lambda: with_polars(frame, False), "Polars, join": lambda: with_polars(frame, True)}
    show(seconds({"foldboost": ours, **peers}))


def time_and_memory(rows: int, device: str) -> tuple[float, float]:
    taken = seconds({"": builder(transactions(rows), PROGRAM, device)}, 3)[""]
    # Unlike getrusage's peak, this one is not inherited from the parent.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return taken, int(peak) / 1024


def more_rows(device: str) -> None:
    print("The same at ten times the rows; the peak is the whole process's")
    for rows in (ROWS, 10 * ROWS):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            taken, peak = pool.submit(time_and_memory, rows, device).result()
        print(f"  {rows:>9,} rows {taken * 1000:8.0f} ms {peak:8.0f} MiB")


def group_sizes(device: str) -> None:
    rows = 3_000_000
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"time": np.arange(rows), "id": rng.permutation(rows), "x": rng.normal(size=rows)})
    program = "_k = id % {}\na = mean(x, by=_k)\nb = std(x, by=_k)\nc = sum(x, by=_k, scope=past)"
    print(f"A mean, a deviation and a running sum of {rows:,} rows")
    show(seconds({f"groups: {n:,}": builder(frame, program.format(n), device) for n in (1, 1000, rows)}, 3))


def window_widths(device: str) -> None:
    frame = transactions(ROWS)
    program = "\n".join(f"{s}_ = {s}(amount, scope=past, window={{0}})" for s in ("mean", "std", "max", "nunique"))
    print(f"Four windows over one group of {ROWS:,} rows")
    widths = {"a minute": 60, "a day": 86400, "90 days": 90 * 86400}
    show(seconds({name: builder(frame, program.format(width), device) for name, width in widths.items()}, 3))


def main() -> None:
    parts = {"polars": beside_polars, "rows": more_rows, "groups": group_sizes, "windows": window_widths}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name, part in parts.items():
        if options.only in (None, name):
            part(options.device)


if __name__ == "__main__":
    main()
