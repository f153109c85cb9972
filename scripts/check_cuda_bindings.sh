#!/bin/sh
# Runs the backend's tests with the CUDA bindings that each JetPack gets, which check the arguments of every call.
# It needs the development environment on the PATH, and a package index.
set -eu
cd -- "$(dirname -- "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for jetpack in jetpack6 jetpack7; do
    python -m pip install --quiet --target "$scratch/$jetpack" "$(grep ^cuda "export/templates/$jetpack.txt")"
    export PYTHONPATH="$scratch/$jetpack:src"
    python -c "from cuda.bindings import runtime; assert '$scratch' in runtime.__file__"
    python -m pytest -q tests/board/backends tests/benchmarks/test_gpu_check.py
done
