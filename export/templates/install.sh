#!/bin/sh
# Installs the sigedge runtime into ./venv and tests the deployment on this machine.
# With --over FOLDER first, it then takes the place of the older deployment there.
# Other arguments go to `sigedge selftest`. PYTHON picks the interpreter, and pip reads its PIP_ variables.
set -eu

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

old=
if [ "${1-}" = --over ]; then
    [ -f "${2-}/install.sh" ] && [ -w "$2" ] || fail "give --over the folder of a deployment that you may write."
    old=$(cd -- "$2" && pwd -P)
    shift 2
fi
cd -- "$(dirname -- "$0")"
new=$(pwd -P)
[ "$old" != "$new" ] || fail "run the new deployment's install.sh, and give --over the old folder."

python=python3
jetpack=
if [ -f /etc/nv_tegra_release ]; then
    # JetPack's TensorRT is built for the system's Python.
    python=/usr/bin/python3
    l4t=$(sed -n '1s/^# R\([0-9]*\) .*/\1/p' /etc/nv_tegra_release)
    [ "${l4t:-0}" -ge 36 ] || fail "this board needs JetPack 6.1 or later."
    if [ "$l4t" -ge 38 ]; then jetpack=runtime/jetpack7.txt; else jetpack=runtime/jetpack6.txt; fi
fi

# pip would count what is in this user's ~/.local as installed, and the service cannot see that.
export PYTHONNOUSERSITE=1
unset PYTHONPATH
umask 022

pip() {
    if [ -d runtime/wheels ]; then
        venv/bin/python "$(echo runtime/wheels/pip-*.whl)/pip" "$@" --no-index --find-links runtime/wheels
    else
        venv/bin/python -m pip "$@"
    fi
}

# This also replaces a sigedge of the same version, and points its command at this folder.
install_sigedge() {
    pip install --quiet --force-reinstall --no-deps runtime/sigedge-*.whl
}

# TensorRT comes from apt, so the environment must see the system's packages.
[ -d runtime/wheels ] && without_pip=--without-pip || without_pip=
"${PYTHON:-$python}" -m venv --system-site-packages $without_pip venv ||
    fail "cannot create ./venv. Check this folder's rights, and run: sudo apt install python3-venv"
install_sigedge
pip install --prefer-binary runtime/sigedge-*.whl --requirement runtime/extras.txt ${jetpack:+--requirement "$jetpack"} ||
    fail "pip could not install the packages. Without a network, export with --wheels for this board."
# Left to itself, this name goes to apt's older matplotlib, which makes ours warn at every plot.
for packages in venv/lib/python3*/site-packages; do
    [ ! -d "$packages/mpl_toolkits" ] || echo "import mpl_toolkits" >"$packages/sigedge-matplotlib.pth"
done

if [ -z "$old" ]; then
    exec venv/bin/sigedge selftest . "$@"
fi
venv/bin/sigedge selftest . "$@" || fail "the new deployment failed its self-test, so $old stays as it was."

# What belongs to a release is replaced. Recordings, and files that the user has changed, stay.
release="README.md deployment.json engines install-service.sh install.sh model.sigedge runtime selftest.json venv"
[ ! -d models ] || release="$release $(find models -mindepth 1 -maxdepth 1)"
settings=$(cd runtime/as-exported && find . -type f)
backup=$old/previous-release

load_pipelines='
import pathlib, sys, sigedge
from sigedge.board.daemon.config import read_config
try:
    for pipeline in read_config(pathlib.Path("daemon.toml"), is_served=False).pipelines:
        pipeline.load(1).close()
except sigedge.SigedgeError as error:
    sys.exit(str(error))
'

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

is_service() {
    grep -qsxF "ExecStart=$old/venv/bin/sigedge serve $old/daemon.toml" /etc/systemd/system/sigedge.service
}

go_back() {
    trap - EXIT HUP INT TERM
    cd "$old"
    for name in $release $settings; do
        if [ -e "$backup/$name" ]; then
            rm -rf "$name"
            mv "$backup/$name" "$name"
        elif [ -e "$backup/added/$name" ]; then
            rm -rf "$name"
        fi
    done
    rm -rf "$backup"
    if is_service; then as_root sh install-service.sh; fi
    fail "the new deployment does not work in $old, so the old one is back."
}

# Puts the file or folder $1 in the place of the old one, in a way that go_back can undo at any point.
replace() {
    mkdir -p "$(dirname "$backup/added/$1")" "$(dirname "$backup/$1")" "$(dirname "$old/$1")"
    if [ -e "$old/$1" ]; then mv "$old/$1" "$backup/$1"; else touch "$backup/added/$1"; fi
    [ ! -e "$new/$1" ] || cp -a "$new/$1" "$old/$1"
}

rm -rf "$backup"
# A folder can be moved only by one who may write it, and the first release gave this one to the service.
[ ! -d "$old/engines" ] || [ -w "$old/engines" ] || as_root chown -R "$(id -u)" "$old/engines"
if is_service; then as_root systemctl stop sigedge; fi
trap go_back EXIT HUP INT TERM
for name in $settings; do
    if [ ! -e "$old/$name" ] || cmp -s "$old/$name" "$old/runtime/as-exported/$name"; then
        replace "$name"
    elif [ "$name" = ./sigedge.service ] && [ ! -d "$old/runtime/as-exported" ]; then # none to compare with
        replace "$name"
    elif ! cmp -s "$name" "$old/$name"; then
        cp "$name" "$old/$name.new"
        echo "$old/${name#./} stays as it is. The new one is beside it, as .new."
    fi
done
for name in $release; do
    replace "$name"
done
cd "$old"
install_sigedge
if is_service; then
    as_root sh install-service.sh
else
    venv/bin/python -c "$load_pipelines"
fi
trap - EXIT HUP INT TERM
rm -rf "$backup/added"
echo "$old is the new deployment now. The old one's files are in $backup."
