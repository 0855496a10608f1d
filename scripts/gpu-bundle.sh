#!/usr/bin/env bash
# Prepares gpu-bundle/, with which scripts/gpu-check.sh needs no network. Run it on Debian or Ubuntu no newer than the
# GPU machine's system, with pip, micromamba and zstd, and copy the checkout there.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly bundle=$PWD/gpu-bundle
readonly most_bytes=$((64 << 20))  # With the checkout's own files.
readonly libraries=(libfmt-dev nlohmann-json3-dev libcxxopts-dev libxxhash-dev libre2-dev libgtest-dev libgmock-dev)
readonly lightgbm=4.6.0  # The latest that conda-forge builds for CUDA 13.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# pack NAME: Falcata's library holds each kernel for seven architectures, and fits only with a long window.
pack() {
  tar -C "$work/$1" -c . | zstd -q -T0 -16 --long=27 -o "$work/$1.tar.zst"
  mv "$work/$1.tar.zst" "$bundle/"
}

fetch_libraries() {
  local needed package
  mapfile -t needed < <(apt-cache depends --recurse --important "${libraries[@]}" |
    grep -E '^(lib|nlohmann)' | grep -vE '^lib(c6|gcc|stdc|crypt)')
  (cd "$work" && apt-get -qq download "${needed[@]}")
  for package in "$work"/*.deb; do dpkg -x "$package" "$work/libraries"; done
  rm -rf "$work/libraries/usr/share/doc"
}

# fetch_wheel NAME REQUIREMENT
fetch_wheel() {
  python3 -m pip install -q --no-deps --no-compile --only-binary :all: --python-version 3.12 --target "$work/$1" "$2"
}

fetch_bonsai() { fetch_wheel bonsai bonsai-gbt; }
fetch_falcata() { fetch_wheel falcata falcata; }

# PyPI's wheel has no CUDA learner, so it gets conda-forge's library, and the C++ runtime which that needs.
fetch_lightgbm() {
  fetch_wheel lightgbm "lightgbm==$lightgbm" &&
    CONDA_OVERRIDE_CUDA=13.0 micromamba create -q -y -p "$work/conda" -c conda-forge "liblightgbm=$lightgbm=cuda130*" &&
    cp -L "$work"/conda/lib/{lib_lightgbm.so,libstdc++.so.6,libgcc_s.so.1,libgomp.so.1} "$work/lightgbm/lightgbm/lib/" &&
    strip "$work"/lightgbm/lightgbm/lib/*.so.*
}

total_bytes() { { git ls-files -z --cached --others --exclude-standard; printf '%s\0' "$bundle"; } | du -cb --files0-from=- | tail -1 | cut -f1; }

mkdir -p "$bundle"
git describe --always --dirty --abbrev=12 >"$bundle/commit"
fetch_libraries
pack libraries

# A peer that is already there is kept. The benchmark shows one that is left out as missing.
for peer in bonsai falcata lightgbm; do
  if [[ ! -f $bundle/$peer.tar.zst ]]; then
    if "fetch_$peer"; then pack "$peer"; else echo "$peer is left out: it could not be fetched" >&2; fi
  fi
  if [[ -f $bundle/$peer.tar.zst ]] && (($(total_bytes) > most_bytes)); then
    rm "$bundle/$peer.tar.zst"
    echo "$peer is left out: it does not fit" >&2
  fi
done
ls -l "$bundle"
echo "With the checkout: $(total_bytes) bytes, of at most $most_bytes."
