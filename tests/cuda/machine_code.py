"""Checks the machine code of foldboost's own kernels, which needs no GPU.

No kernel may spill registers, and the histogram kernels' shared-memory atomics must be native, not compare-and-swap
loops. No arithmetic may be approximate or open to fusing, as it would then round differently from the CPU's.
For each architecture it assembles the newest PTX in the library that this one can run, as the driver would.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

SKIPPED = 77  # As CMakeLists.txt tells CTest.
DEFAULT_ARCHITECTURE = 90  # Or the library's own, if that is newer.
INSTALL = "pip install nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm"
LOOSE_ARITHMETIC = re.compile(r"\b(?:add|sub|mul)\.f(?:32|64)|\w+(?:\.\w+)?\.(?:approx|full|ftz)\.\S+")


@dataclass
class Kernel:
    name: str
    registers: int
    spilled_bytes: int
    code: str
    loose: set[str]

    def faults(self) -> list[str]:
        found = [f"spills {self.spilled_bytes} bytes"] if self.spilled_bytes else []
        found += [f"is in a file that has {instruction}" for instruction in sorted(self.loose)]
        if self.adds_histograms() and "ATOMS.CAS" in self.code:
            found.append("has a compare-and-swap loop in shared memory")
        return found

    def adds_histograms(self) -> bool:
        return "histogram" in self.name and "ATOMS" in self.code


def run(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(
        command,
        cwd=cwd,
        check=True,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ).stdout


def find_tools(toolkit: Path) -> dict[str, str]:
    """Looks in the CUDA toolkit, in NVIDIA's wheels and on the PATH."""
    wheels = Path(sysconfig.get_path("purelib")).glob("nvidia/*/bin")
    folders = os.pathsep.join([str(toolkit), *map(str, wheels), os.environ["PATH"]])
    tools = {}
    for name in ("ptxas", "cuobjdump", "nvdisasm", "c++filt"):
        path = shutil.which(name, path=folders)
        if path is None:
            print(f"SKIPPED: {name} was not found. Try: {INSTALL}")
            sys.exit(SKIPPED)
        tools[name] = path
    return tools


def assemble(tools: dict[str, str], ptx: Path, architecture: int) -> list[Kernel]:
    cubin = ptx.with_suffix(".cubin")
    report = run(
        tools["ptxas"],
        "--verbose",
        "--fmad=false",
        f"--gpu-name=sm_{architecture}",
        ptx,
        "-o",
        cubin,
    )
    listing = run(tools["nvdisasm"], "--print-code", cubin)
    code = dict(re.findall(r"^\.text\.(\S+):$(.*?)(?=^\.text\.|\Z)", listing, re.MULTILINE | re.DOTALL))
    usage = re.findall(
        r"entry function '(\S+)'.*?(\d+) bytes spill stores.*?Used (\d+) registers",
        report,
        re.DOTALL,
    )
    loose = set(LOOSE_ARITHMETIC.findall(ptx.read_text()))
    return [
        Kernel(short_name(run(tools["c++filt"], symbol)), int(registers), int(spilled), code[symbol], loose)
        for symbol, spilled, registers in usage
    ]


def short_name(signature: str) -> str:
    return re.sub(r"^void |foldboost::|gpu::|\(anonymous namespace\)::", "", signature).split("(")[0]


def own_kernels(tools: dict[str, str], library: Path, architecture: int | None) -> tuple[int, list[Kernel]]:
    with tempfile.TemporaryDirectory() as folder:
        run(
            tools["cuobjdump"],
            "--extract-ptx",
            "all",
            library.resolve(),
            cwd=Path(folder),
        )
        texts = {ptx: ptx.read_text() for ptx in sorted(Path(folder).glob("*.ptx"))}
        targets = {ptx: int(re.findall(r"^\.target sm_(\d+)", text, re.MULTILINE)[0]) for ptx, text in texts.items()}
        architecture = architecture or max(DEFAULT_ARCHITECTURE, min(targets.values()))
        if min(targets.values()) > architecture:
            sys.exit(f"{library} has no PTX for sm_{architecture}: build it for that architecture or an older one")
        newest = max(target for target in targets.values() if target <= architecture)
        kernels = []
        for ptx, text in texts.items():
            if targets[ptx] == newest and re.search(r"\.entry _ZN9foldboost", text):
                kernels += assemble(tools, ptx, architecture)
        return architecture, [kernel for kernel in kernels if not kernel.name.startswith("cub::")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="libfoldboost_cuda.a")
    parser.add_argument(
        "--toolkit",
        type=Path,
        default=Path("/usr/local/cuda/bin"),
        help="the folder of ptxas",
    )
    parser.add_argument("--architectures", type=int, nargs="+", default=[None])
    arguments = parser.parse_args()
    tools = find_tools(arguments.toolkit)
    faults = []
    for asked in arguments.architectures:
        architecture, kernels = own_kernels(tools, arguments.library, asked)
        for kernel in kernels:
            print(f"sm_{architecture} {kernel.registers:4} registers  {kernel.name}")
            faults += [f"sm_{architecture}: {kernel.name} {fault}" for fault in kernel.faults()]
        if not any(kernel.adds_histograms() and "ATOMS.ADD" in kernel.code for kernel in kernels):
            faults.append(f"sm_{architecture}: no histogram kernel has a native shared atomic add")
    print("\n".join(faults) or "No spills, native shared atomics and exact rounding.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
