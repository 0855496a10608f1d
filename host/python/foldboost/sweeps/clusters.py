"""The Dask clusters that a sweep starts. A Dask port runs whatever it is sent, so each has TLS with keys of its own."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Callable, Iterator

import dask
from distributed import Client

from foldboost.sweeps.local import local_cluster
from foldboost.sweeps.settings import Settings

_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.nanny.pre-spawn-environ": {},  # Dask would set these in the user's own process as well.
    "distributed.deploy.lost-worker-timeout": "5s",
}


@contextlib.contextmanager
def connect(settings: Settings, gpus: list[int]) -> Iterator[tuple[Client, Callable[[], None]]]:
    """A client, and a function to call now and then that replaces the Slurm jobs that have ended."""
    if isinstance(settings.client, Client):
        yield settings.client, lambda: None
    elif settings.client is not None:
        with Client(settings.client, set_as_default=False) as client:
            yield client, lambda: None
    elif settings.slurm is None:
        with (
            dask.config.set(_CONFIG),
            local_cluster(settings.workers or len(gpus), gpus) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            yield client, lambda: None
    else:
        on_ctrl_c = signal.getsignal(signal.SIGINT)
        from foldboost.sweeps.slurm import SlurmJobs

        if signal.getsignal(signal.SIGINT) != on_ctrl_c:  # Importing dask-jobqueue makes Ctrl-C exit with status 0.
            signal.signal(signal.SIGINT, on_ctrl_c)
        assert settings.out is not None
        with (
            dask.config.set(_CONFIG),
            contextlib.closing(SlurmJobs(settings.slurm, settings.workers or 1, settings.out)) as jobs,
            Client(jobs.cluster, set_as_default=False) as client,
        ):
            yield client, jobs.submit_missing
