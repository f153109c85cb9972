#!/bin/sh
# What a user does on the board. scripts/check_systemd.sh runs this in its container.
set -eu
sigedge=/opt/sigedge/venv/bin/sigedge

step() {
    echo "systemd: $1"
}

as() {
    user=$1
    shift
    runuser -u "$user" -- env HOME="/home/$user" "$@"
}

# The command after $1 must fail, and say $1.
refused() {
    expected=$1
    shift
    if said=$("$@" 2>&1); then echo "It should have failed: $*" && exit 1; fi
    case $said in *Traceback*) ;; *"$expected"*) return ;; esac
    echo "$said" && exit 1
}

# Sends 2,000 ones as the user $1, and checks that calibrated results come back.
measure() {
    as "$1" /opt/sigedge/venv/bin/python - <<'PYTHON'
import socket, sys, time, sigedge

sys.excepthook = lambda kind, error, trace: print(repr(error))
with sigedge.subscribe("ipc:///run/sigedge/mag.zmq", timeout_s=30) as messages:
    time.sleep(0.3)
    socket.create_connection(("127.0.0.1", 5000)).sendall(b"1\n" * 2000)
    assert (next(messages).values == 2).all()
PYTHON
}

stored_frames() {
    /opt/sigedge/venv/bin/python -B -c "import sigedge; print((sigedge.read('/mnt/disk 100%/mag').values == 2).sum())"
}

systemctl is-system-running --wait >/dev/null || true
useradd --create-home owner
useradd --create-home member
echo "owner ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/owner
echo "127.0.0.1 localhost $(uname -n)" >/etc/hosts
chmod -R a+rX /srv/work
cp -r /srv/work/exported /opt/sigedge
cp -r /srv/work/exported /home/owner/new
chown -R owner /opt/sigedge /home/owner/new
cd /

step "it installs without a network, whatever its owner has in ~/.local"
as owner python3 -m zipfile --extract /opt/sigedge/runtime/wheels/click-*.whl /home/owner/.local/lib/python3.11/site-packages
as owner sh /opt/sigedge/install.sh --seconds 0.05 >/dev/null
sh /opt/sigedge/install-service.sh >/dev/null
systemctl is-active --quiet sigedge
as owner $sigedge simulate magnetic -o /home/owner/survey.npz >/dev/null
as owner env PYTHONWARNINGS=error::UserWarning $sigedge denoise /home/owner/survey.npz -o /home/owner/clean.npz \
    --plot /home/owner/clean.png >/dev/null

step "it records on another disk, and its group can subscribe"
refused "Join the daemon's group" measure member
usermod --append --groups sigedge member
measure member
systemctl reload sigedge
until journalctl --unit sigedge | grep --quiet Reloaded; do sleep 0.2; done
systemctl stop sigedge
[ "$(stored_frames)" = 2000 ]
[ "$(stat --format %a /var/lib/sigedge)" = 750 ]
systemctl start sigedge

step "its owner and the service share the engines"
as owner touch /opt/sigedge/models/magnetic/engines/by-owner
as sigedge rm /opt/sigedge/models/magnetic/engines/by-owner
systemctl cat sigedge | grep --quiet 'ReadWritePaths="-/opt/sigedge/models/magnetic/engines"'

step "a configuration that fails in the sandbox leaves the service running"
cp /opt/sigedge/daemon.toml /tmp/good.toml
mkdir /mnt/locked
sed --in-place 's|/mnt/disk 100%/mag|/mnt/locked|' /opt/sigedge/daemon.toml
refused "Cannot write into the directory /mnt/locked" sh /opt/sigedge/install-service.sh
systemctl is-active --quiet sigedge
{ cat /tmp/good.toml && echo "# mine"; } >/opt/sigedge/daemon.toml

step "an upgrade that fails its self-test, or in its place, leaves the old one running"
touch /opt/sigedge/runtime/old
refused "stays as it was" as owner sh /home/owner/new/install.sh --over /opt/sigedge --budget-ms 1e-6 --seconds 0.05
mv /home/owner/new/sigedge.service /tmp
sed 's/^User=.*/User=nobody/; s/^Group=.*/Group=nogroup/' /tmp/sigedge.service >/home/owner/new/sigedge.service
refused "the old one is back" as owner sh /home/owner/new/install.sh --over /opt/sigedge --seconds 0.05
[ -e /opt/sigedge/runtime/old ]
measure member

step "a sound upgrade keeps the configuration and the recordings"
cp /tmp/sigedge.service /home/owner/new
as owner sh /home/owner/new/install.sh --over /opt/sigedge --seconds 0.05 >/dev/null
rm -r /home/owner/new
[ ! -e /opt/sigedge/runtime/old ]
grep --quiet "# mine" /opt/sigedge/daemon.toml
systemctl restart sigedge
measure member
systemctl stop sigedge
[ "$(stored_frames)" = 6000 ]
step "all passed"
