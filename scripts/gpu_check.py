"""Checks and times foldboost on a real GPU, and writes bench/results/cuda.json.

Any stage can be run alone, and first brings the build up to date. Results of earlier stages are kept if they are for
the same card and commit. With a bundle from scripts/gpu-bundle.sh, it runs the programs built there.
"""

import argparse
import importlib.util
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUNDLE = ROOT / "gpu-bundle"
BUILD = ROOT / "build-gpu"
UNPACKED = BUILD / "bundle"
PREBUILT = (BUNDLE / "foldboost.tar.zst").exists()
PROGRAMS = UNPACKED / "foldboost" if PREBUILT else BUILD
PACKAGES = ("bonsai", "falcata", "lightgbm", "sweeps")
KEPT_LINES = 40  # Of a failed command's output.

Record = dict[str, Any]


@dataclass
class Stage:
    options: list[str]
    result: Any  # At first an earlier run's, if any. It is kept even if the stage then fails.


class CannotRunError(Exception):
    """The machine lacks something, which is no fault of foldboost's."""


def run(*command: str | Path) -> str:
    """Shows a command's output as it comes, and returns it."""
    words = [str(word) for word in command]
    print("$", shlex.join(words), flush=True)
    if shutil.which(words[0]) is None:
        raise CannotRunError(f"{words[0]} was not found")
    lines = []
    with subprocess.Popen(
        words,
        cwd=ROOT,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, words, "".join(lines[-KEPT_LINES:]))
    return "".join(lines)


def ask(*command: str) -> str:
    """What a command prints, or nothing if it is missing or fails."""
    if shutil.which(command[0]) is None:
        return ""
    result = subprocess.run(command, cwd=ROOT, text=True, capture_output=True, check=False)
    return result.stdout.strip() if result.returncode == 0 else ""


def commit() -> str:
    changed = ask("git", "status", "--porcelain", "--", ".", ":!bench/results")
    return ask("git", "rev-parse", "--short=12", "HEAD") + ("-dirty" if changed else "")


def describe_machine() -> Record:
    fields = ("name", "compute_cap", "memory.total", "driver_version")
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    card = ask(
        "nvidia-smi",
        f"--id={first}",
        f"--query-gpu={','.join(fields)}",
        "--format=csv,noheader",
    )
    built = {"commit": commit(), "nvcc": ask("nvcc", "--version").rpartition("\n")[2]}
    if PREBUILT:
        bundled = json.loads((BUNDLE / "foldboost.json").read_text())
        built = {key: bundled[key] for key in built}
    return {
        "card": dict(zip(fields, card.split(", "), strict=True)) if card else None,
        **built,
        "cores": len(os.sched_getaffinity(0)),
    }


def prepend(variable: str, *folders: Path) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(variable)]))


def unpack_bundle() -> None:
    for archive in sorted(BUNDLE.glob("*.tar.zst")):
        folder = UNPACKED / archive.name.removesuffix(".tar.zst")
        done = folder / ".unpacked"
        if not done.exists() or done.stat().st_mtime < archive.stat().st_mtime:
            folder.mkdir(parents=True, exist_ok=True)
            run("cmake", "-E", "chdir", folder, "cmake", "-E", "tar", "xf", archive)
            done.touch()
    prepend("LD_LIBRARY_PATH", PROGRAMS / "lib")
    prepend("PYTHONPATH", PROGRAMS / "python", *(UNPACKED / package for package in PACKAGES))
    sys.path.append(str(UNPACKED / "sweeps"))


def build(_: Stage) -> None:
    """builds the programs with nvcc, or unpacks those of the bundle"""
    unpack_bundle()
    if PREBUILT:
        return
    options = {"CUDA": "ON", "TESTS": "ON", "PYTHON": "ON", "CLI": "OFF", "EMULATOR_MODES": ""}
    settings = [f"-DFOLDBOOST_{name}={value}" for name, value in options.items()]
    settings += [f"-DPython_EXECUTABLE={sys.executable}", "-DCMAKE_CUDA_FLAGS=-lineinfo"]
    run("cmake", "-B", BUILD, "-G", "Ninja", *settings)
    run("cmake", "--build", BUILD, "--target", "gpu_programs", "foldboost_python")


def ctest(label: str, *options: str) -> None:
    """Folder by folder, since a bundle has no others."""
    programs = sorted(PROGRAMS.glob("tests/**/*_tests_gpu"))
    if not programs:
        raise CannotRunError(f"{PROGRAMS} has no test programs")
    for program in programs:
        selection = ["--test-dir", str(program.parent), "-L", f"^{label}$", *options]
        output = run("ctest", *selection, "--output-on-failure", "--no-tests=error")
        if "(Skipped)" in output:
            raise CannotRunError("a test was skipped:" + output.rpartition("did not run:")[2])


def suite(_: Stage) -> None:
    """runs the tests that compare the GPU with the CPU"""
    ctest("gpu")


def sanitize(tool: str) -> None:
    if shutil.which("compute-sanitizer") is None:
        raise CannotRunError("compute-sanitizer is not on the PATH")
    ctest(tool, "-C", "sanitized")


def memcheck(_: Stage) -> None:
    """runs the small tests under compute-sanitizer's memcheck"""
    sanitize("memcheck")


def racecheck(_: Stage) -> None:
    """runs the smallest tests under compute-sanitizer's racecheck"""
    sanitize("racecheck")


