"""Every stage around training, as users call it, beside LightGBM, XGBoost and Polars.

    python bench/stages.py                              # Everything, which takes about ten minutes on two cores.
    python bench/stages.py wide leafy --only 'predict|SHAP'
    python bench/stages.py --file train.csv             # Reading your own file.

Times are medians of alternating runs. The last column is the fastest peer's time over ours.
"""

from __future__ import annotations

import argparse
import copy
import os
import re
import shutil
import statistics
import tempfile
import warnings
from functools import partial
from pathlib import Path

from stage_calls import Calls
from stage_files import Files, Processes
from stage_tables import SHAPES, Race, Stages, Timing

ENGINES = ("foldboost", "LightGBM", "XGBoost", "Polars")
GROUPS = ("start", *SHAPES, "snapshots")


def stages_of(group: str, options: argparse.Namespace, folder: Path) -> Stages:
    executable = os.path.abspath(shutil.which(options.executable) or options.executable)
    if group in SHAPES:
        shape = copy.copy(SHAPES[group])  # Its tables are freed with its stages.
        return Calls(shape).stages() | Files(executable, folder / group, shape).stages()
    processes = Processes(executable, folder)
    if group == "file":
        return {options.file.name: partial(processes.read, options.file.resolve())}
    return processes.starts() if group == "start" else processes.snapshots()


def run(race: Race, repeats: int) -> dict[str, Timing]:
    runs = [{name: timed() for name, timed in race.items()} for _ in range(repeats)]
    return {
        name: Timing(statistics.median(each[name].seconds for each in runs), runs[-1][name].peak_megabytes)
        for name in race
    }


def cell(timing: Timing) -> str:
    memory = "" if timing.peak_megabytes is None else f", {timing.peak_megabytes:,.0f} MB"
    return f"{float(f'{1000 * timing.seconds:.3g}'):g}{memory}"


def line(group: str, stage: str, timings: dict[str, Timing]) -> str:
    ours, *peers = (timing.seconds for timing in timings.values())
    cells = [cell(timings[name]) if name in timings else "" for name in ENGINES]
    return f"| {' | '.join([group, stage, *cells, f'{min(peers) / ours:.1f}x' if peers else ''])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}")
    parser.add_argument("--only", default="", metavar="REGEX", help="the stages whose names match")
    parser.add_argument("--file", type=Path, help="a CSV or Parquet file to read")
    parser.add_argument("--executable", default="foldboost")
    parser.add_argument("--folder", type=Path, help="keeps the generated files there, for later runs")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for group in set(options.groups) - set(GROUPS):
        parser.error(f"there is no group '{group}'")

    warnings.filterwarnings("ignore", "X does not have valid feature names")
    print(f"| Table | Stage, in ms | {' | '.join(ENGINES)} | Ratio |\n|{'---|' * (len(ENGINES) + 3)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for group in [*options.groups, "file"] if options.file else options.groups or GROUPS:
            for stage, prepare in stages_of(group, options, folder).items():
                if re.search(options.only, stage):
                    print(line(group, stage, run(prepare(), options.repeats)), flush=True)


if __name__ == "__main__":
    main()
