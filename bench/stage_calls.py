"""The stages that are calls from Python. Each engine trains its own model, with the same trees and leaves."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import lightgbm
import xgboost
from stage_tables import FORMS, Race, Shape, Stages, timer

import foldboost

ALIKE: dict[str, Any] = {"foldboost": foldboost, "LightGBM": lightgbm}  # They take the same calls.
FEW_ROUNDS = 2  # So that what surrounds the training shows.
SHAP_ROWS = 100
BATCHES = (1, 10, 100, 1_000)


def race(call: Callable[[Any], object], subjects: dict[str, Any]) -> Race:
    return {name: timer(partial(call, subject)) for name, subject in subjects.items()}


class Calls:
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.labels = shape.table[1]
        self.params = {"objective": "binary", "num_leaves": shape.leaves, "min_child_samples": 5, "verbosity": -1}

    def stages(self) -> Stages:
        stages: Stages = {f"Dataset and train, {form}": partial(self.train, form) for form in FORMS}
        stages |= {"construct and train": self.construct, "cv": self.cv, "cross_validate": self.cross_validate}
        stages |= {f"estimator fit, {form}": partial(self.fit, form) for form in ("float64", "pandas")}
        stages |= {f"predict all, {form}": partial(self.predict, form, None) for form in FORMS}
        for form in ("float32", "pandas", "Polars"):
            stages |= {f"predict {rows}, {form}": partial(self.predict, form, rows) for rows in BATCHES}
        stages |= {f"estimator predict 1, {form}": partial(self.probabilities, form) for form in ("float32", "pandas")}
        stages |= {f"Model.predict {rows or 'all'}": partial(self.job_predict, rows) for rows in (*BATCHES, None)}
        stages |= {f"SHAP {rows}": partial(self.explain, rows) for rows in (1, SHAP_ROWS)}
        return stages | {"save text": self.save, "load text": self.load, "pickle and unpickle": self.pickle}

    def able(self, form: str, subjects: dict[str, Any]) -> dict[str, Any]:
        """LightGBM takes no categories from Polars."""
        unable = "LightGBM" if form == "Polars" and self.shape.categorical else None
        return {name: subject for name, subject in subjects.items() if name != unable}

    def dataset(self, engine: Any, data: Any) -> Any:
        categorical = list(range(self.shape.categorical))
        return engine.Dataset(data, self.labels, categorical_feature=categorical, params=self.params)

    def train(self, form: str) -> Race:
        data = self.shape.data(form)
        return race(lambda engine: engine.train(self.params, self.dataset(engine, data), 1), self.able(form, ALIKE))

    def construct(self) -> Race:
        data = self.shape.data("float64")
        return race(lambda engine: engine.train(self.params, self.dataset(engine, data).construct(), 1), ALIKE)

    def cv(self) -> Race:
        return race(lambda engine: engine.cv(self.params, self.dataset(engine, self.shape.frame), FEW_ROUNDS), ALIKE)

    def cross_validate(self) -> Race:
        frame, params = self.shape.frame.assign(y=self.labels), {**self.params, "num_iterations": FEW_ROUNDS}
        return self.cv() | {"foldboost": timer(lambda: foldboost.cross_validate(frame, "y", params).oof)}

    def fit(self, form: str) -> Race:
        data, params = self.shape.data(form), {**self.params, "n_estimators": FEW_ROUNDS}
        return race(lambda engine: engine.LGBMClassifier(**params).fit(data, self.labels), ALIKE)

    @cached_property
    def estimators(self) -> dict[str, Any]:
        shape = self.shape
        made = {name: engine.LGBMClassifier(n_estimators=shape.rounds, **self.params) for name, engine in ALIKE.items()}
        growth = {"grow_policy": "lossguide", "max_leaves": shape.leaves, "max_depth": 0, "min_child_weight": 0.5}
        made["XGBoost"] = xgboost.XGBClassifier(n_estimators=shape.rounds, eta=0.1, enable_categorical=True, **growth)
        rows = slice(shape.fitted_rows)
        return {name: each.fit(shape.frame[rows], self.labels[rows]) for name, each in made.items()}

    @cached_property
    def boosters(self) -> dict[str, Any]:
        return {name: self.estimators[name].booster_ for name in ALIKE}

    @cached_property
    def job_model(self) -> foldboost.Model:
        frame = self.shape.frame.assign(y=self.labels)[: self.shape.fitted_rows]
        return foldboost.fit(frame, "y", {**self.params, "num_iterations": self.shape.rounds}).model

    def predict(self, form: str, rows: int | None) -> Race:
        data, other = self.shape.data(form, rows), self.estimators["XGBoost"].get_booster()
        xgboost_call = timer(lambda: other.inplace_predict(data, validate_features=False))
        return race(lambda booster: booster.predict(data), self.able(form, self.boosters)) | {"XGBoost": xgboost_call}

    def probabilities(self, form: str) -> Race:
        row = self.shape.data(form, 1)
        return race(lambda estimator: estimator.predict_proba(row), self.estimators)

    def job_predict(self, rows: int | None) -> Race:
        data = self.shape.data("pandas", rows)
        return self.predict("pandas", rows) | {"foldboost": timer(partial(self.job_model.predict, data))}

    def explain(self, rows: int) -> Race:
        data, other = self.shape.data("float32", rows), self.estimators["XGBoost"].get_booster()
        matrix = partial(xgboost.DMatrix, feature_types=other.feature_types, enable_categorical=True)
        xgboost_call = timer(lambda: other.predict(matrix(data), pred_contribs=True, validate_features=False))
        return race(lambda booster: booster.predict(data, pred_contrib=True), self.boosters) | {"XGBoost": xgboost_call}

    def save(self) -> Race:
        return race(lambda booster: booster.model_to_string(), self.boosters)

    def load(self) -> Race:
        texts = {name: booster.model_to_string() for name, booster in self.boosters.items()}
        return {name: timer(partial(engine.Booster, model_str=texts[name])) for name, engine in ALIKE.items()}

    def pickle(self) -> Race:
        return race(lambda booster: pickle.loads(pickle.dumps(booster)), self.boosters)
