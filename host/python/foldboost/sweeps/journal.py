"""The study on disk: an ordinary Optuna journal, made safe to resume after any kind of end."""

from __future__ import annotations

import contextlib
import fcntl
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import optuna
from optuna import Study
from optuna.distributions import check_distribution_compatibility
from optuna.storages import BaseStorage, InMemoryStorage, JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.study import StudyDirection
from optuna.trial import TrialState

from foldboost import _native
from foldboost._native import InputError
from foldboost._packing import Job
from foldboost.sweeps.space import Space, plain_value

JOURNAL = "study.journal"
STUDY_NAME = "foldboost"
_PLACEMENT = ("device", "num_threads", "verbosity")  # Parameters that change no result.


def fixed_params(job: Job) -> dict[str, Any]:
    return {name: plain_value(text) for name, text in job.params.items() if name not in _PLACEMENT}


def identity(job: Job) -> dict[str, Any]:
    """Everything but the searched parameters that a trial's score depends on, under the names that errors use."""
    options = dict(job.options["data"])
    del options["features_source"]
    digests: dict[str, list[str]] = {}
    side = "train"
    for role, table in job.tables:
        side = side if role == "join" else role
        if side != "test" or options["features"]:  # Only features can see the test rows.
            digests.setdefault(side, []).append(f"{_native.table_digest(table):016x}")
    rest = {name: value for name, value in job.options.items() if name not in ("data", "folds", "params")}
    return {
        "data": digests,
        "folds": job.options["folds"],
        "fixed parameters": fixed_params(job),
        "options": options | rest,
    }


@contextlib.contextmanager
def exclusive(folder: Path | None) -> Iterator[None]:
    """Keeps other sweeps out of the folder. The lock ends with this process, however that ends."""
    if folder is None:
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / JOURNAL).open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another sweep is running in {folder}") from None
        except OSError:  # Some clusters' file systems have no locks.
            pass
        yield


class _NoLock:
    """exclusive() stands in for Optuna's lock file, which a kill leaves behind and an interrupt can trip over."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def open_storage(folder: Path | None) -> BaseStorage:
    """Call it within exclusive(). It cuts off the half line that a kill or a full disk may have left."""
    if folder is None:
        return InMemoryStorage()
    path = (folder / JOURNAL).absolute()
    with path.open("r+b") as file:
        text = file.read()
        if text[:1] not in (b"", b"{"):
            raise InputError(f"{path} is not an Optuna journal")
        file.truncate(text.rfind(b"\n") + 1)
    try:
        return JournalStorage(JournalFileBackend(str(path), cast(Any, _NoLock())))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None


def open_study(storage: BaseStorage, *, maximize: bool) -> Study:
    if STUDY_NAME in optuna.get_all_study_names(storage):
        return optuna.load_study(storage=storage, study_name=STUDY_NAME)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(verbosity, optuna.logging.WARNING))
    try:
        direction = StudyDirection.MAXIMIZE if maximize else StudyDirection.MINIMIZE
        return optuna.create_study(storage=storage, study_name=STUDY_NAME, direction=direction)
    finally:
        optuna.logging.set_verbosity(verbosity)


def claim(study: Study, wanted: dict[str, Any], space: Space) -> None:
    """Marks a new study as this job's. Another job's study is an InputError, since the scores would not compare."""
    if "identity" not in study.user_attrs:
        study.set_user_attr("identity", wanted)
    advice = "to resume it, give the same; to start another, choose another --out"
    for part, before in study.user_attrs["identity"].items():
        now = wanted[part]
        for name in sorted(before.keys() | now.keys()):
            if before.get(name) != now.get(name):
                was = f"the {name} table differs" if part == "data" else f"{name} was {json.dumps(before.get(name))}"
                raise InputError(f"this sweep was started with other {part} ({was}); {advice}")
    for trial in study.get_trials(deepcopy=False):
        for name in space.keys() & trial.distributions.keys():
            try:
                check_distribution_compatibility(trial.distributions[name], space[name])
            except ValueError:
                raise InputError(f"this sweep was started with another kind of range for {name}; {advice}") from None


def requeue(storage: BaseStorage) -> None:
    """Trials that were cut short wait for the next run, which gives them the same numbers and parameters."""
    number = storage.get_study_id_from_name(STUDY_NAME)
    for trial in storage.get_all_trials(number, deepcopy=False, states=(TrialState.RUNNING,)):
        trial_id = storage.get_trial_id_from_study_id_trial_number(number, trial.number)
        storage.set_trial_state_values(trial_id, TrialState.WAITING)
