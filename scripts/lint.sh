#!/usr/bin/env bash
# Runs clang-format, clang-tidy, ruff and mypy on the files given, or on all. `scripts/setup.sh lint` installs them.
set -euo pipefail
files=()
(($# == 0)) || mapfile -t files < <(realpath --relative-to="$(dirname "$0")/.." -- "$@")
source "$(dirname "$0")/environment.sh"
(($# > 0)) || mapfile -t files < <(git ls-files --cached --others --exclude-standard)

for tool in clang-format clang-tidy ruff mypy; do
  command -v $tool >/dev/null || { echo "$tool is missing: run scripts/setup.sh lint" >&2; exit 1; }
done

# The files whose paths match a regular expression.
matching() { printf '%s\n' "${files[@]}" | grep -E "$1" || true; }
each() { xargs --no-run-if-empty --delimiter='\n' "$@"; }

status=0
matching '\.(cpp|hpp|h|cu|cuh)$' | each clang-format --dry-run --Werror || status=1
matching '\.pyi?$' | each ruff check --quiet || status=1
matching '\.pyi?$' | each ruff format --check --quiet || status=1
matching '^(host|bench|scripts|docs)/.*\.pyi?$' | each mypy --no-error-summary || status=1

# Headers are checked through the sources that include them. With CUDA off and one emulator mode, each .cu file has one
# compile command, as plain C++.
if [[ -n $(matching '\.(cpp|cu)$') ]]; then
  cd -P .
  cmake -B build-lint --log-level=WARNING -DFOLDBOOST_TESTS=ON -DFOLDBOOST_PYTHON=ON -DFOLDBOOST_CUDA=OFF \
    -DFOLDBOOST_EMULATOR_MODES=plain -DPython_EXECUTABLE="$(command -v python3)" >/dev/null
  compiled=$(sed -n "s|^ *\"file\": \"$PWD/\(.*\)\",\?$|\1|p" build-lint/compile_commands.json)
  matching '\.(cpp|cu)$' | grep -vxF "$compiled" | sed 's/^/clang-tidy skips what only a CUDA build compiles: /' || true
  # Left to itself, clang takes the standard library of the system's g++, which may be older than the build's.
  gcc=$(dirname "$("${CXX:-c++}" -print-libgcc-file-name)")
  matching '\.(cpp|cu)$' | { grep -xF "$compiled" || true; } | each -n 1 -P "$(nproc)" \
    clang-tidy -p build-lint --quiet --extra-arg=--gcc-install-dir="$gcc" || status=1
fi
exit $status
