#!/bin/sh
# Makes this deployment a systemd service that runs as the user sigedge. Run it as root, after install.sh,
# and again after a change of the paths in daemon.toml. With --print, it only shows the unit.
set -eu
cd -- "$(dirname -- "$0")"

if [ ! -x venv/bin/sigedge ]; then
    echo "install-service.sh: run install.sh first." >&2
    exit 1
fi
# As root, Python would leave files in venv/ that its owner cannot delete.
PYTHONNOUSERSITE=1 PYTHONDONTWRITEBYTECODE=1 exec venv/bin/sigedge install-service . "$@"
