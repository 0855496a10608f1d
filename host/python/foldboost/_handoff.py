"""Where the executable's commands that need Python's libraries arrive. host/cli/handoff.hpp is the other side."""

from __future__ import annotations

import importlib
import json
import signal
import sys
from pathlib import Path

from foldboost._native import InputError, __version__
from foldboost._packing import PackedJob

_FAILURE = 1
_BAD_INPUT = 2


def main(version: str, module: str, job: str, *words: str) -> int:
    """Runs a module's `main`, and returns the exit status. `job` is a file descriptor, or empty."""
    if version != __version__:
        return _fail(_FAILURE, f"the executable is version {version}, but {Path(__file__).parent} is {__version__}")
    try:
        command = importlib.import_module(f"foldboost.{module}")
        command.main(list(words), *([_read_job(int(job)).unpack()] if job else []))
    except ModuleNotFoundError as error:
        advice = f"run `{sys.executable} -m pip install '.[sweep,report]'` in foldboost's source folder"
        return _fail(_FAILURE, f"this command needs the Python package '{error.name}'; {advice}")
    except InputError as error:
        return _fail(_BAD_INPUT, error)
    except MemoryError:
        return _fail(_FAILURE, "out of memory")
    except (OSError, RuntimeError) as error:
        return _fail(_FAILURE, error)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def _fail(status: int, message: object) -> int:
    print(f"foldboost: error: {message}", file=sys.stderr)
    return status


def _read_job(descriptor: int) -> PackedJob:
    job = json.loads(_read(descriptor))
    return PackedJob(job["options"], [(role, source, _read(file)) for role, source, file in job["tables"]])


def _read(descriptor: int) -> bytes:
    with open(descriptor, "rb") as file:
        return file.read()
