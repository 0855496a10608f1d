"""The workers of a Dask cluster, as they come and go. Each gets an actor, and here a thread that feeds it.

Dask frees an actor when its client goes, so a driver that is killed leaves nothing on the workers.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from distributed import Actor, Client

from foldboost._native import InputError
from foldboost._packing import Job
from foldboost.sweeps.board import Board
from foldboost.sweeps.ledger import Ledger
from foldboost.sweeps.worker import Worker, run_files

_POLL_SECONDS = 0.5
_MOST_FALSE_STARTS = 3


class _Lost(Exception):
    """The worker has died, or cannot be reached."""


class _Refused(Exception):
    """The worker is there, but cannot do this job. Its own exception is the cause."""


class _Member:
    """One worker's actor, with calls that end when the worker does."""

    def __init__(self, client: Client, address: str, feed: Callable[[_Member], None]) -> None:
        self.address = address
        self.reached = False
        self.loaded = False
        self.dismissed = False
        self.error: Exception | None = None
        self._client = client
        self._future = client.submit(Worker, actor=True, pure=False, workers=[address])
        with client.as_current():
            self._actor = Actor(Worker, address, self._future.key)
        self.thread = threading.Thread(target=feed, args=(self,), daemon=True)
        self.thread.start()

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            if not self.reached and (error := self._await(self._future.exception)):
                raise error
            self.reached = True
            return self._await(getattr(self._actor, method)(*arguments).result)
        except (OSError, CancelledError, _Lost) as error:
            raise _Lost from error
        except Exception as error:
            raise (_Lost if self._is_gone() else _Refused) from error

    def dismiss(self) -> None:
        self.dismissed = True
        with contextlib.suppress(OSError, RuntimeError):  # The scheduler may be gone too.
            self._client.cancel(self._future)

    def _await(self, result: Callable[..., Any]) -> Any:
        while not self._is_gone():
            with contextlib.suppress(asyncio.TimeoutError):
                return result(timeout=_POLL_SECONDS)
        raise _Lost

    def _is_gone(self) -> bool:
        ends = ("lost", "cancelled", "error") if self.reached else ("lost", "cancelled")
        return self.dismissed or self._future.status in ends


class Crew(contextlib.AbstractContextManager["Crew"]):
    def __init__(self, client: Client, job: Job, limits: tuple[int, int], ledger: Ledger, board: Board) -> None:
        self._client, self._job, self._limits, self._ledger, self._board = client, job, limits, ledger, board
        self._packed = job.pack()
        self._members: dict[str, _Member] = {}
        self._refusals: dict[str, BaseException] = {}
        self._false_starts = 0  # Workers lost while they built the bins, since the last one that succeeded.

    def __exit__(self, *_: object) -> None:
        self._ledger.close()
        for member in self._members.values():
            member.dismiss()
        for member in self._members.values():
            member.thread.join()

    def work(self, replace_jobs: Callable[[], None]) -> None:
        """Returns when the ledger is done, or its time is up with no worker in sight."""
        was_empty = False
        while not self._ledger.done:
            present: dict[str, int] = self._client.nthreads()
            self._check_hope(present)
            for address in present.keys() - self._members.keys() - self._refusals.keys():
                feed = functools.partial(self._feed, threads=present[address])
                self._members[address] = _Member(self._client, address, feed)
            self._review(present)
            if not present and self._ledger.is_late:
                break
            if not present and not was_empty:
                self._board.note("waiting for a worker")
            was_empty = not present
            replace_jobs()
            self._ledger.wait()
        self._ledger.close()

    def finish(self, params: dict[str, Any]) -> dict[str, bytes]:
        for member in self._members.values():
            if member.loaded and member.error is None:
                with contextlib.suppress(_Lost, _Refused):
                    return dict(member.call("finish", params))
        self._board.note("no worker is left, so that is done here, on the CPU")
        return run_files(self._job, params | {"device": "cpu"})

    def _feed(self, member: _Member, threads: int) -> None:
        try:
            device = member.call("load", self._packed, threads, *self._limits)
            member.loaded = True
            self._false_starts = 0
            self._board.note(f"worker {member.address}: {device}")
            self._ledger.feed(member.address, lambda *orders: member.call("exchange", *orders))
        except Exception as error:  # _review() deals with it.
            member.error = error

    def _review(self, present: dict[str, int]) -> None:
        """Lets go of the members that have ended."""
        for address, member in list(self._members.items()):
            member.dismissed |= address not in present
            if member.error is None:
                continue
            del self._members[address]
            member.dismiss()
            if isinstance(member.error, _Lost):
                self._false_starts += member.reached and not member.loaded
                self._board.note(f"worker {address} was lost; its trials will start again")
            elif isinstance(member.error, _Refused) and (cause := member.error.__cause__):
                self._refusals[address] = cause
                self._board.note(f"worker {address} is left out: {cause}")
            else:
                raise member.error  # The driver's own, such as a full disk.

    def _check_hope(self, present: dict[str, int]) -> None:
        if self._members:
            return
        if present and present.keys() <= self._refusals.keys():
            cause = self._refusals[next(iter(present))]
            raise (InputError if isinstance(cause, InputError) else RuntimeError)(f"no worker can train: {cause}")
        if self._false_starts >= _MOST_FALSE_STARTS:
            raise RuntimeError("workers keep dying while they prepare the folds; they may have too little memory")
