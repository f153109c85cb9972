#!/bin/sh
# Runs the README's first commands as written, in a copy of the checkout and a new environment without torch.
# Usage: sh scripts/check_readme_install.sh. Needs a package index. PYTHON picks the interpreter.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -x -C "$scratch"
cd "$scratch"
unset PYTHONPATH
"${PYTHON:-python3}" -m venv venv
PATH="$scratch/venv/bin:$PATH"
awk '/^```console$/ { inside = 1; next } inside && /^```$/ { exit } inside' README.md | sh -e
test -s clean.png
