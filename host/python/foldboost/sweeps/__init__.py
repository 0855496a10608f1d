"""Parameter searches. Optuna samples, prunes and keeps the journal; Dask places the work; host/jobs/sweep.hpp trains.

The driver (driver.py) keeps a ledger of trials (ledger.py), and feeds them to workers (worker.py): one in this process,
or one in each process of a Dask cluster (crew.py, and clusters.py with local.py and slurm.py).

This file imports nothing, since a worker has no need of Optuna and a sweep in one process has none of Dask.
"""
