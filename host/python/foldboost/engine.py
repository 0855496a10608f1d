"""`train` and `cv`, with the arguments and results of LightGBM's."""

from __future__ import annotations

import copy
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from foldboost._fits import Fit, Fits, Metric
from foldboost._native import InputError, check_targets
from foldboost._params import canonical, parse
from foldboost.booster import Booster, CVBooster, metric_list
from foldboost.callback import (
    Callback,
    CallbackEnv,
    CurveCallback,
    EarlyStopException,
    EarlyStopping,
    EvalResult,
    record_evaluation,
)
from foldboost.dataset import Dataset

InitModel: TypeAlias = Booster | str | os.PathLike[str] | None

# The engine runs about this long between returns to Python, so that logs stay live and Ctrl-C is seen on a GPU too.
_SECONDS_PER_STEP = 0.2
_FASTEST_STEP_GROWTH = 16
_CLASSIFICATION = ("binary", "multiclass")


def train(
    params: Mapping[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    valid_sets: Dataset | Sequence[Dataset] | None = None,
    valid_names: str | Sequence[str] | None = None,
    feval: Metric | Sequence[Metric] | None = None,
    init_model: InitModel = None,
    keep_training_booster: bool = False,
    callbacks: Iterable[Callback] | None = None,
) -> Booster:
    """Trains one model. If training stops early, the model ends at its best round.

    `params["objective"]` may be a function of the raw scores and the Dataset that returns gradients and hessians.
    `feval` takes the predictions and the Dataset, and returns a name, a value and whether higher is better.
    """
    fits = _start(_merged(params, train_set, num_boost_round), [[train_set]], init_model)
    booster = Booster._of_fit(params, fits, 0)
    names = [valid_names] if isinstance(valid_names, str) else list(valid_names or ())
    for i, valid in enumerate([valid_sets] if isinstance(valid_sets, Dataset) else valid_sets or ()):
        if valid is train_set:
            fits.score_training = True
            fits.set_names[0] = booster._train_data_name = names[i] if i < len(names) else "training"
        else:
            booster._add_valid(_checked(valid), names[i] if i < len(names) else f"valid_{i}")

    booster.best_iteration, results = _boost(fits, booster, dict(params), metric_list(feval), callbacks)
    for set_name, metric_name, value, *_ in results:
        booster.best_score.setdefault(set_name, {})[metric_name] = value
    if not keep_training_booster:
        booster.free_dataset()
        if booster.best_iteration > 0:
            booster._kept = (0, booster._forest.cut(0, booster.best_iteration))
    return booster


def cv(
    params: Mapping[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    folds: Any = None,
    nfold: int = 5,
    stratified: bool = True,
    shuffle: bool = True,
    metrics: str | Sequence[str] | None = None,
    feval: Metric | Sequence[Metric] | None = None,
    init_model: InitModel = None,
    fpreproc: Callable[..., Any] | None = None,
    seed: int = 0,
    callbacks: Iterable[Callback] | None = None,
    eval_train_metric: bool = False,
    return_cvbooster: bool = False,
) -> dict[str, Any]:
    """Trains all folds in one batch, and returns curves such as "valid auc-mean" and "valid auc-stdv".

    `folds` is a scikit-learn splitter or pairs of row numbers. Early stopping watches the mean over the folds.
    """
    if fpreproc is not None:
        raise InputError("fpreproc is not supported; foldboost.cross_validate builds features inside each fold")
    merged = _merged(params, train_set, num_boost_round) | canonical({"metric": metrics})
    if train_set.label is None:
        raise InputError("cv needs a Dataset with a label")
    parsed = parse(merged)
    # The engine checks each fold again, but it would count rows within the fold, and could not say which fold.
    check_targets(train_set.label, train_set.weight, parsed, False, "the data")
    if folds is None:
        objective = parsed.objective
        by_class = objective in _CLASSIFICATION or (objective == "custom" and np.all(train_set.label % 1 == 0))
        folds = _splitter(nfold, bool(stratified and by_class), shuffle, seed)
    if hasattr(folds, "split"):
        folds = folds.split(np.empty((len(train_set.label), 0)), train_set.label)
    sets = [[train_set.subset(rows) for rows in fold] for fold in folds]
    if not sets:
        raise InputError("there are no folds")
    for number, (_, valid) in enumerate(sets, 1):
        assert valid.label is not None
        check_targets(valid.label, valid.weight, parsed, True, f"fold {number}")

    fits = _start(merged, sets, init_model)
    fits.set_names, fits.score_training, fits.are_folds = ["train", "valid"], eval_train_metric, True
    model = CVBooster()
    model.boosters = [Booster._of_fit(params, fits, i) for i in range(len(sets))]
    curves: dict[str, dict[str, list[float]]] = {}
    first = fits.round
    best, _ = _boost(fits, model, dict(params), metric_list(feval), [record_evaluation(curves), *(callbacks or ())])

    kept = best - first if best > 0 else None
    result: dict[str, Any] = {f"{s} {name}": curve[:kept] for s in curves for name, curve in curves[s].items()}
    for booster in model.boosters:  # A callback may have kept the model, even if it is not returned.
        booster.best_iteration = model.best_iteration = best or -1
    if return_cvbooster:
        model.free_dataset()
        result["cvbooster"] = model
    return result


def _checked(data: Dataset) -> Dataset:
    if not isinstance(data, Dataset):
        raise TypeError(f"expected a foldboost.Dataset, not {type(data).__module__}.{type(data).__name__}")
    return data


def _merged(params: Mapping[str, Any], train_set: Dataset, rounds: int) -> dict[str, Any]:
    return {"num_iterations": rounds, **canonical(_checked(train_set).params), **canonical(params)}


def _splitter(count: int, stratified: bool, shuffle: bool, seed: int) -> Any:
    # Imported here because scikit-learn takes a second to load. Its stratified folds are the ones LightGBM takes.
    from sklearn.model_selection import KFold, StratifiedKFold

    return (StratifiedKFold if stratified else KFold)(count, shuffle=shuffle, random_state=seed if shuffle else None)


def _start(params: dict[str, Any], sets: list[list[Dataset]], init_model: InitModel) -> Fits:
    if init_model is None:
        return Fits(params, [Fit(each, []) for each in sets], None)
    earlier = init_model if isinstance(init_model, Booster) else Booster(model_file=init_model)
    forest = earlier._forest.cut(*earlier._rounds(0, None))
    return Fits(params, [Fit(each, [forest]) for each in sets], earlier._schema)


def _ordered(fits: Fits, given: Iterable[Callback] | None) -> list[Callback]:
    callbacks = [copy.copy(each) if isinstance(each, EarlyStopping) else each for each in given or ()]
    parsed = fits.parsed
    if parsed.early_stopping_round > 0:
        callbacks.append(
            EarlyStopping(parsed.early_stopping_round, parsed.verbosity > 0, parsed.early_stopping_min_delta)
        )
    return sorted(callbacks, key=lambda each: getattr(each, "order", 0))


def _with_metrics(fits: Fits, built_in: list[EvalResult], metrics: list[Metric]) -> list[EvalResult]:
    """The caller's metrics come before a built-in one that nobody named, so that early stopping watches them."""
    results = built_in + fits.evaluate(metrics) if "metric" in fits.params else fits.evaluate(metrics) + built_in
    return sorted(results, key=lambda result: fits.set_names.index(result.dataset_name))


def _boost(
    fits: Fits,
    model: Booster | CVBooster,
    params: dict[str, Any],
    metrics: list[Metric],
    given: Iterable[Callback] | None,
) -> tuple[int, list[EvalResult]]:
    """Returns the best round, or 0 if no callback chose one, and its results."""
    callbacks = _ordered(fits, given)
    before = [each for each in callbacks if getattr(each, "before_iteration", False)]
    after = [each for each in callbacks if not getattr(each, "before_iteration", False)]
    readers = [each for each in callbacks if isinstance(each, CurveCallback)]
    objective = fits.params["objective"] if callable(fits.params.get("objective")) else None
    if objective is None and fits.parsed.objective == "custom":
        raise InputError("objective must be the name of a loss or a function")
    needs_each_round = objective is not None or bool(metrics) or len(readers) < len(callbacks)

    begin, end = fits.round, fits.round + fits.parsed.num_iterations
    results: list[EvalResult] = []
    step = 1
    try:
        while (first := fits.round) < end:
            for callback in before:
                callback(CallbackEnv(model, params, first, begin, end, []))
            rounds = 1 if needs_each_round else min(step, end - first, *(r.rounds_ahead(first, end) for r in readers))
            started = time.perf_counter()
            by_round = fits.advance(rounds, objective)
            fitting = int(rounds * _SECONDS_PER_STEP / (time.perf_counter() - started))
            step = min(max(fitting, 1), step * _FASTEST_STEP_GROWTH)
            for iteration, built_in in enumerate(by_round, first):
                results = _with_metrics(fits, built_in, metrics) if metrics else built_in
                env = CallbackEnv(model, params, iteration, begin, end, results)
                for callback in after:
                    callback(env)
    except EarlyStopException as stop:
        return stop.best_iteration + 1, stop.best_score
    return 0, results
