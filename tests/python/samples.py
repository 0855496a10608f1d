"""Seeded tables for the tests."""

import numpy as np
import pandas as pd

QUIET = {"verbosity": -1, "num_threads": 1, "device": "cpu"}

LOSSES = {
    "regression": {},
    "binary": {},
    "multiclass": {"num_class": 3},
    "regression_l1": {},
    "huber": {"alpha": 0.8},
    "quantile": {"alpha": 0.7},
    "poisson": {},
    "tweedie": {"tweedie_variance_power": 1.3},
    "cross_entropy": {},
}


def matrix(objective="binary", rows=2000, seed=0):
    """Few-valued columns, which every engine bins alike. Column 1 has missing values; 4 and 5 suit categories."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.integers(1, 21, (rows, 4)), rng.integers(0, 40, rows), rng.integers(0, 3, rows)]) * 1.0
    signal = x[:, 0] / 8 - (x[:, 1] > 8) + np.sin(x[:, 2] / 2) * x[:, 3] / 20 + np.cos(x[:, 4] * 7) + x[:, 5] % 2 - 1
    signal += rng.normal(0, 0.5, rows)
    x[rng.random(rows) < 0.1, 1] = np.nan
    labels = {
        "binary": (signal > 0.5) * 1.0,
        "multiclass": np.digitize(signal, [-0.3, 0.8]) * 1.0,
        "poisson": rng.poisson(np.exp(signal / 2)) * 1.0,
        "tweedie": rng.poisson(np.exp(signal / 2)) * rng.gamma(2, 0.5, rows),
        "cross_entropy": 1 / (1 + np.exp(-signal)),
    }
    return x, labels.get(objective, signal)


def frame(rows=1500, seed=0):
    """A column of each kind that LightGBM takes too, and a binary label."""
    x, y = matrix(rows=rows, seed=seed)
    table = pd.DataFrame({"amount": x[:, 0], "days open": x[:, 1], "count": x[:, 2].astype(int)})
    table["grade"] = pd.Categorical([f"g{v:02.0f}" for v in x[:, 3]], ordered=True)
    table["shop"] = pd.Categorical(np.where(x[:, 4] == 7, None, [f"shop {v:.0f}" for v in x[:, 4]]))
    table["zone"] = pd.Categorical((x[:, 5] * 100 - 100).astype(int))
    return table, y


def transactions(rows=1500, seed=0):
    table, y = frame(rows, seed)
    table = table.drop(columns=["grade", "zone"]).astype({"shop": object})
    return table.assign(id=np.arange(rows) + 2**60, time=np.arange(rows) // 3, fraud=y.astype(int))
