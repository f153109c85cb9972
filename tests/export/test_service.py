"""The daemon's part of a deployment folder."""

import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from doubles.daemon import free_port, until, write_config

from sigedge.board.daemon.service import Daemon
from sigedge.export.deploy import export
from sigedge.export.selftest import selftest


@pytest.mark.parametrize("model", ["magnetic", "spectrum-lms"])
def test_the_configuration_passes_its_check(cli, tmp_path, no_gpu, model):
    export(model, tmp_path / "out", target="cpu", precision="fp32", budget_ms=5000)
    config = tmp_path / "out" / "daemon.toml"
    config.write_text(config.read_text().replace("/var/lib/sigedge", str(tmp_path)))
    assert f"{model} on cpu" in cli("serve", "--check", config)


@pytest.fixture
def unit_of(cli, tmp_path, no_gpu, monkeypatch):
    """The unit of a deployment whose pipeline has those keys."""
    export("spectrum-lms", tmp_path / "out", target="cpu", precision="fp32")
    for name in ("HOME", "STATE_DIRECTORY"):  # which the command sets
        monkeypatch.setenv(name, "/")

    def unit(fails=False, **keys):
        write_config(tmp_path / "out", {"model": ".", "source": {"type": "stdin", "points": 99}, **keys})
        return cli("install-service", "out", "--print", fails=fails)

    return unit


def test_the_unit_opens_the_paths_of_its_configuration_and_systemd_accepts_it(unit_of, tmp_path):
    source = {"type": "folder", "path": "/srv/spectra"}
    sinks = [
        {"type": "file", "directory": "/mnt/100% ssd"},
        {"type": "zmq", "address": "ipc:///run/lab/a.zmq"},
    ]
    folder, unit = tmp_path / "out", unit_of(source=source, sinks=sinks)
    expected = {f"ExecStart={folder}/venv/bin/sigedge serve {folder}/daemon.toml", "ProtectSystem=strict"}
    expected |= {
        'ReadWritePaths="-/mnt/100%% ssd"',
        'RequiresMountsFor="/mnt/100%% ssd"',
        'RuntimeDirectory="lab"',
    }
    assert expected <= set(unit.splitlines())
    assert f'RequiresMountsFor="{folder}"' in unit and f'-{folder}"' not in unit
    assert "/srv/spectra" not in unit and "ExecStartPre" not in unit

    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    (folder / "venv" / "bin").mkdir(parents=True)
    (folder / "venv" / "bin" / "sigedge").touch(0o755)
    (tmp_path / "sigedge.service").write_text(unit)
    verdict = subprocess.run(
        ["systemd-analyze", "verify", "./sigedge.service"], capture_output=True, text=True
    )
    assert (verdict.returncode, "sigedge" in verdict.stderr) == (0, False), verdict.stderr


def test_systemd_neither_empties_a_folder_in_run_nor_takes_over_anothers(unit_of):
    assert "RuntimeDirectoryPreserve=yes" in unit_of(sinks=[{"type": "file", "directory": "/run/not-there"}])
    taken = next(
        one
        for one in Path("/run").iterdir()
        if one.is_dir() and one.owner() == "root" and not one.is_symlink()
    )
    assert "RuntimeDirectory" not in unit_of(sinks=[{"type": "file", "directory": taken}])


def test_a_path_cannot_add_to_the_unit(unit_of, cli, tmp_path):
    assert "cannot name" in unit_of(sinks=[{"type": "file", "directory": "/mnt/a\nUser=root"}], fails=True)
    odd = shutil.copytree(tmp_path / "out", tmp_path / "100% a&b")
    assert "Use /opt/sigedge" in cli("install-service", odd, "--print", fails=True)


def test_a_gpu_that_comes_late_is_awaited_and_then_used(cli, tmp_path, install_gpu, monkeypatch):
    fake, folder = install_gpu(), tmp_path / "out"
    export("magnetic", folder, precision="fp16")
    selftest(folder, seconds=0.01)
    assert {path.stat().st_mode & 0o777 for path in (folder / "engines").iterdir()} == {0o644}
    source = {"type": "udp", "port": free_port(socket.SOCK_DGRAM), "channels": 1}
    config = write_config(folder, {"model": ".", "source": source})

    monkeypatch.setattr("sigedge.board.daemon.service._FIRST_ROUTE_RETRY_S", 0.01)
    fake.failing = {"deserialize_cuda_engine"}
    daemon = Daemon(config)
    daemon.prepare()
    daemon.start()
    assert daemon.report()["pipelines"][0]["runs_on"] == "cpu fp32"
    fake.failing = set()
    until(lambda: daemon.report()["pipelines"][0]["runs_on"] == "tensorrt fp16")
    daemon.stop()

    for name in ("HOME", "STATE_DIRECTORY"):
        monkeypatch.setenv(name, "/")
    assert "find_gpu()" in cli("install-service", folder, "--print")
