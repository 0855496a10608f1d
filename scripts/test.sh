#!/usr/bin/env bash
# Installs what is needed, builds everything, and runs the C++ and Python tests. Arguments go to CMake.
# FOLDBOOST_SETUP=0 installs nothing, and uses the tools at hand.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

[[ ${FOLDBOOST_SETUP:-1} == 0 ]] || scripts/setup.sh test
cmake -B build -DFOLDBOOST_TESTS=ON -DFOLDBOOST_PYTHON=ON -DPython_EXECUTABLE="$(command -v python3)" "$@"
cmake --build build

status=0
ctest --test-dir build --output-on-failure --no-tests=error --parallel "$(nproc)" || status=1
PYTHONPATH=$PWD/build/python python3 -m pytest tests || status=1
exit $status
