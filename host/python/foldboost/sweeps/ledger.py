"""The driver's account of the trials: it asks Optuna for them, lends them to workers, and tells Optuna their news."""

from __future__ import annotations

import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from optuna import Study, Trial
from optuna.trial import FrozenTrial, TrialState

from foldboost.sweeps.board import Board
from foldboost.sweeps.space import Space
from foldboost.sweeps.worker import News, Starts

_MOST_LOSSES = 3  # A trial that was on this many workers when they died is taken for the cause.
_IDLE_SECONDS = 0.25


@dataclass
class _Hand:
    """What one worker has, and what it has yet to be told."""

    name: str
    trials: dict[int, Trial] = field(default_factory=dict)
    drops: list[int] = field(default_factory=list)


class Ledger:
    """Any number of threads may each feed a worker from it."""

    def __init__(self, study: Study, space: Space, board: Board, trials: int, timeout: float | None) -> None:
        self._study, self._space, self._board = study, space, board
        self._deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        self._wanted = trials
        self._lent = 0
        self._lost: list[Trial] = []
        self._losses: Counter[int] = Counter()
        self._closed = False
        self._changed = threading.Condition()

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self._deadline

    @property
    def done(self) -> bool:
        """Past the time limit, trials go on only until there is one score."""
        return self._closed or (self.is_late and bool(self._board.best)) or self._board.finished >= self._wanted

    def wait(self) -> None:
        """Returns soon, and at once when the last trial ends or a lost one needs a worker."""
        with self._changed:
            self._changed.wait(_IDLE_SECONDS)

    def close(self) -> None:
        """After this, no thread writes to the study."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def feed(self, name: str, exchange: Callable[[Starts, list[int]], tuple[list[News], int]]) -> None:
        """Keeps one worker busy until the sweep is done. If `exchange` raises, its trials go to other workers."""
        hand = _Hand(name)
        try:
            starts: Starts = []
            while not self.done:
                news, room = exchange(starts, hand.drops)
                starts = self._answer(hand, news, room)
                if not (hand.trials or hand.drops or self.done):
                    self.wait()
        except Exception:
            self._take_back(hand)
            raise

    def _answer(self, hand: _Hand, news: list[News], room: int) -> Starts:
        with self._changed:
            hand.drops = []
            if self._closed:
                return []
            for item in news:
                self._record(hand, item)
            starts: Starts = []
            while len(starts) < room and not self.done and (trial := self._next_for(hand)):
                hand.trials[trial.number] = trial
                self._lent += 1
                starts.append((trial.number, trial.params))
            self._board.show(self._lent)
            if self.done:
                self._changed.notify_all()
            return starts

    def _next_for(self, hand: _Hand) -> Trial | None:
        # A worker gets one lost trial at a time, so that a trial which kills workers does not drag another along.
        if self._lost and not any(self._losses[number] for number in hand.trials):
            return self._lost.pop(0)
        if self._board.finished + self._lent + len(self._lost) < self._wanted:
            return self._study.ask(self._space)
        return None

    def _record(self, hand: _Hand, news: News) -> None:
        trial = hand.trials[news.trial]
        if news.error:
            ended = self._fail(trial, news.error)
        elif news.ended:
            trial.set_user_attr("result", {"folds": news.fold_scores, "rounds": news.round, "worker": hand.name})
            ended = self._study.tell(trial, news.score)
        elif self._is_weak(trial, news):
            hand.drops.append(news.trial)
            ended = self._study.tell(trial, state=TrialState.PRUNED)
        else:
            return
        del hand.trials[news.trial]
        self._lent -= 1
        self._board.add(ended)

    def _is_weak(self, trial: Trial, news: News) -> bool:
        # A trial that starts again passes the same checkpoints, with the same scores.
        if news.round not in self._study.get_trials(deepcopy=False)[trial.number].intermediate_values:
            trial.report(news.score, news.round)
        return trial.should_prune()

    def _fail(self, trial: Trial, error: str) -> FrozenTrial:
        trial.set_user_attr("error", error)
        return self._study.tell(trial, state=TrialState.FAIL)

    def _take_back(self, hand: _Hand) -> None:
        with self._changed:
            if self.done:
                return
            self._lent -= len(hand.trials)
            self._losses.update(hand.trials.keys())
            for number, trial in hand.trials.items():
                if self._losses[number] < _MOST_LOSSES:
                    self._lost.append(trial)
                else:
                    self._board.add(self._fail(trial, f"{_MOST_LOSSES} workers were lost while they trained it"))
            self._changed.notify_all()
