#!/bin/sh
# Installs a deployment from its JetPack 6 wheels on aarch64 Python 3.10 under QEMU, and runs its self-test.
# With arguments, it then gives them to pytest there, as in: sh scripts/check_aarch64.sh tests/io
# It needs qemu-user-static, micromamba, a package index and `sigedge`. It shows nothing of CUDA or of speed.
set -eu
checkout=$(cd -- "$(dirname -- "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

micromamba create --yes --quiet --prefix "$scratch/arm" --platform linux-aarch64 --channel conda-forge \
    python=3.10 'sysroot_linux-aarch64>=2.34' libstdcxx &
sigedge export magnetic --wheels jetpack6 -o "$scratch/deployment" >/dev/null
wait $!

# Without binfmt, each Python starts through this, which the environment's own links also lead to.
mv "$scratch/arm/bin/python3.10" "$scratch/arm/bin/python3.10-aarch64"
cat >"$scratch/arm/bin/python3.10" <<WRAPPER
#!/bin/sh
exec qemu-aarch64-static -cpu cortex-a76 -L "$scratch/arm/aarch64-conda-linux-gnu/sysroot" \\
    -E LD_LIBRARY_PATH="$scratch/arm/lib" -0 "\$0" "$scratch/arm/bin/python3.10-aarch64" "\$@"
WRAPPER
chmod +x "$scratch/arm/bin/python3.10"

cd "$scratch/deployment"
unset PYTHONPATH
# The board's own requirements, which install.sh takes only on a Jetson.
cat runtime/jetpack6.txt >>runtime/extras.txt
PYTHON="$scratch/arm/bin/python3.10" PIP_COMPILE=0 PIP_QUIET=1 sh install.sh --seconds 0.1
[ $# -gt 0 ] || exit 0

venv/bin/python "$(echo runtime/wheels/pip-*.whl)/pip" install --quiet --no-compile --prefer-binary \
    --constraint runtime/jetpack6.txt pytest pytest-xdist hypothesis onnx jcamp openpyxl xlwt
cd "$checkout"
"$scratch/deployment/venv/bin/python" -m pytest -q -p no:cacheprovider "$@"
