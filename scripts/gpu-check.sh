#!/usr/bin/env bash
# Checks and times foldboost on a real GPU, and writes bench/results/cuda.json. --help lists the stages.
exec python3 "$(dirname "$0")/gpu_check.py" "$@"
