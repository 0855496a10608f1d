"""What going through Python costs over the command line, on the same rows and parameters.

    python bench/python_overhead.py --executable build/foldboost

The command's time is the sum of its stages in metrics.json after reading the file, since Python starts from a frame.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import foldboost


def command_seconds(executable: str, command: str, folder: Path, rounds: int) -> float:
    arguments = [executable, command, str(folder / "rows.parquet"), "--target", "y", "--out", str(folder / command)]
    subprocess.run([*arguments, "-p", f"num_iterations={rounds}"], check=True, capture_output=True)
    stages = json.loads((folder / command / "metrics.json").read_text())["seconds"]
    return float(sum(taken for stage, taken in stages.items() if stage not in ("read", "write", "total")))


def python_seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--executable", default="foldboost")
    for name, default in {"rows": 100_000, "columns": 30, "rounds": 100, "repeats": 5}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()

    rng = np.random.default_rng(0)
    x = rng.normal(size=(options.rows, options.columns))
    y = (np.sin(x).sum(axis=1) + rng.normal(size=options.rows) > 0).astype(int)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    polars = pl.from_pandas(frame)
    params = {"objective": "binary", "metric": "auc", "num_iterations": options.rounds, "verbosity": -1}
    calls: dict[str, tuple[str, Callable[[], object]]] = {
        "cross_validate, pandas": ("cv", lambda: foldboost.cross_validate(frame, "y", params).oof),
        "cross_validate, Polars": ("cv", lambda: foldboost.cross_validate(polars, "y", params).oof),
        "cv, NumPy": ("cv", lambda: foldboost.cv(params, foldboost.Dataset(x, y))),
        "train, NumPy": ("train", lambda: foldboost.train(params, foldboost.Dataset(x, y))),
    }

    print("| Call | Python, s | Command, s | Cost |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        frame.to_parquet(Path(name) / "rows.parquet")
        for title, (command, work) in calls.items():
            runs = [
                (python_seconds(work), command_seconds(options.executable, command, Path(name), options.rounds))
                for _ in range(options.repeats)
            ]
            python, native = (statistics.median(times) for times in zip(*runs, strict=True))
            print(f"| {title} | {python:.3f} | {native:.3f} | {python / native - 1:+.1%} |", flush=True)


if __name__ == "__main__":
    main()
