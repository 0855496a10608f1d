"""From CSV files to a submission on the `ieee` shape: the executable, against Polars and then LightGBM for each fold.

Both read the same files, build the same two customer features inside each fold, train on the same five folds with
AUC every round, and average the folds' predictions for the test rows.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from workloads import WORKLOADS

FOLDS = 5
TEST_SHARE = 0.2
ROWS_PER_CUSTOMER = 6
FEATURES = "uid_count = count(by=uid)\nuid_amount = mean(x0, by=uid)\n"


def write_files(folder: Path, scale: float) -> None:
    x, y = WORKLOADS["ieee"].table(scale=scale * (1 + TEST_SHARE))
    rows = np.arange(len(y))
    customers = np.random.default_rng(0).integers(len(y) // ROWS_PER_CUSTOMER, size=len(y))
    table = pl.DataFrame(x, schema=[f"x{i}" for i in range(x.shape[1])], orient="row", nan_to_null=True)
    table = table.fill_nan(None).with_columns(id=rows, uid=customers, fold=rows % FOLDS, y=y.astype(np.int8))
    training = round(len(y) / (1 + TEST_SHARE))
    table[:training].write_csv(folder / "train.csv")
    table[training:].drop("y", "fold").write_csv(folder / "test.csv")
    (folder / "uid.features").write_text(FEATURES)


def polars_and_lightgbm() -> None:
    import lightgbm as lgb  # noqa: PLC0415

    params = json.loads(Path("params.json").read_text()) | {"verbose": -1}
    inputs = [name for name in pl.read_csv("test.csv", n_rows=1).columns if name.startswith("x")]
    train, test = (
        pl.read_csv(f"{name}.csv", schema_overrides=dict.fromkeys(inputs, pl.Float32)) for name in ("train", "test")
    )

    def matrix(rows: pl.DataFrame, customers: pl.DataFrame) -> np.ndarray:
        joined = rows.join(customers, on="uid", how="left", maintain_order="left")
        return joined.select(*inputs, pl.col("uid_count").fill_null(0).cast(pl.Float32), "uid_amount").to_numpy()

    predictions, scores = np.zeros(len(test)), []
    for fold in range(FOLDS):
        fitted, scored = train.filter(pl.col("fold") != fold), train.filter(pl.col("fold") == fold)
        customers = fitted.group_by("uid").agg(uid_count=pl.len(), uid_amount=pl.col("x0").mean())
        data = lgb.Dataset(matrix(fitted, customers), fitted["y"].to_numpy())
        valid = data.create_valid(matrix(scored, customers), scored["y"].to_numpy())
        del fitted, scored
        log: dict[str, dict[str, list[float]]] = {}
        booster = lgb.train(params, data, valid_sets=[valid], callbacks=[lgb.record_evaluation(log)])
        scores.append(log["valid_0"]["auc"][-1])
        predictions += np.asarray(booster.predict(matrix(test, customers))) / FOLDS
    Path("peer").mkdir()
    test.select("id", y=predictions).write_csv("peer/test.csv")
    Path("peer/metrics.json").write_text(json.dumps({"mean": np.mean(scores)}))


def measure(command: list[str], folder: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--executable", default="foldboost", help="on the PATH, or by its absolute path")
    parser.add_argument("--rows", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--rounds", type=int, default=150)
    parser.add_argument("--stage", choices=["files", "peer"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.stage:
        write_files(Path(), options.rows) if options.stage == "files" else polars_and_lightgbm()
        return

    # A child's peak memory starts from its parent's, so this process holds no table.
    stage = [sys.executable, str(Path(__file__).resolve()), "--rows", str(options.rows), "--stage"]
    job = "cv train.csv --test test.csv --target y --id id --fold-column fold --drop uid --features uid.features"
    ours = [options.executable, *job.split(), "--params", "params.json", "--device", "cpu", "--out", "ours"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        params = WORKLOADS["ieee"].params | {"num_iterations": options.rounds}
        (folder / "params.json").write_text(json.dumps(params))
        measure([*stage, "files"], folder)
        for label, command, out in (("foldboost", ours, "ours"), ("Polars and LightGBM", [*stage, "peer"], "peer")):
            seconds, peak = measure(command, folder)
            metrics = json.loads((folder / out / "metrics.json").read_text())
            print(
                f"{label}: {seconds:.1f} s, {peak:.0f} MB, AUC {metrics['mean']:.4f}",
                metrics.get("seconds", ""),
                flush=True,
            )


if __name__ == "__main__":
    main()
