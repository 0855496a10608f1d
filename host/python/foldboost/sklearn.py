"""scikit-learn estimators, with the arguments of LightGBM's."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from foldboost._columns import Array, Data, float_array, host_array, is_frame, is_on_device
from foldboost._native import InputError
from foldboost._options import listed
from foldboost._params import canonical, parse
from foldboost.booster import Booster
from foldboost.callback import Callback, record_evaluation
from foldboost.dataset import Dataset
from foldboost.engine import InitModel, train

Estimator = TypeVar("Estimator", bound="FoldBoostModel")

_NOT_FOR_THE_ENGINE = ("class_weight", "importance_type")


def _from_labels(function: Callable[..., Any]) -> Callable[[Array, Dataset], Any]:
    """Adapts an objective or a metric of (labels, predictions) that may go on to take weights and groups."""
    parameters = inspect.signature(function).parameters.values()
    count = max(2, sum(each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) for each in parameters))
    return lambda predictions, data: function(*(data.label, predictions, data.weight, None)[:count])


def _item(items: Sequence[Any] | Mapping[int, Any] | None, i: int) -> Any:
    if isinstance(items, Mapping):
        return items.get(i)
    return items[i] if items is not None and i < len(items) else None


class FoldBoostModel(BaseEstimator):
    """What the two estimators share. Any other parameter of foldboost may be given as a keyword.

    Unlike LightGBM's, `subsample` below 1 takes effect without `subsample_freq`.
    """

    def __init__(
        self,
        *,
        boosting_type: str = "gbdt",
        num_leaves: int = 31,
        max_depth: int = -1,
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample_for_bin: int = 200_000,
        objective: str | Callable[..., Any] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        min_split_gain: float = 0.0,
        min_child_weight: float = 1e-3,
        min_child_samples: int = 20,
        subsample: float = 1.0,
        subsample_freq: int = 1,
        colsample_bytree: float = 1.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 0.0,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
        importance_type: str = "split",
        **kwargs: Any,
    ) -> None:
        self.boosting_type = boosting_type
        self.num_leaves = num_leaves
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.n_estimators = n_estimators
        self.subsample_for_bin = subsample_for_bin
        self.objective = objective
        self.class_weight = class_weight
        self.min_split_gain = min_split_gain
        self.min_child_weight = min_child_weight
        self.min_child_samples = min_child_samples
        self.subsample = subsample
        self.subsample_freq = subsample_freq
        self.colsample_bytree = colsample_bytree
        self.reg_alpha = reg_alpha
        self.reg_lambda = reg_lambda
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.importance_type = importance_type
        self._other_params = kwargs

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        # A subclass may have arguments of its own, and pass these on as keywords.
        shared = {name: getattr(self, name) for name in FoldBoostModel._get_param_names()}
        return {**shared, **super().get_params(deep), **self._other_params}

    def set_params(self: Estimator, **params: Any) -> Estimator:
        named = self.get_params().keys() - self._other_params.keys()
        for name in params.keys() & named:
            setattr(self, name, params[name])
        self._other_params = self._other_params | {name: params[name] for name in params if name not in named}
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def fit(
        self: Estimator,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        init_score: Data = None,
        eval_set: tuple[Data, Data] | list[tuple[Data, Data]] | None = None,
        eval_names: Sequence[str] | None = None,
        eval_sample_weight: Sequence[Data] | None = None,
        eval_class_weight: Sequence[Any] | None = None,
        eval_init_score: Sequence[Data] | None = None,
        eval_metric: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None = None,
        feature_name: Sequence[str] | str = "auto",
        categorical_feature: Sequence[str | int] | str = "auto",
        callbacks: Iterable[Callback] | None = None,
        init_model: InitModel | FoldBoostModel = None,
        *,
        eval_X: Data = None,
        eval_y: Data = None,
    ) -> Estimator:
        """Trains. `eval_metric` comes before the objective's own metric, so early stopping watches it."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        data, target = self._checked(X, reset=True), _vector(y)
        self._learn_target(target)
        weight = _weights(sample_weight, self.class_weight, target)
        training = Dataset(
            data, self._labels(target), None, weight, None, init_score, feature_name, categorical_feature
        )

        valid_sets = []
        for i, (valid_x, valid_y) in enumerate(_eval_pairs(eval_set, eval_X, eval_y)):
            if valid_x is X and valid_y is y:
                valid_sets.append(training)
                continue
            target = _vector(valid_y)
            weight = _weights(_item(eval_sample_weight, i), _item(eval_class_weight, i), target)
            valid_sets.append(
                Dataset(valid_x, self._labels(target), weight=weight, init_score=_item(eval_init_score, i))
            )

        metrics = sorted(eval_metric, key=str) if isinstance(eval_metric, set) else listed(eval_metric)
        params = self._engine_params([each for each in metrics if not callable(each)])
        if callable(params["objective"]) and isinstance(self, RegressorMixin) and not metrics:
            params.setdefault("metric", "l2")
        curves: dict[str, dict[str, list[float]]] = {}
        booster = train(
            params,
            training,
            valid_sets=valid_sets,
            valid_names=eval_names,
            feval=[_from_labels(each) for each in metrics if callable(each)],
            init_model=init_model.booster_ if isinstance(init_model, FoldBoostModel) else init_model,
            callbacks=[*(callbacks or ()), record_evaluation(curves)],
        )
        self.booster_: Booster = booster
        self.evals_result_ = curves
        self.best_iteration_ = booster.best_iteration
        self.best_score_ = booster.best_score
        self.n_estimators_ = self.n_iter_ = booster.current_iteration()
        self.n_features_in_ = self.n_features_ = booster.num_feature()
        self.feature_name_ = booster.feature_name()
        self.objective_ = self.objective if callable(self.objective) else parse(params).objective
        booster.params = {**params, "objective": parse(params).objective}
        return self

    @property
    def feature_importances_(self) -> Array:
        check_is_fitted(self, "booster_")
        return self.booster_.feature_importance(self.importance_type)

    def predict(
        self,
        X: Data,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        **kwargs: Any,
    ) -> Array:
        """As `Booster.predict`."""
        check_is_fitted(self, "booster_")
        data = self._checked(X, reset=False)
        return self.booster_.predict(data, start_iteration, num_iteration, raw_score, pred_leaf, pred_contrib, **kwargs)

    def _checked(self, data: Data, reset: bool) -> Data:
        """Frames and device arrays stay as they are: the Booster matches their columns, by name where it can."""
        if is_frame(data) or is_on_device(data):
            return validate_data(self, data, skip_check_array=True) if reset else data
        if (
            not reset
            and type(data) is np.ndarray
            and data.shape[1:] == (self.n_features_in_,)
            and data.dtype.kind == "f"
        ):
            return data  # Checking would take far longer than scoring a row.
        return validate_data(self, data, reset=reset, accept_sparse=["csc", "csr"], ensure_all_finite=False)

    def _engine_params(self, metrics: list[str]) -> dict[str, Any]:
        own = set(FoldBoostModel._get_param_names()).difference(_NOT_FOR_THE_ENGINE)
        params = canonical({name: getattr(self, name) for name in sorted(own)}) | canonical(self._other_params)
        if isinstance(seed := params.get("seed"), np.random.RandomState | np.random.Generator):
            params["seed"] = int.from_bytes(seed.bytes(4), "little")
        if callable(objective := params.get("objective")):
            params["objective"] = _from_labels(objective)
        params = self._loss_params() | params
        if metrics:
            given = listed(params.get("metric")) or [name for name, _ in parse(params).metrics]
            params["metric"] = [self._metric_name(name) for name in metrics] + given
        return params

    def _learn_target(self, target: Array) -> None:
        pass

    def _labels(self, target: Array) -> Array:
        return target

    def _loss_params(self) -> dict[str, Any]:
        return {"objective": "regression"}

    def _metric_name(self, name: str) -> str:
        return name


