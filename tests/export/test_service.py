"""The daemon's part of a deployment folder."""

import shutil
import subprocess

import pytest

from sigedge.export.deploy import export


@pytest.mark.parametrize("model", ["magnetic", "spectrum-lms"])
def test_the_configuration_passes_its_check(cli, tmp_path, no_gpu, model):
    export(model, tmp_path / "out", target="cpu", precision="fp32", budget_ms=5000)
    config = tmp_path / "out" / "daemon.toml"
    config.write_text(config.read_text().replace("/var/lib/sigedge", str(tmp_path)))
    assert f"{model} on cpu" in cli("serve", "--check", config)


def test_the_unit_names_its_folder_and_systemd_accepts_it(tmp_path, no_gpu):
    folder = tmp_path / "out"
    export("spectrum-lms", folder, target="cpu", precision="fp32")
    unit = subprocess.run(
        ["sh", folder / "install-service.sh", "--print"], capture_output=True, text=True
    ).stdout
    assert f"ExecStart={folder}/venv/bin/sigedge serve {folder}/daemon.toml\n" in unit
    assert {"User=sigedge", "Type=notify", "ProtectSystem=strict"} <= set(unit.splitlines())

    odd = shutil.copytree(folder, tmp_path / "100% a&b")
    refusal = subprocess.run(["sh", odd / "install-service.sh", "--print"], capture_output=True, text=True)
    assert (refusal.returncode, refusal.stdout) == (1, "")

    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    (folder / "venv" / "bin").mkdir(parents=True)
    (folder / "venv" / "bin" / "sigedge").touch(0o755)
    (tmp_path / "sigedge.service").write_text(unit)
    verdict = subprocess.run(
        ["systemd-analyze", "verify", tmp_path / "sigedge.service"], capture_output=True, text=True
    )
    assert (verdict.returncode, "sigedge" in verdict.stderr) == (0, False), verdict.stderr
