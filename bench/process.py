"""The time and the peak memory of a command."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a small process comes between.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


class Finished(NamedTuple):
    seconds: float
    peak_megabytes: float
    output: list[str]


def measure(command: Sequence[str], folder: Path, expected_error: str | None = None) -> Finished:
    launch = [sys.executable, "-S", "-c", LAUNCHER, *command]
    done = subprocess.run(launch, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0 and not (expected_error and expected_error in done.stderr):
        raise RuntimeError(f"{command[0]} failed: {done.stderr}")
    *output, figures = done.stdout.splitlines()
    seconds, peak = map(float, figures.split())
    return Finished(seconds, peak, output)