def _vector(y: Data) -> Array:
    vector: Array = column_or_1d(host_array(y) if is_on_device(y) else y, warn=True)
    return vector


def _is_missing(target: Array) -> Array:
    if target.dtype.kind != "O":
        return np.asarray(np.isnan(target) if target.dtype.kind == "f" else False)
    return np.array([not isinstance(label, str) and str(label) in ("None", "nan", "<NA>") for label in target])


def _weights(sample_weight: Data, class_weight: Any, target: Array) -> Array | None:
    weights = None if sample_weight is None else float_array(sample_weight, "weights")
    if weights is not None and weights.shape != target.shape:
        raise InputError(f"there are {len(target)} labels, but the weights' shape is {weights.shape}")
    if class_weight is None:
        return weights
    by_class: Array = compute_sample_weight(class_weight, target)
    return by_class if weights is None else by_class * weights


def _eval_pairs(eval_set: Any, eval_x: Data, eval_y: Data) -> list[tuple[Data, Data]]:
    if eval_x is None and eval_y is None:
        return [eval_set] if isinstance(eval_set, tuple) else list(eval_set or ())
    if eval_set is not None or eval_x is None or eval_y is None:
        raise InputError("give either eval_set, or both eval_X and eval_y")
    return list(zip(eval_x, eval_y, strict=True)) if isinstance(eval_x, tuple) else [(eval_x, eval_y)]


