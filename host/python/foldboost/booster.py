"""A trained model, with the methods of LightGBM's Booster."""

from __future__ import annotations

import importlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from foldboost import _native
from foldboost._columns import Array, Data, is_sparse, out_of_memory
from foldboost._dump import dump, node_rows
from foldboost._fits import ALL_ROUNDS, Fit, Fits, Metric, Objective
from foldboost._model_text import importance_of, read_model, write_model
from foldboost._native import Forest, InputError, Predictor, Table
from foldboost._params import canonical, parse
from foldboost._schema import Schema
from foldboost._sparse import sparse_blocks
from foldboost.callback import EvalResult
from foldboost.dataset import Dataset


def _predicting_threads(params: Mapping[str, Any], default: int) -> int:
    given = canonical(params)
    for name in sorted(given.keys() - {"num_threads", "verbosity", *_native.inert_params()}):
        hint = "; did you mean 'num_iteration'?" if name == "num_iterations" else ""
        raise InputError(f"predict does not take the parameter '{name}'{hint}")
    return parse({"num_threads": default, **given}).num_threads


class Booster:
    """Made by `train`, read from a file in LightGBM's text format, or trained round by round with `update`."""

    _schema: Schema
    _prepared: tuple[tuple[Forest, int, int], Predictor] | None = None  # For the rounds that last predicted.

    def __init__(
        self,
        params: Mapping[str, Any] | None = None,
        train_set: Dataset | None = None,
        model_file: str | os.PathLike[str] | None = None,
        model_str: str | None = None,
    ) -> None:
        self._clear(params)
        if train_set is not None:
            merged = {**canonical(train_set.params), **canonical(params)}
            self._attach(Fits(merged, [Fit([train_set._owning()], [])], None), 0)
        elif model_file is not None:
            self.model_from_string(Path(model_file).read_text("utf-8", errors="replace"))
        elif model_str is not None:
            self.model_from_string(model_str)
        else:
            raise TypeError("a Booster needs train_set, model_file or model_str")

    def _clear(self, params: Mapping[str, Any] | None) -> None:
        self.params = dict(params or {})
        self.best_iteration = -1
        self.best_score: dict[str, dict[str, float]] = {}
        self._train_data_name = "training"
        self._threads = max(int(canonical(params).get("num_threads", 0)), 0)
        self._fits: Fits | None = None
        self._index = 0  # Of this model among the fits.
        self._kept: tuple[int, Forest] | None = None  # A round of the fits, and the forest then.

    def _attach(self, fits: Fits, index: int) -> None:
        self._fits, self._index, self._schema = fits, index, fits.inputs.schema

    @classmethod
    def _of_fit(cls, params: Mapping[str, Any], fits: Fits, index: int) -> Booster:
        booster = cls.__new__(cls)
        booster._clear(params)
        booster._attach(fits, index)
        return booster

    @property
    def _forest(self) -> Forest:
        if self._fits is not None and (self._kept is None or self._kept[0] != self._fits.round):
            self._kept = (self._fits.round, self._fits.forest(self._index))
        assert self._kept is not None
        return self._kept[1]

    def __getstate__(self) -> dict[str, Any]:
        params = {name: "custom" if callable(value) else value for name, value in self.params.items()}
        return {**self.__dict__, "params": params, "_kept": (0, self._forest), "_fits": None, "_prepared": None}

    def _rounds(self, start: int, count: int | None) -> tuple[int, int]:
        if count is None:
            count = self.best_iteration if start <= 0 else 0
        return max(start, 0), count if count > 0 else ALL_ROUNDS

    def _predictor(self, forest: Forest, first: int, count: int) -> Predictor:
        prepared = self._prepared
        if prepared is None or prepared[0] != (forest, first, count):
            prepared = self._prepared = ((forest, first, count), Predictor(forest, first, count))
        return prepared[1]

    def predict(
        self,
        data: Data,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        raw_score: bool = False,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        data_has_header: bool = False,
        validate_features: bool = False,
        **params: Any,
    ) -> Array:
        """Predictions, raw scores, leaf indices or SHAP values, by default from the rounds up to the best.

        Named columns are always matched by name. SHAP values have, for each class, a column for each input and a last
        one for the expected score.
        """
        forest = self._forest
        first, count = self._rounds(start_iteration, num_iteration)
        threads = _predicting_threads(params, self._threads) if params else self._threads
        width = forest.outputs
        if pred_leaf:
            width *= max(min(count, forest.rounds - first), 0)
        elif pred_contrib:
            width *= len(self._schema.names) + 1

        predictor = self._predictor(forest, first, count)

        def run(cells: Table | Array) -> Array:
            rows = cells.rows if isinstance(cells, Table) else len(cells)
            try:
                if pred_leaf:
                    return predictor.leaves(cells, threads).reshape(rows, width)
                if pred_contrib:
                    return predictor.shap(cells, threads).reshape(rows, width)
                scores = predictor.predict(cells, threads, bool(raw_score))
            except MemoryError as error:
                raise out_of_memory(f"give {width} number(s) for each row of", rows, self.num_feature()) from error
            return scores if width == 1 else scores.reshape(rows, width)

        if not is_sparse(data):
            return run(self._schema.cells(data))
        blocks = sparse_blocks(self._schema.matrix(data), lambda: importance_of(forest, "split", ALL_ROUNDS) > 0)
        return np.concatenate([run(block) for block in blocks])

    def feature_importance(self, importance_type: str = "split", iteration: int | None = None) -> Array:
        """For each input, its number of splits or, for "gain", their total gain."""
        return importance_of(self._forest, importance_type, self._rounds(0, iteration)[1])

    def feature_name(self) -> list[str]:
        return list(self._schema.names)

    def num_feature(self) -> int:
        return len(self._schema.names)

    def current_iteration(self) -> int:
        return self._forest.rounds if self._fits is None else self._fits.round

    def num_model_per_iteration(self) -> int:
        return self._forest.outputs

    def num_trees(self) -> int:
        return self._forest.rounds * self._forest.outputs

    @property
    def pandas_categorical(self) -> list[list[Any]]:
        """The categories of each category or text column, in the order of their codes."""
        return self._schema.unplaced or [levels for _, levels in sorted(self._schema.levels.items())]

    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """The model in LightGBM's text format, by default up to the best round."""
        forest = self._forest.cut(*self._rounds(start_iteration, num_iteration))
        return write_model(forest, self._schema, self.pandas_categorical, importance_type)

    def save_model(
        self,
        filename: str | os.PathLike[str],
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> Booster:
        """Writes `model_to_string`. An earlier file is replaced only once the new one is whole."""
        _native.write_file(os.fspath(filename), self.model_to_string(num_iteration, start_iteration, importance_type))
        return self

    def dump_model(
        self, num_iteration: int | None = None, start_iteration: int = 0, importance_type: str = "split"
    ) -> dict[str, Any]:
        """The trees as nested dictionaries, under LightGBM's keys."""
        forest = self._forest.cut(*self._rounds(start_iteration, num_iteration))
        values = importance_of(forest, importance_type, forest.rounds).tolist()
        columns = {
            "feature_names": self.feature_name(),
            "feature_importances": {name: v for name, v in zip(self._schema.names, values, strict=True) if v > 0},
            "pandas_categorical": self.pandas_categorical,
        }
        return dump(self.model_to_string(num_iteration, start_iteration)) | columns

    def trees_to_dataframe(self) -> Any:
        """A pandas frame with a row for each node, in LightGBM's columns."""
        return importlib.import_module("pandas").DataFrame(node_rows(self.dump_model()))

    def model_from_string(self, model_str: str) -> Booster:
        forest, self._schema = read_model(model_str)
        self._fits, self._kept, self.best_iteration = None, (0, forest), -1
        self.params = {"objective": forest.objective, "num_class": forest.outputs, **self.params}
        return self

    def _training(self) -> Fits:
        if self._fits is None:
            raise InputError("this Booster has let go of its data; use init_model or keep_training_booster=True")
        return self._fits

    def add_valid(self, data: Dataset, name: str) -> Booster:
        return self._add_valid(data._owning(), name)

    def _add_valid(self, data: Dataset, name: str) -> Booster:
        fits = self._training()
        fits.change(fits.params)
        fits.fits[self._index].sets.append(data)
        fits.set_names.append(name)
        return self

    def reset_parameter(self, params: Mapping[str, Any]) -> Booster:
        """Changes parameters for the rounds to come."""
        fits = self._training()
        merged = {**fits.params, **canonical(params)}
        if merged != fits.params:
            fits.change(merged)
        self.params.update(params)
        return self

    def update(self, *, fobj: Objective | None = None) -> bool:
        """Trains one more round."""
        fits = self._training()
        if fobj is not None and fits.parsed.objective != "custom":
            fits.change({**fits.params, "objective": "custom"})
        objective = fobj or fits.params.get("objective")
        fits.advance(1, objective if callable(objective) else None)
        self.best_iteration = -1
        return False

    def eval(self, data: Dataset, name: str, feval: Metric | Sequence[Metric] | None = None) -> list[EvalResult]:
        """The metrics of a set, which becomes a validation set if it is not one."""
        sets = self._training().fits[self._index].sets
        if data not in sets:
            self.add_valid(data, name)
        return self._training().evaluate_set(self._index, sets.index(data), name, metric_list(feval))

    def eval_train(self, feval: Metric | Sequence[Metric] | None = None) -> list[EvalResult]:
        return self._training().evaluate_set(self._index, 0, self._train_data_name, metric_list(feval))

    def eval_valid(self, feval: Metric | Sequence[Metric] | None = None) -> list[EvalResult]:
        fits = self._training()
        named = list(enumerate(fits.set_names))[1:]
        return [result for j, name in named for result in fits.evaluate_set(self._index, j, name, metric_list(feval))]

    def free_dataset(self) -> Booster:
        """Lets go of the data, after which the Booster cannot be updated."""
        self._kept, self._fits = (0, self._forest), None
        return self


def metric_list(feval: Metric | Sequence[Metric] | None) -> list[Metric]:
    return [feval] if callable(feval) else list(feval or ())


class CVBooster:
    """The folds' models. Any method of Booster can be called on it, and returns a list with each fold's answer."""

    _train_data_name = "train"

    def __init__(self, model_file: str | os.PathLike[str] | None = None) -> None:
        self.boosters: list[Booster] = []
        self.best_iteration = -1
        if model_file is not None:
            self.model_from_string(Path(model_file).read_text("utf-8"))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(Booster, name):
            raise AttributeError(f"CVBooster has no attribute '{name}'")
        return lambda *args, **kwargs: [getattr(booster, name)(*args, **kwargs) for booster in self.boosters]

    def model_to_string(self, *args: Any, **kwargs: Any) -> str:
        texts = [booster.model_to_string(*args, **kwargs) for booster in self.boosters]
        return json.dumps({"boosters": texts, "best_iteration": self.best_iteration})

    def model_from_string(self, model_str: str) -> CVBooster:
        saved = json.loads(model_str)
        self.boosters = [Booster(model_str=text) for text in saved["boosters"]]
        self.best_iteration = saved["best_iteration"]
        return self

    def save_model(self, filename: str | os.PathLike[str], *args: Any, **kwargs: Any) -> CVBooster:
        _native.write_file(os.fspath(filename), self.model_to_string(*args, **kwargs))
        return self
