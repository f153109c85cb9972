#!/bin/sh
# Exports a built-in, installs the folder outside the checkout as a board would, and uses it without torch.
# Usage: sh scripts/check_clean_install.sh [MODEL]. Needs `sigedge` on the PATH, and a package index.
# PYTHON picks the board's interpreter, which may be a wrapper around an emulator.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

sigedge export "${1:-magnetic}" --target jetson -o "$scratch/exported"
mv "$scratch/exported" "$scratch/on the board"
cd "$scratch/on the board"
unset PYTHONPATH
sh install.sh
venv/bin/python - <<'PYTHON'
import importlib.util, platform, sigedge

assert not any(map(importlib.util.find_spec, ("torch", "onnx"))), "torch or onnx is installed"
with sigedge.load(".") as model:
    model.usual_call()[1]()
    assert model.fallback is None, model.fallback
    print(f"Ran on {model.runs_on}: {platform.machine()}, Python {platform.python_version()}, no torch.")
PYTHON
