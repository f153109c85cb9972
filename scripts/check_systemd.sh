#!/bin/sh
# Installs, serves and upgrades a deployment under a real systemd, in a Debian 12 container with no network.
# Usage, as root: sh scripts/check_systemd.sh [ROOT]. ROOT is a folder that keeps the Debian for the next run.
# It needs debootstrap, systemd-container, a package index, and a `sigedge` on Python 3.11, which is Debian's.
# It exits with 77 where the machine allows no container.
set -eu
here=$(cd -- "$(dirname -- "$0")" && pwd)
scratch=$(mktemp -d)
container=
trap '[ -z "$container" ] || { kill "$container"; wait "$container" || true; }; rm -rf "$scratch"' EXIT
unshare --mount --pid --net --fork true || exit 77

base=${1:-$scratch/base}
[ -d "$base" ] || debootstrap --variant=minbase --include=systemd,systemd-sysv,dbus,python3,sudo bookworm "$base" >/dev/null &
cp -r "$here/systemd" "$scratch/work"
cd "$scratch/work"
sigedge calibrate coil --gain 0.5 -o coil.json >/dev/null
sigedge export daemon.toml --precision fp32 --wheels this-machine -o exported >/dev/null
wait $!

cp -a "$base" "$scratch/root"
mv "$scratch/work" "$scratch/root/srv/work"
systemd-nspawn --directory "$scratch/root" --boot --register=no --keep-unit --private-network --quiet \
    --tmpfs /mnt --console=pipe >"$scratch/console" 2>&1 </dev/null &
container=$!
for _ in $(seq 300); do
    kill -0 "$container" 2>/dev/null || { container= && exit 77; }
    init=$(pgrep --parent "$container" --exact systemd) && [ -S "/proc/$init/root/run/systemd/private" ] && break
    sleep 0.1
done
nsenter --target "$init" --all env -i PATH=/usr/sbin:/usr/bin sh /srv/work/inside.sh
