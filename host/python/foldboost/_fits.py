"""Fits that advance together, round by round, in one of the engine's batches."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from foldboost import _native
from foldboost._columns import Array, out_of_memory
from foldboost._native import Forest, InputError, Predictor, Table
from foldboost._params import parse
from foldboost._schema import Schema
from foldboost.callback import EvalResult
from foldboost.dataset import Dataset

Objective: TypeAlias = Callable[[Array, Dataset], tuple[Array, Array]]
Metric: TypeAlias = Callable[[Array, Dataset], Any]

ALL_ROUNDS = 2**31 - 1


def _listed(found: Any) -> list[tuple[str, float, bool]]:
    """A metric returns one result or a list of them."""
    return found if isinstance(found, list) else [found]


@dataclass
class Fit:
    sets: list[Dataset]  # The first is trained on.
    earlier: list[Forest]  # The rounds before the current batch.
    start_scores: list[Array] | None = None  # Of each set, where a batch before this one left them.

    def whole(self, *later: Forest) -> Forest:
        self.earlier = [Forest.joined(self.earlier)] if len(self.earlier) > 1 else self.earlier
        parts = [*self.earlier, *later]
        return Forest.joined(parts) if len(parts) > 1 else parts[0]


class Fits:
    """A batch has fixed parameters, sets and rounds. When one of those changes, a new batch goes on from its scores."""

    def __init__(self, params: dict[str, Any], fits: list[Fit], earlier_schema: Schema | None) -> None:
        self.params = params
        self.parsed = parse(params)
        self.fits = fits
        self._earlier_schema = earlier_schema
        self._read_inputs()
        self.set_names: list[str] = ["training"]
        self.score_training = False
        self.are_folds = False
        self.round = sum(part.rounds for part in fits[0].earlier)
        self._batch: _native.Batch | None = None
        self._batch_begin = self._batch_end = self.round
        self._metrics = self.parsed.metrics

    def _read_inputs(self) -> None:
        training = self.fits[0].sets[0]
        self._data, self.inputs = training.data, training._inputs(self.params, self._earlier_schema)

    def change(self, params: dict[str, Any]) -> None:
        """Ends the batch, so that the next round takes these parameters and any sets that are added."""
        parsed = parse(params)
        if self._batch is not None and self.round > self._batch_begin:
            for i, fit in enumerate(self.fits):
                fit.start_scores = [self._batch.scores(i, j, True) for j in range(len(fit.sets))]
                fit.earlier.append(self._batch.forest(i))
        self.params, self.parsed, self._metrics, self._batch = params, parsed, parsed.metrics, None

    def advance(self, rounds: int, objective: Objective | None = None) -> list[list[EvalResult]]:
        """Trains that many rounds, or just one with an objective, and returns the built-in metrics after each."""
        if self.round + rounds > self._batch_end:
            self.change(self.params)
        batch = self.batch(rounds)
        if objective is not None:
            for i, fit in enumerate(self.fits):
                gradients, hessians = objective(self._scores(i, 0), fit.sets[0])
                batch.set_gradients(i, self._by_row(gradients, np.float32), self._by_row(hessians, np.float32))
        try:
            batch.advance(rounds)
        except BaseException:
            self._abandon()
            raise
        self.round += rounds
        return self._results(batch, rounds)

    def forest(self, i: int) -> Forest:
        fit = self.fits[i]
        return fit.whole() if self._batch is None and fit.earlier else fit.whole(self.batch().forest(i))

    def evaluate(self, metrics: Sequence[Metric]) -> list[EvalResult]:
        """The caller's metrics of the current scores."""
        results = []
        for j, set_name in enumerate(self.set_names):
            for metric in metrics if j > 0 or self.score_training else ():
                by_fit = [metric(self._scores(i, j), fit.sets[j]) for i, fit in enumerate(self.fits)]
                for each in zip(*map(_listed, by_fit), strict=True):
                    values = np.array([[value] for _, value, _ in each], np.float64)
                    results += self._summaries(set_name, each[0][0], bool(each[0][2]), values)
        return results

    def evaluate_set(self, i: int, j: int, name: str, metrics: Sequence[Metric]) -> list[EvalResult]:
        """The built-in metrics and the caller's, for one set of one fit."""
        data, scores = self.fits[i].sets[j], self._scores(i, j)
        assert data.label is not None
        values = _native.metric_values(data.label, data.weight, self.parsed, scores)
        found = [(metric, value, higher) for (metric, higher), value in zip(self._metrics, values, strict=True)]
        found += [each for metric in metrics for each in _listed(metric(scores, data))]
        return [EvalResult(name, *each) for each in found]

    def batch(self, least_rounds: int = 1) -> _native.Batch:
        if self._batch is None:
            if self._data is not self.fits[0].sets[0].data:  # A copy has been taken, and the caller may change theirs.
                self._read_inputs()
            rounds = max(self.parsed.num_iterations, least_rounds)
            # Callbacks decide when to stop, since they may watch any set, the mean of the folds or the caller's metric.
            params = parse({**self.params, "num_iterations": rounds, "early_stopping_round": 0})
            tables = [[each._table(fit.sets[0], self.inputs) for each in fit.sets] for fit in self.fits]
            predicted: dict[Any, Array] = {}
            targets = [
                [self._targets(fit, j, table, predicted) for j, table in enumerate(of_fit)]
                for fit, of_fit in zip(self.fits, tables, strict=True)
            ]
            try:
                self._batch = _native.Batch(self._bins(tables), targets, params, self.score_training, self.round)
            except MemoryError as error:
                table = self.inputs.table
                raise out_of_memory(f"train {len(self.fits)} model(s) on", table.rows, table.width) from error
            if self.fits[0].start_scores is None:
                self.forest(0)  # An initial model that does not suit the data fails here, not after the training.
            self._batch_begin, self._batch_end = self.round, self.round + rounds
        return self._batch

    def _abandon(self) -> None:
        """Keeps the finished trees of a batch that failed part of the way through a round."""
        for i, fit in enumerate(self.fits):
            if self.round > self._batch_begin:
                fit.earlier, fit.start_scores = [self.forest(i).cut(0, self.round)], None
        self._batch = None

    def _bins(self, tables: list[list[Table]]) -> _native.Bins:
        """The training set keeps its latest bins, for a search that trains on it again and again."""
        sets = [
            [(table, each.used_indices) for table, each in zip(of_fit, fit.sets, strict=True)]
            for fit, of_fit in zip(self.fits, tables, strict=True)
        ]
        rows = [None if rows is None else rows.tobytes() for of_fit in sets for _, rows in of_fit]
        purpose = (tables, rows, threading.get_ident())  # A back end serves one thread.
        store = self.fits[0].sets[0]._source.kept
        kept = store.pop("bins", None)
        if kept is None or kept[0] != purpose or not kept[1][0].bins_like(self.parsed):
            del kept  # Free the old bins first.
            read = {
                each._source: table
                for fit, of_fit in zip(self.fits, tables, strict=True)
                for each, table in zip(fit.sets, of_fit, strict=True)
            }
            for source, table in read.items():
                source.watch(table, self.parsed.num_threads)
            kept = (purpose, (self.parsed, _native.Bins.make(sets, self.inputs.categorical, self.parsed)))
        store["bins"] = kept
        bins: _native.Bins = kept[1][1]
        return bins

    def _targets(
        self, fit: Fit, j: int, table: Table, predicted: dict[Any, Array]
    ) -> tuple[Array, Array | None, Array | None]:
        data = fit.sets[j]
        if data.label is None:
            raise InputError("a Dataset that is trained on or scored needs a label")
        if data._whole_rows not in (0, table.rows):
            raise InputError(f"the data has {table.rows} rows and {data._whole_rows} labels")
        if fit.start_scores is not None and j < len(fit.start_scores):
            return data.label, data.weight, fit.start_scores[j]
        scores = None if data.init_score is None else self._by_row(data.init_score, np.float64)
        if fit.earlier:
            earlier = fit.whole()
            if earlier.outputs != self.parsed.num_class:
                raise InputError(f"the initial model has num_class={earlier.outputs}, not {self.parsed.num_class}")
            key = (earlier, table)
            if key not in predicted:
                data._source.watch(table, self.parsed.num_threads)
                predicted[key] = Predictor(earlier, 0, ALL_ROUNDS).predict(table, self.parsed.num_threads, True)
            found = predicted[key]
            if data.used_indices is not None:
                found = found.reshape(table.rows, -1)[data.used_indices].ravel()
            if scores is not None and scores.shape != found.shape:
                raise InputError(f"the data needs {found.size} initial scores, not {scores.size}")
            scores = found if scores is None else found + scores
        return data.label, data.weight, scores

    def _by_row(self, values: Array, dtype: type) -> Array:
        """LightGBM takes a matrix with a row for each row, or a flat list with one class after another."""
        values = np.asarray(values, dtype)
        if values.ndim == 1 and values.size % self.parsed.num_class == 0:
            values = values.reshape(self.parsed.num_class, -1).T
        return values.ravel()

    def _scores(self, i: int, j: int) -> Array:
        scores = self.batch().scores(i, j, False)
        return scores if self.parsed.num_class == 1 else scores.reshape(-1, self.parsed.num_class)

    def _results(self, batch: _native.Batch, rounds: int) -> list[list[EvalResult]]:
        curves = [batch.curves(i, self.round - rounds - self._batch_begin) for i in range(len(self.fits))]
        columns = []
        for j, set_name in enumerate(self.set_names):
            for m, (name, maximize) in enumerate(self._metrics if j > 0 or self.score_training else ()):
                values = np.array([of_fit[j * len(self._metrics) + m] for of_fit in curves])
                columns.append(self._summaries(set_name, name, maximize, values))
        return [list(row) for row in zip(*columns, strict=True)] if columns else [[] for _ in range(rounds)]

    def _summaries(self, set_name: str, name: str, maximize: bool, values: Array) -> list[EvalResult]:
        """A result for each round, from values by fit and round."""
        if not self.are_folds:
            return [EvalResult(set_name, name, value, maximize) for value in values[0].tolist()]
        pairs = zip(values.mean(axis=0).tolist(), values.std(axis=0).tolist(), strict=True)
        return [EvalResult(set_name, name, mean, maximize, spread) for mean, spread in pairs]
