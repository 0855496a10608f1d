"""Seeded tables with a learnable signal, shaped like the jobs that users bring, and their parameters."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
Vector = NDArray[np.float64]
Params = dict[str, object]

HIGGS_ON_A_GPU = 10_500_000


@dataclass(frozen=True)
class Workload:
    make: Callable[[np.random.Generator, int], tuple[Matrix, Vector]]
    rows: int
    folds: int
    rounds: int
    params: Params
    categorical: list[int] = field(default_factory=list)

    def table(self, seed: int = 0, scale: float = 1.0) -> tuple[Matrix, Vector]:
        return self.make(np.random.default_rng(seed), round(self.rows * scale))


def _signal(rng: np.random.Generator, x: Matrix, terms: int) -> Vector:
    """Steps, slopes and pairwise interactions of random columns, with a few strong terms and many weak ones."""

    def effect() -> Vector:
        column = x[:, rng.integers(x.shape[1])].astype(np.float64)
        known = column[:20_000][~np.isnan(column[:20_000])]
        if known.size == 0:
            return np.zeros(len(x))
        centred = (column - np.quantile(known, rng.uniform(0.2, 0.9))) / (known.std() + 1e-9)
        shaped = np.tanh(centred) if rng.random() < 0.6 else (centred > 0) - 0.5
        return np.where(np.isnan(column), rng.normal(0, 0.2), shaped)

    total = np.zeros(len(x))
    for term in range(terms):
        total += rng.normal() / np.sqrt(1 + term / 4) * (effect() * effect() * 2 if term % 3 == 2 else effect())
    return np.asarray((total - total.mean()) / total.std())


def _binary(rng: np.random.Generator, x: Matrix, share: float, strength: float, terms: int) -> tuple[Matrix, Vector]:
    score = strength * _signal(rng, x, terms) + rng.logistic(size=len(x))
    return x, (score > np.quantile(score, 1 - share)).astype(np.float64)


def _skewed_counts(rng: np.random.Generator, latent: Vector, values: int, common_share: float) -> Vector:
    """Whole numbers below `values`, `common_share` of them 0, that rise with `latent`."""
    noisy = 0.7 * latent + 0.71 * rng.standard_normal(len(latent), dtype=np.float32)
    excess = np.maximum(noisy - np.quantile(noisy[:20_000], common_share), 0)
    return np.asarray(np.minimum(np.ceil(np.expm1(excess * np.log(values) / 2)), values - 1))


def ieee(rng: np.random.Generator, rows: int) -> tuple[Matrix, Vector]:
    """430 columns, 45% missing in blocks that go missing together, and mostly one value where present."""
    # Columns, their missing share, the range of their distinct counts, and the range of their commonest value's share.
    blocks = [
        (10, 0.0, (5, 20_000), (0.02, 0.7)),
        (14, 0.0, (200, 1_600), (0.4, 0.9)),
        (17, 0.6, (60, 2_500), (0.1, 0.7)),
        (10, 0.5, (2, 3), (0.55, 0.95)),
        (40, 0.8, (2, 600), (0.2, 0.9)),
        *[
            (count, missing, (2, 3_000), (0.68, 0.99))
            for count, missing in [(86, 0), (45, 0.13), (20, 0.15), (18, 0.29), (11, 0.47), (112, 0.77), (47, 0.86)]
        ],
    ]
    x = np.empty((rows, sum(block[0] for block in blocks)), dtype=np.float32, order="F")
    factors = rng.standard_normal((24, rows), dtype=np.float32)
    columns = iter(range(x.shape[1]))
    for count, missing, values, common in blocks:
        absent = rng.random(rows) < missing
        for _ in range(count):
            distinct = round(values[0] * (values[1] / values[0]) ** (rng.random() ** 1.3))
            cells = _skewed_counts(rng, factors[rng.integers(len(factors))], distinct, rng.uniform(*common))
            x[:, next(columns)] = np.where(absent, np.nan, cells)
    return _binary(rng, x, 0.035, 2.5, 120)


def _continuous(rng: np.random.Generator, rows: int, columns: int) -> Matrix:
    x = rng.standard_normal((columns, rows), dtype=np.float32).T
    x[:, ::3] = np.exp(x[:, ::3] / 2)
    return x


def cards(rng: np.random.Generator, rows: int) -> tuple[Matrix, Vector]:
    return _binary(rng, _continuous(rng, rows, 30), 0.0017, 4, 20)


def higgs(rng: np.random.Generator, rows: int) -> tuple[Matrix, Vector]:
    return _binary(rng, _continuous(rng, rows, 28), 0.53, 1.6, 60)


def wide(rng: np.random.Generator, rows: int) -> tuple[Matrix, Vector]:
    return _binary(rng, _continuous(rng, rows, 2_000), 0.3, 2, 60)


def products(rng: np.random.Generator, rows: int) -> tuple[Matrix, Vector]:
    """200 flags and small counts, and 22 classes of very unequal size."""
    factors = rng.standard_normal((24, rows), dtype=np.float32)
    x = np.empty((rows, 200), dtype=np.float32, order="F")
    for column in range(x.shape[1]):
        values, common = (
            (2, rng.uniform(0.6, 0.99)) if column < 150 else (int(rng.integers(4, 40)), rng.uniform(0.1, 0.8))
        )
        x[:, column] = _skewed_counts(rng, factors[column % len(factors)], values, common)
    scores = [1.5 * _signal(rng, x, 9) - 0.2 * k + rng.gumbel(size=rows) for k in range(22)]
    return x, np.argmax(scores, axis=0).astype(np.float64)


def loans(rng: np.random.Generator, rows: int) -> tuple[Matrix, Vector]:
    """38 columns: amounts and rates, few-valued codes, and counts with some missing."""
    x = _continuous(rng, rows, 38)
    for column in range(14, 38):
        cells = _skewed_counts(rng, x[:, column].astype(np.float64), int(rng.integers(2, 60)), rng.uniform(0.05, 0.8))
        x[:, column] = np.where(rng.random(rows) < (0.06 if column % 4 == 0 else 0), np.nan, cells)
    return _binary(rng, x, 0.17, 2, 30)


def shops(rng: np.random.Generator, rows: int) -> tuple[Matrix, Vector]:
    """20 categorical columns of 3 to 5,000 categories, then 10 continuous ones."""
    x = _continuous(rng, rows, 30)
    codes = [np.floor(count * rng.random(rows) ** 3).astype(np.int64) for count in np.geomspace(3, 5_000, 20)]
    for column, code in enumerate(codes):
        x[:, column] = rng.normal(size=code.max() + 1)[code]
    _, y = _binary(rng, x, 0.1, 2, 40)
    x[:, :20] = np.transpose(codes)
    return x, y


_BINARY: Params = {"objective": "binary", "metric": "auc"}
_LOANS = _BINARY | {
    "num_leaves": 32,
    "max_depth": 5,
    "feature_fraction": 0.65,
    "lambda_l1": 0.3,
    "lambda_l2": 0.3,
    "learning_rate": 0.03,
}
_IEEE = _BINARY | {
    "num_leaves": 256,
    "feature_fraction": 0.5,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "min_data_in_leaf": 40,
    "learning_rate": 0.05,
}
_PRODUCTS: Params = {
    "objective": "multiclass",
    "metric": "multi_logloss",
    "num_class": 22,
    "num_leaves": 64,
    "max_depth": 6,
    "feature_fraction": 0.8,
    "bagging_fraction": 0.9,
    "bagging_freq": 1,
    "min_sum_hessian_in_leaf": 2,
    "learning_rate": 0.05,
}

WORKLOADS = {
    "ieee": Workload(ieee, 590_000, 5, 40, _IEEE),
    "cards": Workload(cards, 285_000, 5, 100, _BINARY | {"lambda_l2": 1, "learning_rate": 0.05}),
    "products": Workload(products, 46_000, 5, 30, _PRODUCTS),
    "loans-10k": Workload(loans, 10_000, 15, 300, _LOANS),
    "loans": Workload(loans, 750_000, 15, 100, _LOANS),
    "higgs": Workload(higgs, 2_000_000, 1, 40, _BINARY | {"num_leaves": 255}),
    "higgs-depth6": Workload(higgs, 2_000_000, 1, 40, _BINARY | {"num_leaves": 63, "max_depth": 6}),
}

# Shapes that no target is set for, to show that nothing falls off a cliff.
OTHER_WORKLOADS = {
    "categorical": Workload(shops, 500_000, 1, 60, _BINARY | {"num_leaves": 63}, list(range(20))),
    "wide": Workload(wide, 20_000, 1, 15, _BINARY),
    "leafy": Workload(higgs, 300_000, 1, 20, _BINARY | {"num_leaves": 1_000}),
    "tiny": Workload(loans, 1_000, 5, 100, _BINARY),
}


def choose(names: list[str], device: str) -> dict[str, Workload]:
    chosen = {name: (WORKLOADS | OTHER_WORKLOADS)[name] for name in names or WORKLOADS}
    larger = [name for name in chosen if name.startswith("higgs") and device == "cuda"]
    return chosen | {name: replace(chosen[name], rows=HIGGS_ON_A_GPU) for name in larger}


def make_tables(workloads: dict[str, Workload], seed: int, scale: float) -> dict[str, tuple[Matrix, Vector]]:
    """All at once, before anything is timed. Workloads that differ only in their parameters share a table."""
    distinct = {(workload.make, workload.rows): workload for workload in workloads.values()}
    with ThreadPoolExecutor() as pool:
        made = {key: pool.submit(workload.table, seed, scale) for key, workload in distinct.items()}
    return {name: made[workload.make, workload.rows].result() for name, workload in workloads.items()}


def from_file(path: Path, target: str) -> Workload:
    """A user's table with default parameters. Text is categorical, and the objective follows from the target."""
    import pandas as pd  # noqa: PLC0415

    frame = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, engine="pyarrow")
    labels = frame.dropna(subset=target).pop(target)
    frame = frame.loc[labels.index].drop(columns=target)
    codes, classes = pd.factorize(labels, sort=True)
    params: Params = _BINARY
    if len(classes) > 2 and pd.api.types.is_numeric_dtype(labels):  # noqa: PLR2004
        codes, params = labels.to_numpy(), {"objective": "regression", "metric": "rmse"}
    elif len(classes) > 2:  # noqa: PLR2004
        params = {"objective": "multiclass", "metric": "multi_logloss", "num_class": len(classes)}
    text = [i for i, kind in enumerate(frame.dtypes) if not pd.api.types.is_numeric_dtype(kind)]
    for name in frame.columns[text]:
        frame[name] = pd.Series(pd.factorize(frame[name])[0], index=frame.index).replace(-1, np.nan)
    x, y = frame.to_numpy(np.float32, na_value=np.nan), codes.astype(np.float64)
    return Workload(lambda _, rows: (x[:rows], y[:rows]), len(y), 5, 100, params, text)
