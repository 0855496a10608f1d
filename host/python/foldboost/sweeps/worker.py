"""What holds the data and trains, in the driver's process or as an actor on a Dask worker."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from foldboost import _native
from foldboost._options import Reporter
from foldboost._packing import Job, PackedJob
from foldboost._params import param_list

_QUIET = {"verbosity": -1}  # The driver has shown the job's notes already.
_PATIENCE = 0.5  # Seconds of training after which the driver hears from us, news or no news.

#: Trials to start, each with its number and its parameters.
Starts: TypeAlias = list[tuple[int, dict[str, Any]]]


class News(NamedTuple):
    """TrialNews, of host/jobs/sweep.hpp."""

    trial: int
    round: int
    score: float
    ended: bool
    fold_scores: list[float]
    error: str


class Worker:
    _job: Job
    _sweep: _native.Sweep | None = None

    def load(self, job: Job | PackedJob, threads: int, batch: int, most_leaves: int) -> str:
        """Builds the features and bins, and returns the device's description. `threads` yields to the job's own."""
        job = job.unpack() if isinstance(job, PackedJob) else job
        self._job = job.with_params({"num_threads": threads} | job.params)
        with Reporter(_QUIET) as listener:
            self._sweep = _native.Sweep.make(*self._job.native(), batch, most_leaves, listener)
        return self._sweep.device

    def exchange(self, starts: Starts, drops: list[int]) -> tuple[list[News], int]:
        """Trains for a while. Returns what happened, and how many more trials it has room for."""
        assert self._sweep is not None
        for number in drops:
            self._sweep.drop(number)
        for number, params in starts:
            self._sweep.add(number, param_list(params))
        if drops and self._sweep.room():  # Have the freed places filled first.
            return [], self._sweep.room()
        return [News(*each) for each in self._sweep.advance(_PATIENCE)], self._sweep.room()

    def finish(self, params: dict[str, Any]) -> dict[str, bytes]:
        """Lets go of the bins, and returns run_files() for the best trial."""
        self._sweep = None
        return run_files(self._job, params)


def run_files(job: Job, params: dict[str, Any]) -> dict[str, bytes]:
    """The run directory of those parameters, by name, since a worker may not see the driver's disk."""
    with Reporter(_QUIET) as listener:
        run = _native.cross_validate(*job.with_params(job.params | params).native(), listener)
    with tempfile.TemporaryDirectory() as folder:
        run.save(folder)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}
