"""Prediction, SHAP values, saving and loading through Python, beside LightGBM and XGBoost.

    python bench/predict.py --columns 28 --leaves 255

Each engine trains its own model with the same number of trees and leaves. Times are medians of alternating runs.
"""

from __future__ import annotations

import argparse
import statistics
import timeit
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost

import foldboost

Tasks = dict[str, Callable[[], object]]

TRAINING_ROWS = 20_000
SHAP_ROWS = 100
REPEATS = 3
LEAST_SECONDS = 0.05


def make_rows(count: int, columns: int, categorical: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((count, columns), np.float32)
    x[:, :categorical] = rng.integers(0, 100, (count, categorical))
    y = np.sin(x[:, :20] * 2).sum(axis=1) + x[:, -1] * x[:, -2] + rng.normal(size=count) > 0
    x[rng.random(x.shape, np.float32) < 0.1] = np.nan
    return x, y


def lightgbm_tasks(engine: Any, x: Any, y: Any, options: argparse.Namespace) -> Tasks:
    params = {"objective": "binary", "num_leaves": options.leaves, "min_data_in_leaf": 5, "verbosity": -1}
    data = engine.Dataset(x[:TRAINING_ROWS], y[:TRAINING_ROWS], categorical_feature=list(range(options.categorical)))
    model = engine.train(params, data, options.rounds)
    text, row, frame = model.model_to_string(), x[:1], pd.DataFrame(x[:1])
    return {
        "all rows": lambda: model.predict(x),
        "1,000 rows": lambda: model.predict(x[:1000]),
        "one row": lambda: model.predict(row),
        "one pandas row": lambda: model.predict(frame),
        f"SHAP, {SHAP_ROWS} rows": lambda: model.predict(x[:SHAP_ROWS], pred_contrib=True),
        "save": model.model_to_string,
        "load": lambda: engine.Booster(model_str=text),
    }


def xgboost_tasks(x: Any, y: Any, options: argparse.Namespace) -> Tasks:
    params = {"objective": "binary:logistic", "eta": 0.1, "min_child_weight": 0.5}
    params |= {"grow_policy": "lossguide", "max_leaves": options.leaves, "max_depth": 0}
    kinds = ["c" if i < options.categorical else "q" for i in range(x.shape[1])]

    def matrix(rows: int) -> Any:
        return xgboost.DMatrix(x[:rows], y[:rows], feature_types=kinds, enable_categorical=True)

    model = xgboost.train(params, matrix(TRAINING_ROWS), options.rounds)
    raw, row, frame, explained = model.save_raw(), x[:1], pd.DataFrame(x[:1]), matrix(SHAP_ROWS)
    return {
        "all rows": lambda: model.inplace_predict(x),
        "1,000 rows": lambda: model.inplace_predict(x[:1000]),
        "one row": lambda: model.inplace_predict(row),
        "one pandas row": lambda: model.inplace_predict(frame, validate_features=False),
        f"SHAP, {SHAP_ROWS} rows": lambda: model.predict(explained, pred_contribs=True),
        "save": model.save_raw,
        "load": lambda: xgboost.Booster(model_file=raw),
    }


def seconds(task: Callable[[], object]) -> float:
    once = timeit.timeit(task, number=1)
    calls = int(LEAST_SECONDS / once)
    return timeit.timeit(task, number=calls) / calls if calls else once


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in {"rows": 200_000, "columns": 30, "categorical": 0, "leaves": 31, "rounds": 100}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()

    x, y = make_rows(options.rows, options.columns, options.categorical)
    engines = [lightgbm_tasks(engine, x, y, options) for engine in (foldboost, lightgbm)]
    engines.append(xgboost_tasks(x, y, options))
    print("| ms | foldboost | LightGBM | XGBoost | Faster peer / foldboost |\n|---|---|---|---|---|")
    for name in engines[0]:
        runs = [[seconds(tasks[name]) for tasks in engines] for _ in range(REPEATS)]
        ours, *peers = (1000 * statistics.median(times) for times in zip(*runs, strict=True))
        print(f"| {name} | {ours:.3g} | {peers[0]:.3g} | {peers[1]:.3g} | {min(peers) / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
