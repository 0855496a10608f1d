"""Times reading a CSV file beside Polars and pandas, each in a process of its own.

foldboost's time is that of its whole process, from start-up to the error for a target that the file lacks, which comes
once the table is read. The peers' times leave out starting Python and importing them.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

PEERS = {
    "polars": ("import polars", "polars.read_csv(path, infer_schema_length=10_000, ignore_errors=True)"),
    "pandas": ("import pandas", "pandas.read_csv(path)"),
    "pandas, pyarrow engine": ("import pandas, pyarrow.csv", "pandas.read_csv(path, engine='pyarrow')"),
}
PEER_PROGRAM = (
    "import sys, time; {}; path = sys.argv[1]; t = time.perf_counter(); x = {}; print(time.perf_counter() - t)"
)
ABSENT = "no such target"


def run(command: list[str]) -> tuple[float, float, str]:
    """Seconds, peak memory in MB, and the last line of output."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_maxrss / 1024, output.strip().rpartition("\n")[2]


def measure(reader: str, path: str, executable: str) -> tuple[float, float]:
    if reader in PEERS:
        _, memory, output = run([sys.executable, "-c", PEER_PROGRAM.format(*PEERS[reader]), path])
        return float(output), memory
    with tempfile.TemporaryDirectory() as out:
        seconds, memory, output = run([executable, "cv", path, "--target", ABSENT, "--device", "cpu", "--out", out])
    if ABSENT not in output:
        sys.exit(output)
    return seconds, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--executable", default="foldboost")
    parser.add_argument("--readers", nargs="+", default=["foldboost", *PEERS])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    runs = [
        {name: measure(name, options.file, options.executable) for name in options.readers}
        for _ in range(options.repeats)
    ]
    print(f"{'reader':24}{'seconds':>10}{'peak MB':>10}")
    for name in options.readers:
        seconds, memory = zip(*(found[name] for found in runs), strict=True)
        print(f"{name:24}{statistics.median(seconds):10.3f}{max(memory):10.0f}")


if __name__ == "__main__":
    main()
