"""Exporting a whole configuration, and the wheels that a deployment can carry."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import sigedge
from sigedge.board.loading import find_bundle
from sigedge.calibration.sensor.calibration import Calibration
from sigedge.calibration.sensor.coil import CoilCalibration
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.export import pipelines
from sigedge.export.wheelhouse import download_wheels

CONFIG = """\
[[pipeline]]
name = "mag"  # on the mast
stages = [{ calibration = "a/coil.json" }, { step = "decimate", factor = 2 }, { model = "magnetic" }]
source = { type = "stdin", channels = 3, rate_hz = 1000 }
sinks = [{ type = "mqtt", credentials_file = "login.toml" }]

[[pipeline]]
name = "other"
model = "magnetic"
calibration = "b/coil.json"
source = { type = "serial", port = "/dev/none", channels = 3 }
sinks = [{ type = "file", directory = "other" }]

[[pipeline]]
name = "spectra"
model = "b/magnetic.sigedge"
source = { type = "seabreeze", exposure_ms = 5 }
sinks = [{ type = "file", directory = "spectra" }]
"""


@pytest.fixture
def desk(tmp_path, no_gpu):
    for folder, gain in (("a", 2.0), ("b", 5.0)):
        Calibration(coil=CoilCalibration(gains=(gain,))).save(tmp_path / "desk" / folder / "coil.json")
    find_bundle("spectrum-lms").save(tmp_path / "desk" / "b" / "magnetic.sigedge")
    (tmp_path / "desk" / "daemon.toml").write_text(CONFIG)
    (tmp_path / "desk" / "login.toml").write_text('username = "a"\npassword = "made up"\n')
    sigedge.write(tmp_path / "survey.npz", simulate_survey(20_000)[0])
    return tmp_path / "desk"


def test_the_board_gives_what_the_desk_gave_without_the_desks_files(cli, desk, monkeypatch):
    fed, export_model = {}, pipelines.export_model

    def spy(model, folder, recordings, **options):
        fed[folder.name] = [one.rate_hz for one in recordings]
        return export_model(model, folder, recordings=recordings, **options)

    monkeypatch.setattr(pipelines, "export_model", spy)
    said = cli("export", desk / "daemon.toml", "--precision", "fp32", "--data", "survey.npz", "-o", "out")
    assert (fed, "login.toml was not copied" in said) == ({"magnetic": [500, 1000], "magnetic-2": []}, True)
    for name in ("mag", "other"):
        cli("run", desk / "daemon.toml", "survey.npz", "--pipeline", name, "-o", f"desk-{name}.npy")
    shutil.rmtree(desk)
    assert cli("selftest", "out", "--seconds", 0.01).count("Chosen") == 2
    for name in ("mag", "other"):
        cli("run", "out/daemon.toml", "survey.npz", "--pipeline", name, "-o", f"board-{name}.npy")
        np.testing.assert_allclose(np.load(f"board-{name}.npy"), np.load(f"desk-{name}.npy"), rtol=1e-7)
    assert "# on the mast" in Path("out/daemon.toml").read_text()
    assert "seabreeze" in Path("out/runtime/extras.txt").read_text()
    assert not list(Path("out").rglob("login*"))
    assert "out/models/magnetic" in cli("denoise", "survey.npz", "--model", "out", "-o", "x.npz", fails=True)


def test_a_missing_calibration_is_named_and_nothing_is_written(cli, desk):
    (desk / "b" / "coil.json").unlink()
    assert "pipeline[2].calibration" in cli("export", desk / "daemon.toml", "-o", "out", fails=True)
    assert not Path("out").exists()


def make_wheel(folder, name, *requirements, tag="py3-none-any"):
    with zipfile.ZipFile(path := folder / f"{name}-{tag}.whl", "w") as wheel:
        fields = "Metadata-Version: 2.1\nName: {}\nVersion: {}\n".format(*name.split("-"))
        wheel.writestr(
            f"{name}.dist-info/METADATA", fields + "".join(f"Requires-Dist: {one}\n" for one in requirements)
        )
        wheel.writestr(f"{name}.dist-info/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")
    return path


def test_wheels_are_those_of_the_board_and_not_of_this_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    for name in ("pip-1", "cuda_python-12.6.2.post1", "armonly-1"):
        make_wheel(tmp_path, name)
    for platform in ("aarch64", "x86_64"):
        make_wheel(
            tmp_path,
            "numpy-1.26",
            "backport; python_version < '3.11'",
            tag=f"cp310-cp310-manylinux_2_28_{platform}",
        )
    ours = make_wheel(tmp_path, "sigedge-0.1", "numpy")
    with pytest.raises(sigedge.SigedgeError, match="backport"):
        download_wheels(ours, [], "jetpack6", tmp_path / "failed")
    make_wheel(tmp_path, "backport-1", "armonly; platform_machine == 'aarch64'", "absent; extra == 'test'")
    download_wheels(ours, [], "jetpack6", tmp_path / "wheels")
    names = sorted(path.name for path in (tmp_path / "wheels").iterdir())
    assert [name.split("-")[0] for name in names] == ["armonly", "backport", "cuda_python", "numpy", "pip"]
    assert "aarch64" in names[3]


def test_stages_alone_are_enough(cli, desk):
    (desk / "run.toml").write_text(
        '[[pipeline]]\nstages = [{ calibration = "a/coil.json" }, { step = "magnitude" }]'
    )
    cli("export", desk / "run.toml", "-o", "out")
    cli("selftest", "out")
    cli("run", "out/daemon.toml", "survey.npz", "-o", "result.npy")
    expected = np.linalg.norm(sigedge.read("survey.npz").values / 2, axis=0)
    np.testing.assert_allclose(np.load("result.npy")[0], expected)
