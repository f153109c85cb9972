#!/bin/sh
# Installs the sigedge runtime into ./venv and tests the deployment on this machine.
# Arguments go to `sigedge selftest`. PYTHON picks the interpreter, and pip reads its usual PIP_ variables.
set -eu
cd -- "$(dirname -- "$0")"

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

python=python3
jetpack=
if [ -f /etc/nv_tegra_release ]; then
    # JetPack's TensorRT is built for the system's Python.
    python=/usr/bin/python3
    l4t=$(sed -n '1s/^# R\([0-9]*\) .*/\1/p' /etc/nv_tegra_release)
    [ "${l4t:-0}" -ge 36 ] || fail "this board needs JetPack 6.1 or later."
    if [ "$l4t" -ge 38 ]; then jetpack=runtime/jetpack7.txt; else jetpack=runtime/jetpack6.txt; fi
fi

# TensorRT comes from apt, so the environment must see the system's packages.
"${PYTHON:-$python}" -m venv --system-site-packages venv ||
    fail "cannot create ./venv. Check this folder's rights, and run: sudo apt install python3-venv"

# The first command replaces a sigedge of the same version, which pip would otherwise keep.
venv/bin/python -m pip install --quiet --force-reinstall --no-deps runtime/sigedge-*.whl
venv/bin/python -m pip install --prefer-binary runtime/sigedge-*.whl ${jetpack:+--requirement "$jetpack"}

exec venv/bin/sigedge selftest . "$@"
