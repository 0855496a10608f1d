"""From CSV files to a submission on the `ieee` shape: the executable, against Polars and then LightGBM for each fold.

Both read the same files, build the same two customer features inside each fold, train on the same five folds with
AUC every round, and average the folds' predictions for the test rows.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from process import measure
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--executable", default="foldboost", help="on the PATH, or by its absolute path")
    parser.add_argument("--rows", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--rounds", type=int, default=150)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        polars_and_lightgbm()
        return

    peer = [sys.executable, str(Path(__file__).resolve()), "--peer"]
    job = "cv train.csv --test test.csv --target y --id id --fold-column fold --drop uid --features uid.features"
    ours = [options.executable, *job.split(), "--params", "params.json", "--device", "cpu", "--out", "ours"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        params = WORKLOADS["ieee"].params | {"num_iterations": options.rounds}
        (folder / "params.json").write_text(json.dumps(params))
        write_files(folder, options.rows)
        for label, command, out in (("foldboost", ours, "ours"), ("Polars and LightGBM", peer, "peer")):
            seconds, peak, _ = measure(command, folder)
            metrics = json.loads((folder / out / "metrics.json").read_text())
            print(
                f"{label}: {seconds:.1f} s, {peak:.0f} MB, AUC {metrics['mean']:.4f}",
                metrics.get("seconds", ""),
                flush=True,
            )


if __name__ == "__main__":
    main()
