"""A sweep from start to end."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

from optuna import Study

from foldboost import _native
from foldboost._native import InputError
from foldboost._options import Reporter
from foldboost._packing import Job
from foldboost.sweeps import journal, results
from foldboost.sweeps.board import Board
from foldboost.sweeps.ledger import Ledger
from foldboost.sweeps.settings import Settings
from foldboost.sweeps.space import Space, default_space, most_leaves
from foldboost.sweeps.worker import Worker, run_files

#: From the best trial's parameters to its run directory.
_Finish: TypeAlias = Callable[[dict[str, Any]], dict[str, bytes]]


def run_sweep(job: Job, space: Space, settings: Settings) -> tuple[Study, Board]:
    folder = settings.out
    if folder is not None:
        results.check_folder(folder)
    space = space or default_space(job.params)
    verbosity = _native.Params([("verbosity", job.params.get("verbosity", "1"))]).verbosity
    with Reporter({"verbosity": verbosity}) as listener:
        metric, maximize = _native.sweep_goal(*job.with_params(job.params | {"device": "cpu"}).native(), listener)
    if "objective" in space:  # Each objective has a default metric of its own.
        job = job.with_params({"metric": metric} | job.params)

    with journal.exclusive(folder):
        storage = journal.open_storage(folder)
        study = journal.open_study(storage, maximize=maximize)
        journal.claim(study, journal.identity(job), space)
        journal.requeue(storage)
        study.sampler = settings.make_sampler(len(study.get_trials(deepcopy=False)))
        study.pruner = settings.make_pruner()
        board = Board(study, metric, settings.trials, verbosity)
        if board.finished:
            board.note(f"resuming after {board.finished} finished trials")
        try:
            with _search(
                job, space, settings, Ledger(study, space, board, settings.trials, settings.timeout), board
            ) as finish:
                journal.requeue(storage)
                _conclude(study, job, board, finish, folder)
        except BaseException as error:
            board.clear()
            if folder is not None:
                _save_from_disk(job, folder, maximize)
            if not isinstance(error, Exception):
                board.note(f"stopped after {board.tally()}" + ("; the same command resumes" if folder else ""))
            if folder is not None or not isinstance(error, KeyboardInterrupt):  # Else the study is the only copy.
                raise
    return study, board


@contextlib.contextmanager
def _search(job: Job, space: Space, settings: Settings, ledger: Ledger, board: Board) -> Iterator[_Finish]:
    """Runs the trials, and keeps the workers for as long as the best one's run needs."""
    limits = (settings.batch or 0, most_leaves(space))
    is_local = settings.client is None and settings.slurm is None
    if ledger.done:  # A device that was asked for on the cluster may not be here.
        yield lambda params: run_files(job, params if is_local else params | {"device": "cpu"})
        return
    gpus = _native.usable_gpus() if is_local and job.params.get("device", "auto") in ("auto", "cuda") else []
    if is_local and (settings.workers or len(gpus)) <= 1:
        worker = Worker()
        board.note(f"device: {worker.load(job, 0, *limits)}")
        ledger.feed("local", worker.exchange)
        yield worker.finish
        return

    from foldboost.sweeps.clusters import connect
    from foldboost.sweeps.crew import Crew

    with connect(settings, gpus) as (client, replace_jobs), Crew(client, job, limits, ledger, board) as crew:
        crew.work(replace_jobs)
        yield crew.finish


def _conclude(study: Study, job: Job, board: Board, finish: _Finish, folder: Path | None) -> None:
    board.clear()
    if not board.best:
        if errors := [trial.user_attrs["error"] for trial in study.trials if "error" in trial.user_attrs]:
            raise InputError(f"no trial gave a score; the last to fail said: {errors[-1]}")
        raise RuntimeError(f"no trial gave a score: the sweep ended after {board.tally()}")
    if folder is None:
        return
    results.save_tables(study, job, folder)
    best = study.best_trial
    if not results.has_run(study, mark := results.run_mark(job, best), folder):
        board.note(f"training trial {best.number}, the best, for its run directory")
        _native.save_run_files(finish(best.params), folder)
        study.set_user_attr("saved", mark)


def _save_from_disk(job: Job, folder: Path, maximize: bool) -> None:
    """An interrupt may have come in the middle of a call to Optuna, so the journal is read afresh."""
    storage = journal.open_storage(folder)
    journal.requeue(storage)
    results.save_tables(journal.open_study(storage, maximize=maximize), job, folder)
