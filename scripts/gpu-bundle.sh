#!/usr/bin/env bash
# Prepares gpu-bundle/, with which scripts/gpu-check.sh needs neither a network nor a compiler. It needs nvcc, pip,
# micromamba and zstd. python3 must have nanobind, and be of the GPU machine's version. CUDAARCHS names its card.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly bundle=$PWD/gpu-bundle
readonly lightgbm=4.6.0 # The latest that conda-forge builds for CUDA 13.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# pack NAME: Falcata's library holds each kernel for seven architectures, which only a long window finds alike.
pack() {
  tar -C "$work/$1" -c . | zstd -q -T0 -16 --long=27 -o "$work/$1.tar.zst"
  mv "$work/$1.tar.zst" "$bundle/"
}

# The programs, where they lie in the build, and the libraries that another machine may lack or have too old.
collect_foldboost() (
  cd build-gpu
  local to=$work/foldboost programs program
  mapfile -t programs < <(find tests bench -type f \( -name '*_tests_gpu' -o -name gpu_ceilings \))
  mkdir -p "$to/lib"
  cp -rL --parents python "${programs[@]}" "$to"
  for program in "${programs[@]}"; do cp --parents "${program%/*}/CTestTestfile.cmake" "$to"; done
  ldd "${programs[@]}" python/foldboost/*.so | awk '/lib(fmt|re2|absl|stdc|gcc_s)/ { print $3 }' | sort -u |
    xargs cp -L -t "$to/lib"
  cd "$to" && strip "${programs[@]}" lib/*
)

# fetch_wheels NAME REQUIREMENT...
fetch_wheels() { python3 -m pip install -q --no-compile --only-binary :all: --target "$work/$1" "${@:2}"; }

fetch_bonsai() { fetch_wheels bonsai --no-deps bonsai-gbt; }
fetch_falcata() { fetch_wheels falcata --no-deps falcata; }
fetch_sweeps() { fetch_wheels sweeps optuna distributed cryptography && rm -r "$work"/sweeps/numpy*; }

# PyPI's wheel has no CUDA learner, so it gets conda-forge's library.
fetch_lightgbm() {
  fetch_wheels lightgbm --no-deps "lightgbm==$lightgbm" &&
    CONDA_OVERRIDE_CUDA=13.0 micromamba create -q -y -p "$work/conda" -c conda-forge \
      "liblightgbm=$lightgbm=cuda130*" &&
    cp -L "$work"/conda/lib/{lib_lightgbm.so,libgomp.so.1} "$work/lightgbm/lightgbm/lib/"
}

mkdir -p "$bundle"
rm -f "$bundle/foldboost.tar.zst"
scripts/gpu-check.sh build --out "$work/foldboost.json"
collect_foldboost
cp "$work/foldboost.json" "$bundle/"
pack foldboost

# A package that is already there is kept. The check shows one that is left out as missing.
for package in bonsai falcata lightgbm sweeps; do
  if [[ ! -f $bundle/$package.tar.zst ]]; then
    if "fetch_$package"; then pack "$package"; else echo "$package is left out: it could not be fetched" >&2; fi
  fi
done
ls -l "$bundle"
