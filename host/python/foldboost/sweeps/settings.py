"""A sweep's own options, as the command line and `sweep()` both give them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optuna.pruners import BasePruner, MedianPruner, NopPruner
from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from foldboost._native import InputError

_SEEDS = 2**32
_SEED_STRIDE = 1_000_003


@dataclass(frozen=True)
class Settings:
    trials: int = 100
    timeout: float | None = None
    out: Path | None = None
    sampler: str | BaseSampler = "tpe"
    pruner: str | BasePruner = "median"
    sweep_seed: int = 0
    batch: int | None = None
    workers: int | None = None
    client: Any = None  # A distributed.Client, or a scheduler's address.
    slurm: Mapping[str, Any] | None = None  # Arguments of dask_jobqueue.SLURMCluster.

    def __post_init__(self) -> None:
        for name in ("trials", "timeout", "batch", "workers"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"--{name} must be above 0, not {value}")
        if self.client is not None and (self.slurm is not None or self.workers is not None):
            raise InputError("a running cluster has its own workers, so --scheduler goes with no --slurm or --workers")
        if self.slurm is not None and self.out is None:
            raise InputError("a sweep on Slurm needs `out`, a folder that its jobs can read")
        if not isinstance(self.sampler, BaseSampler) and self.sampler not in ("tpe", "random"):
            raise InputError(f"--sampler must be tpe or random, not '{self.sampler}'")
        if not isinstance(self.pruner, BasePruner) and self.pruner not in ("median", "none"):
            raise InputError(f"--pruner must be median or none, not '{self.pruner}'")

    def make_sampler(self, earlier_trials: int) -> BaseSampler:
        if isinstance(self.sampler, BaseSampler):
            return self.sampler
        seed = (self.sweep_seed + earlier_trials * _SEED_STRIDE) % _SEEDS  # A resumed sweep must not redraw its start.
        return TPESampler(seed=seed) if self.sampler == "tpe" else RandomSampler(seed=seed)

    def make_pruner(self) -> BasePruner:
        if isinstance(self.pruner, BasePruner):
            return self.pruner
        return MedianPruner() if self.pruner == "median" else NopPruner()
