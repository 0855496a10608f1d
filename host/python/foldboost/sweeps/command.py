"""`foldboost sweep`, once the executable has read the files. host/cli/sweep.cpp declares the options."""

from __future__ import annotations

import signal
import sys
from pathlib import Path
from typing import Any

from foldboost._native import InputError
from foldboost._packing import Job
from foldboost.sweeps.driver import run_sweep
from foldboost.sweeps.settings import Settings
from foldboost.sweeps.space import parse_space

_KINDS = {"trials": int, "timeout": float, "sweep_seed": int, "batch": int, "workers": int, "cores": int, "out": Path}
_SLURM = ("cores", "memory", "queue", "walltime", "sbatch", "listen")


def main(words: list[str], job: Job) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    pairs = [(name.replace("-", "_"), value) for name, _, value in (word.partition("=") for word in words)]
    space = parse_space(_range(value) for name, value in pairs if name == "s")
    options: dict[str, Any] = {name: _KINDS.get(name, str)(value) for name, value in pairs if name != "s"}
    slurm = _slurm({name: options.pop(name) for name in _SLURM if name in options}, options.pop("slurm", None), pairs)
    _, board = run_sweep(job, space, Settings(client=options.pop("scheduler", None), slurm=slurm, **options))
    print(*board.table(), board.tally(), sep="\n")


def _range(word: str) -> tuple[str, str]:
    name, equals, extent = word.partition("=")
    if not equals:
        raise InputError(f"-s needs NAME=RANGE, not '{word}'")
    return name, extent


def _slurm(given: dict[str, Any], flag: str | None, pairs: list[tuple[str, str]]) -> dict[str, Any] | None:
    if flag is None:
        for name in given:
            raise InputError(f"--{name} goes with --slurm")
        return None
    if given.pop("sbatch", None):
        given["job_extra_directives"] = [value for name, value in pairs if name == "sbatch"]
    if host := given.pop("listen", None):
        given["scheduler_options"] = {"host": host}
    return given
