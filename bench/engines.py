"""Trains one engine on one saved job, in a process of its own: `python engines.py ENGINE JOB.json`."""

import dataclasses
import importlib
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[Any]
Part = tuple[Rows, Rows]

WARM_UP_ROWS = 50_000


@dataclass
class Job:
    """`arrays` names the files of the table, its labels, and each row's fold: -1 for a row that is only trained on."""

    arrays: dict[str, str]
    params: dict[str, Any]
    categorical: list[int]
    rounds: int
    threads: int
    device: str
    seed: int
    warms_up: bool = False  # Then it has one fold, and about WARM_UP_ROWS rows.

    def load(self, name: str) -> Rows:
        if not self.warms_up:
            return np.asarray(np.load(self.arrays[name]))
        array = np.load(self.arrays[name], mmap_mode="r")
        some = np.array(array[:: max(len(array) // WARM_UP_ROWS, 1)])
        return np.where(some == 0, 0, -1) if name == "fold" else some

    def folds(self) -> Iterator[tuple[Part, Part]]:
        x, y, fold = self.load("x"), self.load("y"), self.load("fold")
        for k in range(fold.max() + 1):
            yield (x[fold != k], y[fold != k]), (x[fold == k], y[fold == k])

    def get(self, name: str) -> Any:
        defaults = {"learning_rate": 0.1, "num_leaves": 31, "min_data_in_leaf": 20, "min_sum_hessian_in_leaf": 1e-3}
        return self.params.get(name, defaults.get(name, 1 if name.endswith("fraction") else 0))

    def fills_levels(self) -> bool:
        """Whether only the depth limits a tree, so that growing it level by level gives the same one."""
        return bool(self.get("max_depth") > 0 and 2 ** self.get("max_depth") - 1 <= self.get("num_leaves"))

    def by_objective(self, binary: str, multiclass: str, regression: str) -> str:
        return {"binary": binary, "multiclass": multiclass}.get(self.params["objective"], regression)


@dataclass
class Outcome:
    seconds: dict[str, float] = field(default_factory=lambda: {"binning": 0.0, "training": 0.0, "other": 0.0})
    curves: list[list[float]] = field(default_factory=list)  # For each fold, its score after each round.
    version: str = ""

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[stage] += time.perf_counter() - start


def foldboost(job: Job) -> Outcome:
    import pandas as pd  # noqa: PLC0415

    import foldboost as fb  # noqa: PLC0415

    x = job.load("x")
    frame = pd.DataFrame(x, columns=[f"x{i}" for i in range(x.shape[1])], copy=False)
    frame = frame.assign(y=job.load("y"), fold=job.load("fold"))
    params = job.params | {"num_iterations": job.rounds, "seed": job.seed, "verbosity": -1}
    run = fb.cross_validate(
        frame,
        "y",
        params,
        split="column",
        fold_column="fold",
        categorical=[f"x{i}" for i in job.categorical],
        device=job.device,
        threads=job.threads,
    )
    curves = [list(rounds[run.metric]) for _, rounds in run.curves.groupby("fold")]
    rest = sum(run.seconds.values()) - run.seconds.get("total", 0) - run.seconds["bin"] - run.seconds["train"]
    return Outcome(
        {"binning": run.seconds["bin"], "training": run.seconds["train"], "other": rest}, curves, fb.__version__
    )


def _faster_layout(library: Any, params: dict[str, Any], data: Any) -> dict[str, bool]:
    def seconds(layout: str) -> float:
        booster = library.Booster(params | {layout: True}, data)
        start = time.perf_counter()
        for _ in range(3):
            booster.update()
        return time.perf_counter() - start

    return {min(("force_row_wise", "force_col_wise"), key=seconds): True}


def lightgbm(job: Job, module: str = "lightgbm", **extra: Any) -> Outcome:
    """Finding the faster layout is not timed, and building it counts as binning.

    Its GPU learners compute AUC on the CPU, which can take longer than a round. That counts only in the whole job.
    """
    library = importlib.import_module(module)
    outcome = Outcome(version=library.__version__)
    params = (
        job.params | {"num_threads": job.threads, "device_type": job.device, "seed": job.seed, "verbose": -1} | extra
    )
    for train, valid in job.folds():
        with outcome.timing("binning"):
            data = library.Dataset(*train, params=params, categorical_feature=job.categorical).construct()
            scored = data.create_valid(*valid, params=params).construct()
        if job.device == "cpu" and not outcome.curves:
            params |= _faster_layout(library, params, data)
        with outcome.timing("binning"):
            booster = library.Booster(params, data).add_valid(scored, "valid")
        outcome.curves.append([])
        for _ in range(job.rounds):
            with outcome.timing("training"):
                booster.update()
            with outcome.timing("training" if job.device == "cpu" else "other"):
                outcome.curves[-1].append(booster.eval_valid()[0][2])
    return outcome


def xgboost(job: Job) -> Outcome:
    import xgboost as xgb  # noqa: PLC0415

    classes = job.params.get("num_class", 1)
    rate = job.get("learning_rate")
    hessian_ratio = 2 * (classes - 1) / classes if classes > 1 else 1  # Its softmax hessian is this much larger.
    params = {
        "objective": job.by_objective("binary:logistic", "multi:softprob", "reg:squarederror"),
        "eval_metric": job.by_objective("auc", "mlogloss", "rmse"),
        "grow_policy": "depthwise" if job.fills_levels() else "lossguide",
        "max_leaves": job.get("num_leaves"),
        "max_depth": max(job.get("max_depth"), 0),
        "learning_rate": rate * hessian_ratio,
        "min_child_weight": max(job.get("min_sum_hessian_in_leaf"), 0.1) * hessian_ratio,
        "subsample": job.get("bagging_fraction"),
        "colsample_bytree": job.get("feature_fraction"),
        "reg_alpha": job.get("lambda_l1"),
        "reg_lambda": job.get("lambda_l2"),
        "nthread": job.threads,
        "device": job.device,
        "seed": job.seed,
    } | ({"num_class": classes} if classes > 1 else {})
    outcome = Outcome(version=xgb.__version__)
    for train, valid in job.folds():
        kinds = ["c" if i in job.categorical else "q" for i in range(train[0].shape[1])]
        matrix = partial(xgb.QuantileDMatrix, nthread=job.threads, feature_types=kinds, enable_categorical=True)
        with outcome.timing("binning"):
            data = matrix(*train)
            scored = matrix(*valid, ref=data)
        log: dict[str, Any] = {}
        with outcome.timing("training"):
            model = xgb.train(params, data, job.rounds, evals=[(scored, "valid")], evals_result=log, verbose_eval=False)
        if not json.loads(model.save_config())["learner"]["generic_param"]["device"].startswith(job.device):
            sys.exit("it found no GPU, and trained on the CPU")
        outcome.curves.append(log["valid"][params["eval_metric"]])
    return outcome


def catboost(job: Job) -> Outcome:
    """Its own symmetric trees, with as many leaves. Categories are given to it as numbers."""
    import catboost as cb  # noqa: PLC0415

    metric = job.by_objective("AUC", "MultiClass", "RMSE")
    params = {
        "loss_function": job.by_objective("Logloss", "MultiClass", "RMSE"),
        "eval_metric": metric,
        "iterations": job.rounds,
        "learning_rate": job.get("learning_rate"),
        "depth": round(np.log2(job.get("num_leaves"))),
        "bootstrap_type": "Bernoulli",
        "subsample": job.get("bagging_fraction"),
        "boosting_type": "Plain",
        "thread_count": job.threads,
        "random_seed": job.seed,
        "allow_writing_files": False,
        "verbose": False,
    } | ({"task_type": "GPU"} if job.device == "cuda" else {"rsm": job.get("feature_fraction")})
    outcome = Outcome(version=cb.__version__)
    for train, valid in job.folds():
        with outcome.timing("binning"):
            data, scored = (cb.Pool(*part, thread_count=job.threads) for part in (train, valid))
            data.quantize()
        with outcome.timing("training"):
            model = cb.CatBoost(params).fit(data, eval_set=scored, use_best_model=False)
        outcome.curves.append(model.get_evals_result()["validation"][metric])
    return outcome


def bonsai(job: Job) -> Outcome:
    """It is scored once, at the end and off the clock. Categories are given to it as numbers."""
    library = importlib.import_module("bonsai")
    metrics = importlib.import_module("sklearn.metrics")
    grower = "depthwise" if job.fills_levels() else "leafwise"
    params = {
        "dispatch.objective_name": job.by_objective("logloss", "softmax", "mse"),
        "dispatch.grower_name": grower if job.device == "cpu" else f"cuda_{grower}",
        "dispatch.sampler_name": "bernoulli" if job.get("bagging_fraction") < 1 else "all_rows",
        "sampler.subsample": float(job.get("bagging_fraction")),
        "objective.n_classes": job.params.get("num_class", 3),
        "booster.n_iters": job.rounds,
        "booster.learning_rate": job.get("learning_rate"),
        "booster.random_seed": job.seed,
        "tree.max_leaves": job.get("num_leaves"),
        "tree.max_depth": job.get("max_depth") if job.get("max_depth") > 0 else 64,
        "tree.min_child_hess": float(job.get("min_sum_hessian_in_leaf")),
        "tree.min_data_in_leaf": job.get("min_data_in_leaf"),
        "parallel.n_threads": job.threads,
    } | {f"tree.{name}": float(job.get(name)) for name in ("feature_fraction", "lambda_l1", "lambda_l2")}
    outcome = Outcome(version=library.__version__)
    for (x, y), (valid_x, valid_y) in job.folds():
        with outcome.timing("binning"):
            data = library.Dataset(x, y.astype(np.float32), device=job.device, n_threads=job.threads)
        with outcome.timing("training"):
            model = library.train(params, data)
        predict = model.predict_proba if job.params["objective"] == "multiclass" else model.predict
        score = getattr(metrics, job.by_objective("roc_auc_score", "log_loss", "root_mean_squared_error"))
        outcome.curves.append([score(valid_y, predict(valid_x))])
    return outcome


ENGINES: dict[str, Callable[[Job], Outcome]] = {
    "foldboost": foldboost,
    "lightgbm": lightgbm,
    "xgboost": xgboost,
    "lightgbm-4bin": partial(lightgbm, use_quantized_grad=True),
    "catboost": catboost,
    "bonsai": bonsai,
    "falcata": partial(lightgbm, module="falcata", quant_mode="fixedpoint"),
}


def peak_megabytes() -> float:
    """Of this program alone; getrusage would count what its parent held when it forked."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def main() -> None:
    engine, job = ENGINES[sys.argv[1]], Job(**json.loads(Path(sys.argv[2]).read_text()))
    if job.device == "cuda":  # Starting the driver and loading kernels happen once in a process, so they are not timed.
        engine(dataclasses.replace(job, rounds=2, warms_up=True))
    outcome = dataclasses.asdict(engine(job))
    print("\n" + json.dumps(outcome | {"peak_mb": peak_megabytes()}))


if __name__ == "__main__":
    main()
