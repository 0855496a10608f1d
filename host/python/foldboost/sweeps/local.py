"""Workers as processes on this machine."""

from __future__ import annotations

import logging
import os
from typing import Any

from distributed import Nanny, Scheduler, Security, SpecCluster

from foldboost import _native

LOOPBACK = "127.0.0.1"
NO_DASHBOARD = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}  # Dask opens its HTTP port regardless.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"  # The driver stops its workers.


def local_cluster(count: int, gpus: list[int]) -> SpecCluster:
    """Shares this machine's cores among that many workers, and shows each only one of the GPUs."""
    security = Security.temporary()
    network = {"host": LOOPBACK, "protocol": "tls", "security": security, **NO_DASHBOARD}
    worker = network | {
        "nthreads": max(_native.available_threads() // count, 1),
        "memory_limit": 0,
        "silence_logs": logging.CRITICAL,
        "preload": [_IGNORE_CTRL_C],
    }
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    environments: list[dict[str, Any]] = [
        {"CUDA_VISIBLE_DEVICES": visible.split(",")[gpu].strip() if visible else str(gpu)} for gpu in gpus
    ] or [{}]
    return SpecCluster(
        scheduler={"cls": Scheduler, "options": {"port": 0, **network}},
        workers={
            i: {"cls": Nanny, "options": worker | {"env": environments[i % len(environments)]}} for i in range(count)
        },
        security=security,
        silence_logs=logging.CRITICAL,
    )
