"""The Dask clusters that a sweep starts. A Dask port runs whatever it is sent, so each has TLS with keys of its own."""

from __future__ import annotations

import contextlib
import logging
import os
import re
import shlex
import shutil
import socket
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Nanny, Scheduler, Security, SpecCluster

from foldboost import _native
from foldboost._native import InputError
from foldboost.sweeps.settings import Settings

_LOOPBACK = "127.0.0.1"
_NO_DASHBOARD = {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}  # Dask opens its HTTP port regardless.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"  # The driver stops its workers.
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
        specs = worker_specs(settings.workers or len(gpus), gpus)
        with _own_client(lambda: _local_cluster(specs)) as client:
            yield client, lambda: None
    else:
        assert settings.out is not None
        slurm, jobs, folder = settings.slurm, settings.workers or 1, settings.out.absolute() / "slurm"
        with _own_client(lambda: _slurm_cluster(slurm, folder)) as client:
            try:
                yield client, lambda: client.sync(_submit, client.cluster, jobs)
            finally:
                _remove_keys(folder)


def worker_specs(count: int, gpus: list[int]) -> list[dict[str, Any]]:
    """Shares this machine's cores among that many workers, and shows each only one of the GPUs."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [visible.split(",")[gpu].strip() if visible else str(gpu) for gpu in gpus]
    threads = max(_native.available_threads() // count, 1)
    return [
        {"nthreads": threads, "env": {"CUDA_VISIBLE_DEVICES": names[i % len(names)]} if names else {}}
        for i in range(count)
    ]


@contextlib.contextmanager
def _own_client(make_cluster: Callable[[], SpecCluster]) -> Iterator[Client]:
    with dask.config.set(_CONFIG), make_cluster() as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def _local_cluster(specs: list[dict[str, Any]]) -> SpecCluster:
    security = Security.temporary()
    network = {"host": _LOOPBACK, "protocol": "tls", "security": security, **_NO_DASHBOARD}
    worker = {"memory_limit": 0, "silence_logs": logging.CRITICAL, "preload": [_IGNORE_CTRL_C], **network}
    return SpecCluster(
        scheduler={"cls": Scheduler, "options": {"port": 0, **network}},
        workers={i: {"cls": Nanny, "options": worker | spec} for i, spec in enumerate(specs)},
        security=security,
        silence_logs=logging.CRITICAL,
    )


def _slurm_cluster(given: Mapping[str, Any], folder: Path) -> SpecCluster:
    """One worker in each job. `folder` gets the jobs' logs, and their keys for as long as the sweep runs."""
    from dask_jobqueue.slurm import SLURMCluster  # noqa: PLC0415

    if shutil.which("sbatch") is None:
        raise InputError("--slurm needs Slurm's sbatch on the PATH")
    if not re.fullmatch(r"[\w@+=:,./-]+", str(folder)):  # dask-jobqueue puts it into a script, unquoted.
        raise InputError(f"with --slurm, the path of --out may hold no spaces or shell characters: '{folder.parent}'")
    options = {"job_name": "foldboost", "python": shlex.quote(sys.executable), "log_directory": str(folder), **given}
    for name in ("cores", "memory"):
        if options.get(name, dask.config.get(f"jobqueue.slurm.{name}")) is None:
            raise InputError(f"--slurm needs --{name}, for each job")
    for name in options.keys() & {"security", "protocol", "processes"}:
        raise InputError(f"the sweep sets the cluster's `{name}` itself")
    folder.mkdir(mode=0o700, exist_ok=True)
    _remove_keys(folder)

    scheduler = _NO_DASHBOARD | options.pop(
        "scheduler_options", dask.config.get("jobqueue.slurm.scheduler-options", {})
    )
    if not options.get("interface", dask.config.get("jobqueue.slurm.interface")) and "interface" not in scheduler:
        scheduler.setdefault("host", socket.gethostname())
    extra = ["--no-dashboard", "--dashboard-address", f"{_LOOPBACK}:0", *options.pop("worker_extra_args", [])]
    return SLURMCluster(
        processes=1,
        security=Security.temporary(),
        shared_temp_directory=str(folder),
        scheduler_options=scheduler,
        worker_extra_args=extra,
        silence_logs=logging.CRITICAL,
        **options,
    )


async def _submit(cluster: Any, jobs: int) -> None:
    cluster.scale(jobs=jobs)
    await cluster  # So that a refusal by sbatch is raised.


def _remove_keys(folder: Path) -> None:
    for path in folder.glob(".dask-jobqueue.*"):
        path.unlink(missing_ok=True)
