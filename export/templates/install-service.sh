#!/bin/sh
# Makes this deployment a systemd service that runs as the user sigedge. Run it as root, after install.sh.
# With --print, it only shows the unit.
set -eu
cd -- "$(dirname -- "$0")"
folder=$(pwd -P)

fail() {
    echo "install-service.sh: $1" >&2
    exit 1
}

unit() {
    sed -e 1d -e "s|/opt/sigedge|$folder|g" sigedge.service
}

case $folder in
*[!A-Za-z0-9/._-]*) fail "this folder's path has characters that mean something in a unit. Use /opt/sigedge." ;;
esac
case ${1-} in
"") ;;
--print) unit && exit ;;
*) fail "the only option is --print." ;;
esac
[ -x venv/bin/sigedge ] || fail "run install.sh first."
[ "$(id -u)" = 0 ] || fail "run it with sudo."

id sigedge >/dev/null 2>&1 || useradd --system --user-group --home-dir /var/lib/sigedge --shell /usr/sbin/nologin sigedge
for group in dialout video render; do
    groupadd --system --force "$group"
done
install -d -o sigedge -g sigedge -m 750 /var/lib/sigedge /var/cache/sigedge
mkdir -p engines
chown -R sigedge:sigedge engines

runuser -u sigedge -g sigedge -G dialout -G video -G render -- env NUMBA_CACHE_DIR=/var/cache/sigedge/numba \
    "$folder/venv/bin/sigedge" serve --check "$folder/daemon.toml" ||
    fail "correct daemon.toml, and see that the user sigedge may read this folder."

unit >/etc/systemd/system/sigedge.service
systemctl daemon-reload
systemctl enable sigedge
systemctl restart sigedge
echo "It runs. See: $folder/venv/bin/sigedge status, and journalctl -u sigedge"
