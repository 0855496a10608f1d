"""Workers as Slurm jobs, through dask-jobqueue."""

from __future__ import annotations

import logging
import re
import shlex
import shutil
import socket
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dask
from dask_jobqueue.slurm import SLURMCluster, SLURMJob
from distributed import Security, Status
from distributed.deploy.spec import ProcessInterface

from foldboost._native import InputError
from foldboost.sweeps.local import LOOPBACK, NO_DASHBOARD


class _Job(SLURMJob):
    """Keeps sbatch's refusal for the driver. Raised, it would only be logged, and the cluster could not close."""

    refusal = ""

    async def start(self) -> None:
        try:
            await super().start()
        except RuntimeError as error:
            self.refusal = str(error).rpartition("stderr:")[2].strip() or str(error)
            self.status = Status.running

    async def close(self) -> None:
        await super().close()
        await ProcessInterface.close(self)


class SlurmJobs:
    """One worker in each job. OUT/slurm gets the jobs' logs, and their keys for as long as the sweep runs."""

    def __init__(self, given: Mapping[str, Any], count: int, out: Path) -> None:
        self._count = count
        self._folder = out.absolute() / "slurm"
        options = _job_options(given, self._folder)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._remove_keys()
        try:
            self.cluster = SLURMCluster(processes=1, security=Security.temporary(), **options)
        except ValueError as error:
            raise InputError(f"a Slurm option is not valid: {error}") from None

    def submit_missing(self) -> None:
        for job in list(self.cluster.workers.values()):
            if job.refusal:
                raise InputError(f"Slurm refused a job: {job.refusal}")
        self.cluster.scale(jobs=self._count)

    def close(self) -> None:
        self.cluster.close()
        # The cluster holds its keys as temporary files. Before Python 3.12, one whose path is gone prints a traceback.
        for name in vars(self.cluster).keys() & {"_job_ca_file", "_job_cert", "_job_key"}:
            getattr(self.cluster, name).close()
        self._remove_keys()

    def _remove_keys(self) -> None:
        for path in self._folder.glob(".dask-jobqueue.*"):
            path.unlink(missing_ok=True)


def _job_options(given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    def option(name: str) -> Any:
        return given.get(name, dask.config.get(f"jobqueue.slurm.{name}", None))

    if shutil.which("sbatch") is None:
        raise InputError("--slurm needs Slurm's sbatch on the PATH")
    if not re.fullmatch(r"[\w@+=:,./-]+", str(folder)):  # dask-jobqueue puts it into a script, unquoted.
        raise InputError(f"with --slurm, the path of --out may hold no spaces or shell characters: '{folder.parent}'")
    for name in ("cores", "memory"):
        if option(name) is None:
            raise InputError(f"--slurm needs --{name}, for each job")
    for name in given.keys() & {"security", "protocol", "processes", "job_cls"}:
        raise InputError(f"the sweep sets the cluster's `{name}` itself")

    scheduler = NO_DASHBOARD | (option("scheduler_options") or {})
    if not option("interface") and "interface" not in scheduler:
        scheduler.setdefault("host", socket.gethostname())
    worker = ["--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0", *(option("worker_extra_args") or [])]
    if scheduler.get("host") in (LOOPBACK, "localhost"):  # Left to itself, a worker may choose another address.
        worker += ["--host", LOOPBACK]
    defaults = {
        "job_cls": _Job,
        "job_name": "foldboost",
        "python": option("python") or shlex.quote(sys.executable),
        "log_directory": str(folder),
        "shared_temp_directory": str(folder),
        "silence_logs": logging.CRITICAL,
    }
    return defaults | dict(given) | {"scheduler_options": scheduler, "worker_extra_args": worker}
