"""The tally of finished trials and the table of the best, which a terminal shows live."""

from __future__ import annotations

import contextlib
import shutil
import sys
import threading
import time
from collections import Counter
from typing import Any

from optuna import Study
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

_ROWS = 5
_TERMINAL_PAUSE = 0.2
_LOG_PAUSE = 10


class Board:
    def __init__(self, study: Study, metric: str, wanted: int, verbosity: int) -> None:
        self.best: list[FrozenTrial] = []
        self._counts: Counter[TrialState] = Counter()
        self._metric, self._wanted, self._verbosity = metric, wanted, verbosity
        self._sign = -1 if study.direction == StudyDirection.MAXIMIZE else 1
        self._errors: set[str] = set()
        self._on_terminal = sys.stderr.isatty()
        self._start = self._last_shown = time.monotonic()
        self._lines_shown = 0
        self._lock = threading.RLock()
        for trial in study.get_trials(deepcopy=False):
            if trial.state.is_finished():
                self._count(trial)

    @property
    def finished(self) -> int:
        return sum(list(self._counts.values()))

    def add(self, trial: FrozenTrial) -> None:
        self._count(trial)
        if (error := trial.user_attrs.get("error")) and error not in self._errors:
            self._errors.add(error)
            self.note(f"trial {trial.number} failed: {error}")

    def note(self, message: str) -> None:
        if self._verbosity >= 0:
            self._write(message + "\n", keep=True)

    def show(self, running: int) -> None:
        """Redraws the table now and then. A log gets a line instead, and less often."""
        now = time.monotonic()
        if self._verbosity < 1 or now < self._last_shown + (_TERMINAL_PAUSE if self._on_terminal else _LOG_PAUSE):
            return
        self._last_shown = now
        minutes, seconds = divmod(int(now - self._start), 60)
        status = f"{self.tally()}, {running} running  {minutes}:{seconds:02}"
        if self._on_terminal:
            width = shutil.get_terminal_size().columns - 1
            self._write("".join(line[:width] + "\n" for line in [status, *self.table()]), keep=False)
        else:
            self.note(status + "".join(f"  best {self._metric} {trial.value:#.6g}" for trial in self.best[:1]))

    def clear(self) -> None:
        self._write("", keep=True)

    def tally(self) -> str:
        pruned, failed = self._counts[TrialState.PRUNED], self._counts[TrialState.FAIL]
        return f"{self.finished}/{self._wanted} trials ({pruned} pruned, {failed} failed)"

    def table(self) -> list[str]:
        if not (best := self.best):
            return []
        names = list(dict.fromkeys(name for trial in best for name in trial.params))
        rows = [["trial", self._metric, *names]]
        rows += [[str(t.number), f"{t.value:#.6g}", *(_short(t.params.get(name, "")) for name in names)] for t in best]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ["  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]

    def _count(self, trial: FrozenTrial) -> None:
        if trial.state == TrialState.COMPLETE:
            self.best = sorted([*self.best, trial], key=lambda each: (self._sign * each.values[0], each.number))[:_ROWS]
        self._counts[trial.state] += 1

    def _write(self, text: str, *, keep: bool) -> None:
        """Replaces the live table with the text. A closed stderr is no reason to lose a sweep."""
        with self._lock, contextlib.suppress(OSError):
            erase = f"\r\x1b[{self._lines_shown}A\x1b[J" if self._lines_shown else ""
            self._lines_shown = 0 if keep else text.count("\n")
            print(erase + text, end="", file=sys.stderr, flush=True)


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
