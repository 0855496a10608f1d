"""What `train` and `cv` call after each round, with LightGBM's names and protocol."""

from __future__ import annotations

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from foldboost._native import InputError


@dataclass(slots=True)
class EvalResult:
    """One metric on one set. It unpacks as four values, or under `cv`, where the value is a mean, as five."""

    dataset_name: str
    metric_name: str
    metric_value: float
    maximize: bool
    metric_std_dev: float | None = None

    def is_cv_result(self) -> bool:
        return self.metric_std_dev is not None

    def __iter__(self) -> Iterator[Any]:
        yield from (self.dataset_name, self.metric_name, self.metric_value, self.maximize)
        if self.is_cv_result():
            yield self.metric_std_dev

    def __len__(self) -> int:
        return len(tuple(iter(self)))

    def __getitem__(self, index: int | slice) -> Any:
        return tuple(iter(self))[index]


@dataclass(slots=True)
class CallbackEnv:
    """`iteration` counts from 0. A callback with a true `before_iteration` attribute runs first, with no results."""

    model: Any
    params: dict[str, Any]
    iteration: int
    begin_iteration: int
    end_iteration: int
    evaluation_result_list: list[EvalResult]


Callback: TypeAlias = Callable[[CallbackEnv], None]


class EarlyStopException(Exception):
    """A callback raises this to end training. `best_iteration` counts from 0."""

    def __init__(self, best_iteration: int, best_score: list[EvalResult]) -> None:
        super().__init__(best_iteration, best_score)
        self.best_iteration = best_iteration
        self.best_score = best_score


class CurveCallback(ABC):
    """A callback that reads only the results, so that it can catch up after the engine has run many rounds."""

    @abstractmethod
    def __call__(self, env: CallbackEnv) -> None: ...

    def rounds_ahead(self, iteration: int, end_iteration: int) -> int:
        """How many rounds from `iteration` on it is sure to let run."""
        return end_iteration - iteration


def _describe(results: list[EvalResult], show_spread: bool = True) -> str:
    return "\t".join(
        f"{result.dataset_name}'s {result.metric_name}: {result.metric_value:g}"
        + (f" + {result.metric_std_dev:g}" if show_spread and result.is_cv_result() else "")
        for result in results
    )


@dataclass
class _Log(CurveCallback):
    period: int
    show_spread: bool
    order = 10

    def __call__(self, env: CallbackEnv) -> None:
        if self.period > 0 and env.evaluation_result_list and (env.iteration + 1) % self.period == 0:
            print(f"[{env.iteration + 1}]\t{_describe(env.evaluation_result_list, self.show_spread)}")


@dataclass
class _Record(CurveCallback):
    curves: dict[str, dict[str, list[float]]]
    order = 20

    def __call__(self, env: CallbackEnv) -> None:
        if env.iteration == env.begin_iteration:
            self.curves.clear()
        for result in env.evaluation_result_list:
            of_set = self.curves.setdefault(result.dataset_name, {})
            if result.metric_std_dev is None:
                of_set.setdefault(result.metric_name, []).append(result.metric_value)
            else:
                of_set.setdefault(f"{result.metric_name}-mean", []).append(result.metric_value)
                of_set.setdefault(f"{result.metric_name}-stdv", []).append(result.metric_std_dev)


@dataclass
class _Best:
    position: int  # Of the watched result.
    iteration: int
    results: list[EvalResult]


class EarlyStopping(CurveCallback):
    """Watches the first metric on every set but the training set. Each run takes a copy, so runs can share one."""

    order = 30

    def __init__(self, patience: int, verbose: bool, min_delta: float) -> None:
        self.patience = patience
        self.verbose = verbose
        self.min_delta = min_delta
        self._bests: list[_Best] = []

    def rounds_ahead(self, iteration: int, end_iteration: int) -> int:
        if self.patience <= 0:
            return end_iteration - iteration
        return min((best.iteration for best in self._bests), default=iteration) + self.patience + 1 - iteration

    def __call__(self, env: CallbackEnv) -> None:
        if self.patience <= 0:
            return
        results = env.evaluation_result_list
        if env.iteration == env.begin_iteration:
            self._start(env)
        for best in self._bests:
            now, before = results[best.position], best.results[best.position]
            gain = (now.metric_value - before.metric_value) * (1 if now.maximize else -1)
            # A metric such as a correlation may be NaN in the first rounds, and no number compares above that.
            if gain > self.min_delta or (math.isnan(before.metric_value) and not math.isnan(now.metric_value)):
                best.iteration, best.results = env.iteration, results
            if env.iteration - best.iteration >= self.patience:
                self._stop(best, "Early stopping")
        if self._bests and env.iteration + 1 == env.end_iteration:
            self._stop(self._bests[0], "Reached the last round")

    def _start(self, env: CallbackEnv) -> None:
        results = env.evaluation_result_list
        if not results:
            raise InputError("early stopping needs a validation set and a metric")
        self._bests = [
            _Best(position, env.iteration, results)
            for position, result in enumerate(results)
            if result.metric_name == results[0].metric_name and result.dataset_name != env.model._train_data_name
        ]
        if not self._bests:
            warnings.warn("early stopping is off, since only the training set is scored", stacklevel=2)
            self.patience = 0

    def _stop(self, best: _Best, reason: str) -> None:
        if self.verbose:
            print(f"{reason}; the best round is:\n[{best.iteration + 1}]\t{_describe(best.results)}")
        raise EarlyStopException(best.iteration, best.results)


@dataclass
class _Reset:
    schedules: dict[str, Sequence[Any] | Callable[[int], Any]]
    order = 10
    before_iteration = True

    def __call__(self, env: CallbackEnv) -> None:
        index, rounds = env.iteration - env.begin_iteration, env.end_iteration - env.begin_iteration
        values = {}
        for name, schedule in self.schedules.items():
            if not callable(schedule) and len(schedule) != rounds:
                raise InputError(f"the list for {name} has {len(schedule)} values, and there are {rounds} rounds")
            values[name] = schedule(index) if callable(schedule) else schedule[index]
        env.model.reset_parameter(values)
        env.params.update(values)


def log_evaluation(period: int = 1, show_stdv: bool = True) -> Callback:
    """Prints the results every `period` rounds."""
    return _Log(period, show_stdv)


def record_evaluation(eval_result: dict[str, dict[str, list[float]]]) -> Callback:
    """Fills the dictionary with a curve for each set and metric."""
    return _Record(eval_result)


def early_stopping(
    stopping_rounds: int,
    first_metric_only: bool = False,
    verbose: bool = True,
    min_delta: float | Sequence[float] = 0.0,
) -> Callback:
    """Stops once the first metric has gone `stopping_rounds` rounds without improving by more than `min_delta`."""
    return EarlyStopping(stopping_rounds, verbose, min_delta[0] if isinstance(min_delta, Sequence) else min_delta)


def reset_parameter(**schedules: Sequence[Any] | Callable[[int], Any]) -> Callback:
    """Sets parameters before each round, from a list or from a function of the round's number."""
    return _Reset(schedules)
