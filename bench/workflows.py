"""Times screening, blending and the report on the `ieee` shape: 590,000 rows and over 400 inputs.

python bench/workflows.py --scale 0.25
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from workloads import WORKLOADS

import foldboost as fb


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{time.perf_counter() - start:7.2f} s  {what}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the rows")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()

    x, y = WORKLOADS["ieee"].table(scale=options.scale)
    frame = pd.DataFrame(x, copy=False).add_prefix("x").assign(y=y, t=np.arange(len(y)))
    params = {"device": options.device, "verbosity": -1}
    with timed(f"screen {x.shape[1]} inputs on {len(y):,} rows, over time"):
        fb.screen(frame, "y", params, time="t")
    with timed("the same, and against as many test rows"):
        fb.screen(frame, "y", params, time="t", test=frame)

    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(i)) for i in range(3)]
        runs = []
        for i, folder in enumerate(
            folders
        ):  # Each has a few inputs of its own, so that it is quick and adds something.
            rows = frame[[*frame.columns[i:-2:20], "y", "t"]]
            runs.append(fb.cross_validate(rows, "y", params | {"num_iterations": 20}, time="t", test=rows, out=folder))
        with timed("blend three runs, fitting the weights"):
            fb.blend(runs)
        with timed("the same, from and to directories"):
            fb.blend(folders, out=Path(scratch, "blend"))
        with timed("report one, with the import of matplotlib"):
            fb.report(folders[0])


if __name__ == "__main__":
    main()
