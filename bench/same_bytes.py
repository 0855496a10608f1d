"""Cross-validates each workload at full size on a GPU and on the CPU, and compares the model files byte for byte."""

import argparse
import hashlib
import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
from workloads import Matrix, Vector, Workload, choose, make_tables

import foldboost as fb

FEATURES = """
_group = key(floor(x0), floor(x1))
group_count = count(by=_group)
group_mean = mean(x2, by=_group)
"""


def as_frame(x: Matrix, y: Vector) -> pd.DataFrame:
    return pd.DataFrame(x, columns=[f"x{i}" for i in range(x.shape[1])], copy=False).assign(y=y)


def digest(frame: pd.DataFrame, workload: Workload, rounds: int, device: str) -> str:
    """Of the model file and the out-of-fold predictions."""
    params = workload.params | {"num_iterations": rounds, "verbosity": -1}
    run = fb.cross_validate(frame, "y", params, features=FEATURES, folds=max(workload.folds, 2), device=device)
    with tempfile.TemporaryDirectory() as folder:
        run.save(folder)
        return hashlib.sha256(
            b"".join(Path(folder, name).read_bytes() for name in ("model.fbm", "oof.csv"))
        ).hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--json", type=Path, help="where to save the results")
    options = parser.parse_args()
    same = {}
    workloads = choose([], "cuda")
    tables = make_tables(workloads, 0, options.rows)
    for name, workload in workloads.items():
        frame = as_frame(*tables[name])
        same[name] = len({digest(frame, workload, options.rounds, device) for device in (options.device, "cpu")}) == 1
        print(f"{name}: {'the same' if same[name] else 'DIFFERENT'}", flush=True)
        if options.json:
            options.json.write_text(json.dumps(same) + "\n")
    sys.exit(0 if all(same.values()) else 1)


if __name__ == "__main__":
    main()
