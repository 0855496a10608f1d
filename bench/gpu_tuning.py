"""Profiles the GPU's trainer on each workload, and times it under other choices of FOLDBOOST_CUDA_TUNING."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
from same_bytes import as_frame
from workloads import WORKLOADS, Workload, choose, make_tables

import foldboost as fb

CHOICES = [
    "graph=0",
    "wave_width=16",
    "wave_width=64",
    "histogram_threads=256",
    "histogram_threads=1024",
    "unit_rows=512",
    "unit_rows=8192",
    "gather_percent=0",
    "gather_percent=100",
    "bundle_values=1",
    "bundle_values=32",
    "bundle_values=256",
]


@contextmanager
def stderr_into(file: IO[str]) -> Iterator[None]:
    """Also what native code writes."""
    usual = os.dup(sys.stderr.fileno())
    os.dup2(file.fileno(), sys.stderr.fileno())
    try:
        yield
    finally:
        os.dup2(usual, sys.stderr.fileno())
        os.close(usual)


def microseconds_per_tree(frame: pd.DataFrame, workload: Workload, choice: str, device: str) -> float:
    os.environ["FOLDBOOST_CUDA_TUNING"] = choice
    params = workload.params | {"num_iterations": workload.rounds, "verbosity": -1}
    folds = frame.index % workload.folds if workload.folds > 1 else (frame.index % 5 == 0) - 1
    run = fb.cross_validate(frame.assign(fold=folds), "y", params, split="column", fold_column="fold", device=device)
    trees = workload.rounds * workload.folds * int(str(params.get("num_class", 1)))
    return round(1e6 * float(run.seconds["train"]) / trees, 1)


def measure(name: str, frame: pd.DataFrame, options: argparse.Namespace) -> dict[str, Any]:
    workload = WORKLOADS[name]
    with tempfile.TemporaryFile("w+") as profile:
        with stderr_into(profile):  # Being first, this run also loads the kernels.
            microseconds_per_tree(frame, workload, "profile=1", options.device)
        profile.seek(0)
        table = profile.read()
    print(f"\n{name}\n{table}")
    times = {}
    for choice in ["", *options.choices]:
        times[choice or "default"] = time = microseconds_per_tree(frame, workload, choice, options.device)
        print(f"{choice or 'default':30}{time:10} us/tree", flush=True)
    return {"profile": table.splitlines(), "microseconds_per_tree": times}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=f"any of {', '.join(WORKLOADS)}")
    parser.add_argument("--choices", nargs="*", default=CHOICES, help="such as wave_width=32,unit_rows=1024")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--json", type=Path, help="where to save the results")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload called {', '.join(sorted(unknown))}")
    results = {}
    for name, table in make_tables(choose(options.workloads, "cuda"), 0, options.rows).items():
        results[name] = measure(name, as_frame(*table), options)
        if options.json:
            options.json.write_text(json.dumps(results) + "\n")


if __name__ == "__main__":
    main()
