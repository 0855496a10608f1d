"""Held-out scores of foldboost and LightGBM, over several seeds, for each loss and on any tables given.

    python bench/accuracy.py --table train.csv:isFraud --drop TransactionID

Each seed draws a split and the samples, and both engines get the same one. Lower is better in every row. The verdict
is "level" unless the means differ by more than LightGBM's own standard deviation over the seeds.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import metrics

import foldboost

Vector = NDArray[np.floating]

PARAMS = {"learning_rate": 0.1, "feature_fraction": 0.8, "bagging_fraction": 0.8, "bagging_freq": 1, "verbosity": -1}
REGRESSION = ("regression", "regression_l1", "huber", "quantile")
QUANTILE = 0.9  # Also where the Huber loss turns linear: the default of `alpha`.
HELD_OUT = 0.3
OUTLIER = 1e6


@dataclass
class Case:
    name: str
    objective: str
    inputs: pd.DataFrame
    labels: Vector
    weights: Vector | None = None
    spoil: str = ""  # "label" or "weight": one training row's becomes an outlier.


def loss(objective: str, labels: Vector, found: Vector, weights: Vector | None) -> tuple[str, float]:
    def mean(values: Vector) -> float:
        return float(np.average(values, weights=weights))

    if objective == "binary":
        return "1 - AUC", 1 - metrics.roc_auc_score(labels, found, sample_weight=weights)
    if objective == "multiclass":
        return "log loss", mean(-np.log(found[np.arange(len(labels)), labels.astype(int)].clip(1e-15)))
    if objective == "cross_entropy":
        found = found.clip(1e-15, 1 - 1e-15)
        return "log loss", mean(-labels * np.log(found) - (1 - labels) * np.log1p(-found))
    if objective in ("poisson", "tweedie"):
        power = 1 if objective == "poisson" else 1.5
        return "deviance", metrics.mean_tweedie_deviance(labels, found, sample_weight=weights, power=power)
    if objective == "quantile":
        return "pinball", metrics.mean_pinball_loss(labels, found, sample_weight=weights, alpha=QUANTILE)
    errors = np.abs(labels - found)
    return ("RMSE", mean(errors**2) ** 0.5) if objective == "regression" else ("MAE", mean(errors))


def generated(rows: int) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 12))
    shop = rng.zipf(1.3, rows) % 300
    signal = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] / 2 + (x[:, 4] > 1) + rng.normal(0, 0.5, 300)[shop]
    x[rng.random(x.shape) < 0.1] = np.nan
    inputs = pd.DataFrame(x).add_prefix("x").assign(shop=pd.Categorical(shop))
    noisy, chance, rate = signal + rng.normal(size=rows), 1 / (1 + np.exp(-signal)), np.exp(signal / 2)
    labels = dict.fromkeys(REGRESSION, noisy) | {
        "binary": (rng.random(rows) < chance) * 1.0,
        "multiclass": np.digitize(noisy, [-1, 0, 1, 3]) * 1.0,
        "cross_entropy": rng.binomial(5, chance) / 5,
        "poisson": rng.poisson(rate) * 1.0,
        "tweedie": rng.gamma(2 * rng.poisson(rate), 1),
    }
    for objective, values in labels.items():
        yield Case("plain", objective, inputs, values)
        yield Case("log-normal weights", objective, inputs, values, rng.lognormal(0, 2, rows))
        yield Case("one weight of 1e6", objective, inputs, values, spoil="weight")
    for objective in REGRESSION:
        yield Case("Student's t noise", objective, inputs, signal + rng.standard_t(2, rows))
        yield Case("one label of 1e6", objective, inputs, noisy, spoil="label")
    for objective in ("regression", "poisson", "tweedie"):
        yield Case("log-normal labels", objective, inputs, np.exp(1.5 * noisy))
    yield Case("0.3% positive", "binary", inputs, (noisy > np.quantile(noisy, 0.997)) * 1.0)


def from_table(argument: str, dropped: list[str]) -> Iterator[Case]:
    path, _, target = argument.rpartition(":")
    table = pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path, sep=None, engine="python")
    column = table.pop(target)
    table = table.drop(columns=dropped, errors="ignore")
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), "category"))
    table = table.set_axis([f"x{i}" for i in range(table.shape[1])], axis=1)  # LightGBM forbids some names.
    name = "/".join(path.split("/")[-2:])
    if column.nunique() == len((0, 1)):
        yield Case(name, "binary", table, column.factorize(sort=True)[0] * 1.0)
    elif column.dtype.kind not in "iuf":
        yield Case(name, "multiclass", table, column.factorize(sort=True)[0] * 1.0)
    else:
        labels = column.to_numpy(float) / column.std()  # So that the Huber loss's default width suits it.
        for objective in REGRESSION + (("poisson", "tweedie") if labels.min() >= 0 else ()):
            yield Case(name, objective, table, labels)


def score(engine: Any, case: Case, seed: int, rounds: int) -> tuple[str, float]:
    held = np.random.default_rng(seed).random(len(case.labels)) < HELD_OUT
    labels = case.labels[~held]
    weights = None if case.weights is None else case.weights[~held]
    if case.spoil == "label":
        labels[seed] = OUTLIER
    elif case.spoil == "weight":
        weights = np.where(np.arange(len(labels)) == seed, OUTLIER, 1)
    params = {**PARAMS, "objective": case.objective, "seed": seed}
    if case.objective == "multiclass":
        params["num_class"] = int(case.labels.max()) + 1
    model = engine.train(params, engine.Dataset(case.inputs[~held], labels, weight=weights), rounds)
    held_weights = None if case.weights is None else case.weights[held]
    return loss(case.objective, case.labels[held], model.predict(case.inputs[held]), held_weights)


def report(case: Case, seeds: int, rounds: int) -> str:
    results = [[score(engine, case, seed, rounds) for seed in range(seeds)] for engine in (foldboost, lightgbm)]
    ours, theirs = (np.array([value for _, value in of_engine]) for of_engine in results)
    gap, spread = ours.mean() - theirs.mean(), theirs.std(ddof=1)
    verdict = "level" if abs(gap) <= spread else "ahead" if gap < 0 else "BEHIND"
    cells = [f"{values.mean():.5g} ± {values.std(ddof=1):.2g}" for values in (ours, theirs)]
    return " | ".join(["", case.name, case.objective, results[0][0][0], *cells, verdict, ""]).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--table", action="append", default=[], metavar="FILE:TARGET", help="CSV or Parquet")
    parser.add_argument("--drop", default="", help="comma-separated columns to leave out of the tables")
    parser.add_argument("--rows", type=int, default=20_000, help="of the generated cases; 0 skips them")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()

    cases = list(generated(options.rows)) if options.rows else []
    cases += [case for table in options.table for case in from_table(table, options.drop.split(","))]
    print("| Data | Loss | Score | foldboost | LightGBM | Verdict |\n|---|---|---|---|---|---|")
    for case in cases:
        print(report(case, options.seeds, options.rounds), flush=True)


if __name__ == "__main__":
    main()
