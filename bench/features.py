"""Building features beside Polars and pandas, and how the cost grows with rows, group sizes and window widths.

bench/run.sh features.py [--device cuda] [--only polars|pandas|files|shapes|rows|groups|windows]

The table has the rows and the kinds of columns that uid features read in the `ieee` shape.
"""

import argparse
import contextlib
import io
import itertools
import multiprocessing
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import polars as pl

import foldboost

Frame = TypeVar("Frame", pl.DataFrame, pd.DataFrame)

ROWS = 590_000
IEEE_COLUMNS = 430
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


def with_pandas(frame: pd.DataFrame) -> pd.DataFrame:
    groups = frame.groupby(["card1", "addr1", frame["time"] // 86400 - frame["D1"]], dropna=False, sort=False)
    built = {f"{column}_{name}": groups[column].transform(name) for name, column in AGGREGATES}
    return pd.concat([frame, pd.DataFrame(built, copy=False)], axis=1)


def seconds(works: dict[str, Callable[[], object]], repeats: int = 5) -> dict[str, float]:
    """The median time of each, taken in turns."""
    taken: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(repeats):
        for name, work in works.items():
            start = time.perf_counter()
            work()
            taken[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in taken.items()}


def builder(frame: Frame, program: str, device: str, **options: Any) -> Callable[[], Frame]:
    options = {"target": None, "time": "time", "device": device} | options

    def build() -> Frame:
        with contextlib.redirect_stderr(io.StringIO()):  # Each call notes that there is no target.
            table: Frame = foldboost.build_features(frame, program, **options)
        return table

    return build


def show(times: dict[str, float]) -> None:
    first = next(iter(times.values()))
    for name, taken in times.items():
        print(f"  {name:32} {taken * 1000:8.1f} ms {taken / first:6.2f}x")


def uid_frames() -> Iterator[tuple[pl.DataFrame, int]]:
    """Each with its number of repeats: the columns that are read, then among as many as `ieee` has, then few rows."""
    frame = transactions(ROWS)
    yield frame, 7
    unread = pl.col("D4").cast(pl.Float32)
    yield frame.with_columns(**{f"V{i}": unread for i in range(IEEE_COLUMNS - frame.width)}), 5
    yield transactions(1000), 101


def race(frame: Frame, device: str, peers: Mapping[str, Callable[[], Frame]], repeats: int) -> None:
    ours = builder(frame, PROGRAM, device)
    names = [f"{column}_{name}" for name, column in AGGREGATES]
    for peer in peers.values():
        np.testing.assert_allclose(ours()[names].to_numpy(), peer()[names].to_numpy(), atol=1e-6)
    print("{} uid aggregates of {:,} rows and {} columns".format(len(names), *frame.shape))
    show(seconds({"foldboost": ours, **peers}, repeats))


def beside_polars(device: str) -> None:
    for frame, repeats in uid_frames():
        peers = {f"Polars, {way}": partial(with_polars, frame, way == "join") for way in ("over", "join")}
        race(frame, device, peers, repeats)


def beside_pandas(device: str) -> None:
    for frame, repeats in uid_frames():
        table = frame.to_pandas()
        race(table, device, {"pandas": partial(with_pandas, table)}, repeats)


def from_files(device: str) -> None:
    """The command, start-up included, beside a Polars that has started already."""
    frame = transactions(ROWS)

    def polars_job(source: Path, out: Path) -> None:
        getattr(with_polars(getattr(pl, f"read_{out.suffix[1:]}")(source), False), f"write_{out.suffix[1:]}")(out)

    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "uid.features")
        program.write_text(PROGRAM)
        for kind in ("parquet", "csv"):
            source, out = Path(folder, f"in.{kind}"), Path(folder, f"out.{kind}")
            getattr(frame, f"write_{kind}")(source)
            command = ["foldboost", "features", source, "--features", program, "--out", out, "--device", device]
            ours = partial(subprocess.run, command, check=True, capture_output=True)
            print(f"The uid aggregates from one {kind} file to another")
            show(seconds({"foldboost": ours, "Polars": partial(polars_job, source, out)}, 3))


def other_programs() -> dict[str, tuple[str, dict[str, pl.Expr]]]:
    """Each in our language, and as Polars would most simply do it for rows in order of time."""
    amount, label = pl.col("amount"), pl.col("y")
    moving = ("sum", "mean", "std", "max")

    def aggregates(key: str) -> tuple[str, dict[str, pl.Expr]]:
        pairs = [*itertools.product(("mean", "std", "max"), ("amount", "C1", "D4")), ("nunique", "mail")]
        text = "\n".join(f"{column}_{name} = {name}({column}, by={key})" for name, column in pairs)
        return text, {f"{column}_{name}": polars_statistic(name, column).over(key) for name, column in pairs}

    def windows(key: str | None) -> tuple[str, dict[str, pl.Expr]]:
        text = "\n".join(f"{name}_ = {name}(amount, by={key or 0}, scope=past, window=604800)" for name in moving)
        rolling = {name: getattr(amount, f"rolling_{name}_by")("time", "604800i", closed="left") for name in moving}
        return text, {name: each.over(key) if key else each for name, each in rolling.items()}

    def out_of_fold(key: str) -> pl.Expr:
        fold = pl.int_range(pl.len()) % 5
        others = label.sum().over(key) - label.sum().over(key, fold)
        return (others + 20 * label.mean()) / (pl.len().over(key) - pl.len().over(key, fold) + 20)

    keys = ("card1", "account", "mail")
    return {
        "10 aggregates, 5 groups": aggregates("product"),
        "10 aggregates, 17,000 groups": aggregates("card1"),
        "the same by a text key": aggregates("card_text"),
        "a mode": ("a = mode(mail, by=card1)", {"a": pl.col("mail").mode().min().over("card1")}),
        "4 windows by card": windows("card1"),
        "4 windows of all rows": windows(None),
        "2 running totals": (
            "a = sum(amount, by=account, scope=past)\nb = max(amount, by=account, scope=past)",
            {"a": amount.cum_sum().shift().over("account"), "b": amount.cum_max().shift().over("account")},
        ),
        "2 lags": (
            "a = time - lag(time, by=account)\nb = lag(amount, by=account)",
            {"a": pl.col("time").diff().over("account"), "b": amount.shift().over("account")},
        ),
        "3 target means": (
            "\n".join(f"{key}_risk = mean(y, by={key}, smooth=20)" for key in keys),
            {f"{key}_risk": out_of_fold(key) for key in keys},
        ),
        "a key as a category": (
            "a = key(card1, mail)",
            {"a": pl.format("{}|{}", "card1", "mail").cast(pl.Categorical)},
        ),
        "4 row formulas": (
            'a = log1p(amount)\nb = amount / C1\nc = time // 3600 % 24\nd = row_mean(cols("C*"))',
            {
                "a": amount.log1p(),
                "b": amount / pl.col("C1"),
                "c": pl.col("time") // 3600 % 24,
                "d": pl.mean_horizontal(COUNTS),
            },
        ),
    }


def other_shapes(device: str) -> None:
    card = pl.col("card1")
    frame = transactions(ROWS).with_columns(
        y=np.random.default_rng(1).random(ROWS) < 0.035,
        product=card % 5,
        card_text=pl.format("card {}", card),
        account=card * 1000 + pl.col("addr1").fill_null(0),
    )
    print(f"Other programs on {ROWS:,} rows: foldboost, then Polars")
    for name, (program, columns) in other_programs().items():
        labels: dict[str, Any] = {"target": "y", "split": "shuffle"} if "(y," in program else {}
        build = builder(frame, program, device, **labels)
        ours, peer = seconds({"ours": build, "peer": partial(frame.with_columns, **columns)}, 3).values()
        print(f"  {name:32} {ours * 1000:8.1f} ms {peer * 1000:8.1f} ms {peer / ours:6.2f}x")


def time_and_memory(rows: int, device: str | None) -> tuple[float, float]:
    """With no device, those of Polars."""
    frame = transactions(rows)
    taken = seconds({"": builder(frame, PROGRAM, device) if device else partial(with_polars, frame, False)}, 3)[""]
    # Unlike getrusage's peak, this one is not inherited from the parent.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return taken, int(peak) / 1024


def more_rows(device: str) -> None:
    print("The uid aggregates at ten times the rows; the peak is the whole process's")
    for rows, (name, where) in itertools.product((ROWS, 10 * ROWS), {"foldboost": device, "Polars": None}.items()):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            taken, peak = pool.submit(time_and_memory, rows, where).result()
        print(f"  {rows:>9,} rows, {name:10} {taken * 1000:8.0f} ms {peak:8.0f} MiB")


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
    parts = {
        "polars": beside_polars,
        "pandas": beside_pandas,
        "files": from_files,
        "shapes": other_shapes,
        "rows": more_rows,
        "groups": group_sizes,
        "windows": window_widths,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name, part in parts.items():
        if options.only in (None, name):
            part(options.device)


if __name__ == "__main__":
    main()
