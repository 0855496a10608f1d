"""Checks and times foldboost on a real GPU, and writes bench/results/cuda.json.

Any stage can be run alone, and first brings the build up to date. Results of earlier stages are kept if they are for
the same card and commit. With a bundle from scripts/gpu-bundle.sh, no network is needed.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUNDLE = ROOT / "gpu-bundle"
BUILD = ROOT / "build-gpu"
UNPACKED = BUILD / "bundle"
PEERS = ("bonsai", "falcata", "lightgbm")
KEPT_LINES = 40  # Of a failed command's output.

Record = dict[str, Any]


class CannotRun(Exception):
    """The machine lacks something, which is no fault of foldboost's."""


def run(*command: str | Path, **variables: str) -> str:
    """Shows a command's output as it comes, and returns it."""
    words = [str(word) for word in command]
    print("$", shlex.join(words), flush=True)
    if shutil.which(words[0]) is None:
        raise CannotRun(f"{words[0]} was not found")
    lines = []
    with subprocess.Popen(
        words,
        cwd=ROOT,
        env=os.environ | variables,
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


def describe_machine() -> Record:
    fields = ("name", "compute_cap", "memory.total", "driver_version")
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    card = ask(
        "nvidia-smi",
        f"--id={first}",
        f"--query-gpu={','.join(fields)}",
        "--format=csv,noheader",
    )
    return {
        "card": dict(zip(fields, card.split(", "), strict=True)) if card else None,
        "commit": ask("git", "describe", "--always", "--dirty", "--abbrev=12") or ask("cat", str(BUNDLE / "commit")),
        "nvcc": ask("nvcc", "--version").rpartition("\n")[2],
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
    prepend("CMAKE_PREFIX_PATH", UNPACKED / "libraries/usr")
    prepend("LD_LIBRARY_PATH", *UNPACKED.glob("libraries/usr/lib/*-linux-gnu"))
    prepend("PYTHONPATH", BUILD / "python", *(UNPACKED / peer for peer in PEERS))


def build(_: list[str]) -> None:
    """builds everything with nvcc"""
    unpack_bundle()
    options = {
        "CUDA": "ON",
        "TESTS": "ON",
        "PYTHON": "ON",
        "ZIP": "OFF",
        "EMULATOR_MODES": "",
    }
    settings = [f"-DFOLDBOOST_{name}={value}" for name, value in options.items()]
    settings += [
        f"-DPython_EXECUTABLE={sys.executable}",
        "-DCMAKE_CUDA_FLAGS=-lineinfo",
    ]
    run("cmake", "-B", BUILD, "-G", "Ninja", *settings)
    run("cmake", "--build", BUILD)


def ctest(label: str, *options: str) -> None:
    output = run(
        "ctest",
        "--test-dir",
        BUILD,
        "-L",
        f"^{label}$",
        "--output-on-failure",
        "--no-tests=error",
        *options,
    )
    if "(Skipped)" in output:
        raise CannotRun("a test was skipped:" + output.rpartition("did not run:")[2])


def suite(_: list[str]) -> None:
    """runs the tests that compare the GPU with the CPU"""
    ctest("gpu")


def sanitize(tool: str) -> None:
    if "FOLDBOOST_SANITIZER-NOTFOUND" in (BUILD / "CMakeCache.txt").read_text():
        raise CannotRun("compute-sanitizer was not found")
    ctest(tool, "-C", "sanitized")


def memcheck(_: list[str]) -> None:
    """runs the small tests under compute-sanitizer's memcheck"""
    sanitize("memcheck")


def racecheck(_: list[str]) -> None:
    """runs the smallest tests under compute-sanitizer's racecheck"""
    sanitize("racecheck")


def ceilings(_: list[str]) -> Any:
    """measures the card's copy bandwidth, shared atomic rate and launch cost"""
    return json.loads(run(BUILD / "bench/cuda/gpu_ceilings"))


def benchmark(script: str, *options: str) -> Any:
    result = BUILD / "benchmark.json"
    result.unlink(missing_ok=True)
    prepend("LD_LIBRARY_PATH", UNPACKED / "lightgbm/lightgbm/lib")  # Before NumPy loads an older C++ runtime.
    run(sys.executable, ROOT / "bench" / script, "--json", result, *options)
    return json.loads(result.read_text())


def bench(options: list[str]) -> Any:
    """times the workloads beside the peers; options after -- go to bench/compare.py"""
    return benchmark("compare.py", "--device", "cuda", *options)


Stage = Callable[[list[str]], Any]
STAGES: dict[str, Stage] = {stage.__name__: stage for stage in (build, suite, memcheck, racecheck, ceilings, bench)}


def attempt(stage: Stage, options: list[str], obstacle: str | None) -> Record:
    start = time.monotonic()
    try:
        if obstacle is not None:
            raise CannotRun(obstacle)
        record = {"status": "passed", "result": stage(options)}
    except CannotRun as error:
        record = {"status": "could not run", "reason": str(error)}
    except subprocess.CalledProcessError as error:
        record = {
            "status": "failed",
            "reason": str(error),
            "output": error.output.splitlines(),
        }
    return record | {"seconds": round(time.monotonic() - start, 1)}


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
        stages[name] = attempt(STAGES[name], options, obstacle)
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
