import os
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import sigedge
from sigedge.export.deploy import export
from sigedge.export.wheel import write_wheel

# Run in the installed copy. It fails on importing what a board lacks.
ON_THE_BOARD = """
import pathlib, sys
sys.modules["torch"] = sys.modules["onnx"] = sys.modules["tensorrt"] = None
import sigedge
from sigedge.export.selftest import selftest
from sigedge.export.wheel import write_wheel

assert pathlib.Path("site").resolve() in pathlib.Path(sigedge.__file__).parents
assert not selftest("out", seconds=0.01).problems
assert sigedge.load("out").fallback is None
write_wheel(pathlib.Path("."))
"""


def members(path):
    with zipfile.ZipFile(path) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist()}


def test_no_stray_file_of_a_checkout_is_shipped(tmp_path, monkeypatch):
    checkout = shutil.copytree(
        Path(sigedge.__file__).parent, tmp_path / "sigedge", ignore=shutil.ignore_patterns("__pycache__")
    )
    usual = members(write_wheel(tmp_path))
    for stray in ("calibration/acme.csv", "calibration/fit_acme.py", "board/builtin/acme.sigedge"):
        (checkout / stray).write_text("a customer's")
    monkeypatch.setattr("sigedge.export.wheel.resources.files", lambda package: checkout)
    assert members(write_wheel(tmp_path)) == usual


def test_the_runtime_installs_passes_without_torch_and_can_pack_itself_again(tmp_path, no_gpu):
    export("magnetic", tmp_path / "out", precision="fp32")
    (wheel,) = (tmp_path / "out" / "runtime").glob("*.whl")
    install = ["install", "--no-deps", "--no-index", "--no-compile", "--target", "site", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], cwd=tmp_path, check=True)
    (installed,) = metadata.distributions(path=[str(tmp_path / "site")])
    assert any(one.startswith("onnxruntime") for one in installed.requires)
    assert not any(one.startswith(("torch", "tensorrt")) for one in installed.requires)
    assert (tmp_path / "site" / "bin" / "sigedge").exists()

    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([sys.executable, "-c", ON_THE_BOARD], cwd=tmp_path, env=environment, check=True)
    assert members(tmp_path / wheel.name) == members(wheel)
    assert "sigedge/export/templates/install.sh" in zipfile.ZipFile(wheel).namelist()