def pytest(selection: str, module: str) -> None:
    for needed in ("pytest", module):
        if importlib.util.find_spec(needed) is None:
            raise CannotRunError(f"{needed} is not installed")
    output = run(sys.executable, "-m", "pytest", "-rs", "tests/python/test_process.py", "-k", selection)
    if "SKIPPED" in output:
        raise CannotRunError("a test was skipped:" + output.rpartition("SKIPPED")[2].splitlines()[0])


def python(_: Stage) -> None:
    """trains through Python, on NumPy and on CuPy arrays"""
    pytest("cuda or cupy", "cupy")


def sweep(_: Stage) -> None:
    """compares a sweep's batches of trials with the CPU's"""
    pytest("batch_of_trials", "optuna")


def ceilings(stage: Stage) -> None:
    """measures the card's copy bandwidth, shared atomic rate and launch cost"""
    stage.result = json.loads(run(PROGRAMS / "bench/cuda/gpu_ceilings"))


def run_benchmark(script: str, options: list[str], keep: Callable[[Any], None]) -> None:
    result = BUILD / f"{script}.json"
    result.unlink(missing_ok=True)
    try:
        run(sys.executable, ROOT / "bench" / script, "--device", "cuda", "--json", result, *options)
    finally:
        if result.exists():
            keep(json.loads(result.read_text()))


def equal(stage: Stage) -> None:
    """compares the GPU's models with the CPU's on the workloads at full size"""

    def keep(same: Record) -> None:
        stage.result = same

    run_benchmark("same_bytes.py", [], keep)


def tuning(stage: Stage) -> None:
    """profiles the trainer's kernels and compares tuning choices; options after -- go to bench/gpu_tuning.py"""

    def keep(workloads: Record) -> None:
        stage.result = (stage.result or {}) | workloads

    run_benchmark("gpu_tuning.py", stage.options, keep)


def bench(stage: Stage) -> None:
    """times the workloads beside the peers; options after -- go to bench/compare.py"""

    def keep(rows: list[Record]) -> None:
        earlier = stage.result["rows"] if stage.result else []
        rows = list({(row["workload"], row["engine"]): row for row in earlier + rows}.values())
        failures = [f"{row['engine']} on {row['workload']}: {row['failure']}" for row in rows if row["failure"]]
        stage.result = {"could not run": failures, "rows": rows}

    prepend("LD_LIBRARY_PATH", UNPACKED / "lightgbm/lightgbm/lib")
    run_benchmark("compare.py", ["--repeats", "1", "--timeout", "60", *stage.options], keep)


STAGES = {
    step.__name__: step for step in (build, suite, memcheck, racecheck, python, sweep, equal, ceilings, bench, tuning)
}


def attempt(step: Callable[[Stage], None], stage: Stage, obstacle: str | None) -> Record:
    start = time.monotonic()
    record: Record = {"status": "passed"}
    try:
        if obstacle is not None:
            raise CannotRunError(obstacle)
        step(stage)
    except CannotRunError as error:
        record = {"status": "could not run", "reason": str(error)}
    except subprocess.CalledProcessError as error:
        record = {"status": "failed", "reason": f"exit status {error.returncode}", "output": error.output.splitlines()}
    return record | {"seconds": round(time.monotonic() - start, 1), "result": stage.result}


def earlier_stages(path: Path, machine: Record) -> Record:
    earlier = json.loads(path.read_text()) if path.exists() else {}
    same = all(earlier.get(key) == value for key, value in machine.items())
    return {name: {"status": "not run"} for name in STAGES} | (earlier["stages"] if same else {})


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    stages = "stages:\n" + "\n".join(f"  {name:10} {stage.__doc__}" for name, stage in STAGES.items())
    parser = argparse.ArgumentParser(
        "scripts/gpu-check.sh",
        description=__doc__,
        epilog=stages,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("stages", nargs="*", metavar="STAGE", help="default: all")
    parser.add_argument(
        "--out",
        type=Path,
        default=ROOT / "bench/results/cuda.json",
        help="where the results go",
    )
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:end])
    if unknown := set(arguments.stages) - set(STAGES):
        parser.error(f"no stage is called {', '.join(sorted(unknown))}")
    if end < len(sys.argv) and len({"bench", "tuning"} & set(arguments.stages)) != 1:
        parser.error("options after -- are for one of the stages bench and tuning")
    return arguments, sys.argv[end + 1 :]


def main() -> int:
    arguments, options = parse_arguments()
    machine = describe_machine()
    stages = earlier_stages(arguments.out, machine)
    if machine["card"] is None and arguments.out.exists() and json.loads(arguments.out.read_text())["card"]:
        sys.exit(f"There is no GPU, and {arguments.out} holds a card's results. Name another file with --out.")
    arguments.out.parent.mkdir(parents=True, exist_ok=True)

    chosen = [name for name in STAGES if name == "build" or name in (arguments.stages or STAGES)]
    obstacle = None
    for name in chosen:
        stages[name] = attempt(STAGES[name], Stage(options, stages[name].get("result")), obstacle)
        arguments.out.write_text(json.dumps(machine | {"stages": stages}, indent=2) + "\n")
        if stages["build"]["status"] != "passed":
            obstacle = "the build did not finish"
        elif machine["card"] is None:
            obstacle = "nvidia-smi shows no GPU"
    for name, record in stages.items():
        print(f"{name:10} {record['status']:14} {record.get('reason', '')}")
    return 0 if all(stages[name]["status"] == "passed" for name in chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
