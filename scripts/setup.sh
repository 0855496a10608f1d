#!/usr/bin/env bash
# Installs what is missing: small libraries from apt, and CMake and Python tools into .venv.
#   scripts/setup.sh [build|test|lint]    each includes those before it; build is the default
# GCC 16 must be there already if apt's g++ is older. The build uses nvcc if it finds one.
set -euo pipefail
cd "$(dirname "$0")/.."

level=${1:-build}
[[ -f scripts/requirements/$level.txt ]] || { echo "usage: scripts/setup.sh [build|test|lint]" >&2; exit 2; }

packages=(g++ make ca-certificates python3 python3-venv zlib1g-dev
          libcxxopts-dev libfmt-dev libre2-dev libxxhash-dev libzip-dev nlohmann-json3-dev)
[[ $level == build ]] || packages+=(git libgmock-dev libgtest-dev python3-dev)

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done

if ((${#missing[@]} > 0)); then
  root=()
  ((EUID == 0)) || root=(sudo)
  if command -v apt-get >/dev/null && "${root[@]}" true 2>/dev/null; then
    "${root[@]}" apt-get update -q
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "${missing[@]}"
  else
    echo "Without apt and root, these were not installed: ${missing[*]}" >&2
    echo "Going on: CMake downloads the libraries that it does not find." >&2
    command -v "${CXX:-c++}" >/dev/null || { echo "GCC 16 or later is needed." >&2; exit 1; }
  fi
fi

if [[ ! -x .venv/bin/pip ]]; then
  python3 -m venv --clear .venv || { echo "Python 3.10 or later with venv is needed (python3-venv)." >&2; exit 1; }
fi
wanted=(-r "scripts/requirements/$level.txt")
if [[ $level != build ]] && PATH=$PATH:/usr/local/cuda/bin command -v nvcc >/dev/null; then
  wanted+=(nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm)  # For the test that reads the kernels' machine code.
fi
.venv/bin/pip install -q --disable-pip-version-check "${wanted[@]}"
