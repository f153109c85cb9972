"""`check-gpu`, as far as it can be tested without one."""

import json
from pathlib import Path

import pytest
from doubles.fixtures import install_gpu  # noqa: F401

from sigedge import SigedgeError
from sigedge.benchmarks.gpu import check
from sigedge.benchmarks.gpu.stand_in import check_cuda


def test_the_stand_in_engine_is_replayed_and_leaks_nothing(install_gpu):  # noqa: F811
    cuda = install_gpu().cuda
    assert "when replayed" in check_cuda()
    assert cuda.calls["cudaGraphLaunch"] > 7 and not cuda.leaks()


def test_a_capture_that_does_not_work_is_a_fault(install_gpu):  # noqa: F811
    install_gpu().cuda.failing = {"cudaGraphInstantiate": 1}
    with pytest.raises(SigedgeError, match="replay does not work"):
        check_cuda()


def test_without_a_gpu_the_report_says_why(cli, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "finding a GPU: failed" in cli("check-gpu", "-o", "gpu.json", fails=True)
    report = json.loads(Path("gpu.json").read_text())
    (step,) = report["steps"]
    assert "sigedge" in report["packages"] and "cuda" in step["output"].lower()


def test_a_crash_ends_only_its_step(tmp_path):
    step = check._step("a", tmp_path, "-c print(1)", "-c __import__('os').abort()", "-c print(2)")
    assert (step.status, step.output) == ("failed", "1\nIt ended with the signal 6.")