class FoldBoostRegressor(RegressorMixin, FoldBoostModel):
    """Gradient-boosted trees for regression, in place of LGBMRegressor."""


class FoldBoostClassifier(ClassifierMixin, FoldBoostModel):
    """Gradient-boosted trees for two or more classes, in place of LGBMClassifier."""

    def predict_proba(
        self,
        X: Data,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        **kwargs: Any,
    ) -> Array:
        """A column for each of `classes_`. A custom objective has no link, so it gives its raw scores."""
        result = FoldBoostModel.predict(
            self, X, raw_score, start_iteration, num_iteration, pred_leaf, pred_contrib, **kwargs
        )
        if raw_score or pred_leaf or pred_contrib or result.ndim > 1 or callable(self.objective):
            return result
        return np.stack([1 - result, result], axis=1)

    def predict(
        self,
        X: Data,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        **kwargs: Any,
    ) -> Array:
        """The likeliest class, unless one of the flags asks for something else."""
        result = self.predict_proba(X, raw_score, start_iteration, num_iteration, pred_leaf, pred_contrib, **kwargs)
        if raw_score or pred_leaf or pred_contrib:
            return result
        classes: Array = self.classes_[result.argmax(axis=1) if result.ndim > 1 else (result > 0).astype(int)]
        return classes

    def decision_function(self, X: Data, **kwargs: Any) -> Array:
        """The raw scores."""
        return self.predict_proba(X, raw_score=True, **kwargs)

    def _learn_target(self, target: Array) -> None:
        for row in np.flatnonzero(_is_missing(target))[:1]:
            raise InputError(f"the label in row {row + 1} is missing (NaN)")
        check_classification_targets(target)
        self.classes_: Array = np.unique(target)
        self.n_classes_ = len(self.classes_)
        if self.n_classes_ == 1:
            raise InputError(f"the labels hold only one class, {self.classes_[0]}")

    def _labels(self, target: Array) -> Array:
        indices = np.searchsorted(self.classes_, target).clip(max=self.n_classes_ - 1)
        for unseen in target[self.classes_[indices] != target][:1]:
            raise InputError(f"a validation set has the label {unseen}, which the training labels lack")
        return indices

    def _is_multiclass(self) -> bool:
        return self.n_classes_ > 2 or self.objective in ("multiclass", "softmax")

    def _loss_params(self) -> dict[str, Any]:
        if not self._is_multiclass():
            return {"objective": "binary"}
        return {"objective": "multiclass", "num_class": self.n_classes_}

    def _metric_name(self, name: str) -> str:
        kind = name.removeprefix("binary_").removeprefix("multi_")
        if kind not in ("logloss", "error"):
            return name
        return f"multi_{kind}" if self._is_multiclass() else f"binary_{kind}"
