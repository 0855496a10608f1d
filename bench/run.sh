#!/usr/bin/env bash
# Installs foldboost and its peers into build-bench/, and runs a benchmark there.
#   bench/run.sh [OPTION...]          training, side by side (compare.py --help lists the options)
#   bench/run.sh NAME.py [OPTION...]  another of this folder's benchmarks
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh

venv=build-bench/venv
[ -x $venv/bin/python ] || .venv/bin/python -m venv $venv
peers=(catboost bonsai-gbt polars pandas pyarrow scikit-learn matplotlib)
if nvidia-smi -L >/dev/null 2>&1; then
  peers+=(xgboost falcata)
  # PyPI's LightGBM wheel has no CUDA learner.
  $venv/bin/pip install -q --no-binary lightgbm --config-settings=cmake.define.USE_CUDA=ON lightgbm
else
  peers+=(xgboost-cpu lightgbm)
fi
$venv/bin/pip install -q "${peers[@]}"
$venv/bin/pip install -q --config-settings=build-dir=build-bench/build ".[sweep]"

script=compare.py
if [[ ${1:-} == *.py ]]; then
  script=$1
  shift
fi
root=$PWD
cd "$OLDPWD"
PATH=$root/$venv/bin:$PATH exec python "$root/bench/$script" "$@"
