"""Fixtures of the tests of backends, export and self-test."""

import sys

import pytest

from sigedge.board import tasks
from sigedge.board.backends.tensorrt.library import find_gpu
from sigedge.export import wheel


@pytest.fixture
def toy_runner(monkeypatch):
    monkeypatch.setitem(
        tasks.RUNNERS,
        "toy",
        tasks.Runner(
            "doubles.toy:ToyModel", "doubles.toy:make_trial", "sigedge.export.trials.safety:safety_problems"
        ),
    )
    # The built-ins are most of a wheel's bytes.
    monkeypatch.setattr(wheel, "_package_files", dict)


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    find_gpu.cache_clear()


@pytest.fixture
def install_gpu(monkeypatch):
    """Makes the doubles of TensorRT and CUDA the ones that sigedge finds. Returns the former."""
    pytest.importorskip("cuda.bindings.runtime")
    from doubles.cuda import FakeCuda
    from doubles.tensorrt import FakeTensorRt

    def install(version="10.3.0"):
        fake = FakeTensorRt(version, FakeCuda())
        monkeypatch.setitem(sys.modules, "tensorrt", fake)
        monkeypatch.setitem(sys.modules, "cuda.bindings.runtime", fake.cuda)
        find_gpu.cache_clear()
        return fake

    yield install
    find_gpu.cache_clear()
