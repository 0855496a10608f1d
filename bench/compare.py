"""Trains foldboost and its peers in turn on the same rows, folds and threads, and prints ratios, scores and memory."""

import argparse
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from engines import ENGINES, Job
from results import Result, draw_chart, print_table, summarise
from workloads import OTHER_WORKLOADS, WORKLOADS, Matrix, Vector, Workload, choose, from_file, make_tables

PEERS = {"cpu": "lightgbm,xgboost", "cuda": "lightgbm,xgboost,catboost,bonsai,falcata"}
HELD_OUT_SHARE = 0.2


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ", ".join(WORKLOADS | OTHER_WORKLOADS)
    parser.add_argument("workloads", nargs="*", help=f"any of {names}; by default the first {len(WORKLOADS)}")
    parser.add_argument("--file", type=Path, help="a CSV or Parquet file of your own, in place of the workloads")
    parser.add_argument("--target", help="its label column")
    parser.add_argument("--params", type=json.loads, default={}, help="LightGBM parameters, as JSON, that replace ours")
    parser.add_argument(
        "--job", choices=["folds", "fit"], default="folds", help="K folds, or one fit on 80%% of the rows"
    )
    parser.add_argument("--peers", help=f"any of {', '.join(list(ENGINES)[1:])}, with commas, or all")
    parser.add_argument("--device", choices=list(PEERS), default="cpu")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3, help="each has its own training seed")
    parser.add_argument("--rows", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--rounds", type=float, default=1, help="multiplies the number of rounds")
    parser.add_argument("--table-seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=3600, help="seconds for one engine's run")
    parser.add_argument("--json", type=Path, help="where to save the results")
    parser.add_argument("--chart", type=Path, help="where to draw score against time, as SVG or PNG")
    options = parser.parse_args()
    peers = options.peers or PEERS[options.device]
    options.engines = list(ENGINES) if peers == "all" else ["foldboost", *filter(None, peers.split(","))]
    for name in {*options.workloads, *options.engines} - {*WORKLOADS, *OTHER_WORKLOADS, *ENGINES}:
        parser.error(f"there is no workload or peer called {name}")
    if (options.file is None) != (options.target is None):
        parser.error("--file and --target go together")
    return options


def save_job(workload: Workload, table: tuple[Matrix, Vector], options: argparse.Namespace, folder: Path) -> Job:
    x, y = table
    # Rows are dealt out in the order of their labels, which stratifies the folds.
    place = np.empty(len(y), dtype=np.int64)
    place[np.lexsort((np.random.default_rng(0).random(len(y)), y))] = np.arange(len(y))
    if options.job == "folds" and workload.folds > 1:
        fold = place % workload.folds
    else:
        fold = np.where(place % round(1 / HELD_OUT_SHARE) == 0, 0, -1)
    arrays: dict[str, np.ndarray] = {"x": np.ascontiguousarray(x), "y": y, "fold": fold}
    paths = {key: str(folder / f"{key}.npy") for key in arrays}
    for key, array in arrays.items():
        np.save(paths[key], array)
    rounds = max(1, round(workload.rounds * options.rounds))
    return Job(
        paths, workload.params | options.params, workload.categorical, rounds, options.threads, options.device, 0
    )


def run_engine(engine: str, job: Job, folder: Path, timeout: float) -> dict[str, Any]:
    spec = folder / "job.json"
    spec.write_text(json.dumps(dataclasses.asdict(job)))
    command = [sys.executable, str(Path(__file__).with_name("engines.py")), engine, str(spec)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired:
        return {"failure": f"took over {timeout:g} s"}
    if done.returncode != 0:
        return {"failure": (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1][:160]}
    return dict(json.loads(done.stdout.splitlines()[-1]))


def compare(name: str, workload: Workload, table: tuple[Matrix, Vector], options: argparse.Namespace) -> list[Result]:
    runs: dict[str, list[dict[str, Any]]] = {engine: [] for engine in options.engines}
    with tempfile.TemporaryDirectory() as folder:
        job = save_job(workload, table, options, Path(folder))
        for seed in range(options.repeats):
            for engine, done in runs.items():
                if not any("failure" in run for run in done):
                    done.append(run_engine(engine, dataclasses.replace(job, seed=seed), Path(folder), options.timeout))
    return [summarise(name, job, engine, done, runs["foldboost"]) for engine, done in runs.items()]


def main() -> None:
    options = parse_options()
    chosen = choose(options.workloads, options.device)
    if options.file:
        chosen = {options.file.name: from_file(options.file, options.target)}
    tables = make_tables(chosen, options.table_seed, options.rows)
    results: list[Result] = []
    for name, workload in chosen.items():
        latest = compare(name, workload, tables.pop(name), options)
        print_table(latest, header=not results)
        results += latest
        if options.json:
            options.json.write_text(json.dumps([dataclasses.asdict(result) for result in results]) + "\n")
    if options.chart:
        draw_chart(results, options.chart)
    if any(result.failure for result in results if result.engine == "foldboost"):
        sys.exit(1)


if __name__ == "__main__":
    main()
