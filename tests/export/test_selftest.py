import json

import numpy as np
import pytest
from doubles.toy import toy_bundle

import sigedge
from sigedge.board.deployment.host import Host
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.timing import Latency
from sigedge.export import selftest as selftest_module
from sigedge.export.deploy import export
from sigedge.export.selftest import selftest

pytestmark = pytest.mark.usefixtures("toy_runner", "no_gpu")


@pytest.fixture(autouse=True)
def timings_ms(monkeypatch):
    """Stands in for the clock: (p50, p99) by route, and (5, 5) for the others."""
    timings = {}

    def time_calls(calls, seconds):
        found = {name: timings.get(name, (5, 5)) for name in calls}
        return {
            name: Latency(p50_ms=p50, p99_ms=p99, max_ms=p99, calls=9) for name, (p50, p99) in found.items()
        }

    monkeypatch.setattr(selftest_module, "time_calls", time_calls)
    monkeypatch.setattr(selftest_module, "describe_host", lambda: Host(board="a board"))
    monkeypatch.setattr("sigedge.board.deployment.opening.board_name", lambda: "a board")
    return timings


@pytest.fixture
def folder(tmp_path, toy_runner, no_gpu):
    export(toy_bundle(steps=1), tmp_path / "out")
    return tmp_path / "out"


def statuses(report):
    return {str(one.route): one.status for one in report.results}


def is_half(graph):
    return any(one.name.endswith("fp16") for one in graph.graph.initializer)


@pytest.mark.parametrize(
    "fastest", ["cpu fp32", "cpu int8", "tensorrt fp32", "tensorrt fp16", "tensorrt int8"]
)
def test_load_uses_the_fastest_route(folder, install_gpu, timings_ms, rng, fastest):
    fake, rows = install_gpu(), rng.normal(size=(2, 100))
    timings_ms[fastest] = 1, 2
    report = selftest(folder)
    assert not report.problems and [*statuses(report).values()] == ["passed"] * 5
    with sigedge.load(folder) as model:
        assert (model.runs_on, model.fallback) == (fastest, None)
        np.testing.assert_allclose(
            model.denoise(rows), sigedge.load(folder / "model.sigedge").denoise(rows), atol=0.01
        )
    assert len(fake.builds) == 3 and not fake.cuda.leaks()


def test_the_command_passes_on_a_pc_and_fails_over_budget(cli, folder):
    output = cli("selftest", folder, "--budget-ms", 6)
    assert "a board, not a Jetson" in output and "Skipped: Cannot import tensorrt" in output
    assert "Chosen: cpu fp32, steps 6, p99 5.000 ms (budget 6 ms)" in output
    assert sigedge.load(folder).manifest.settings == {"steps": 6}
    assert "over the budget of 4 ms" in cli("selftest", folder, "--budget-ms", 4, fails=True)


def test_work_that_misses_the_budget_is_fitted_again(folder, monkeypatch):
    def time_calls(calls, seconds):
        return dict.fromkeys(calls, Latency(p50_ms=1, p99_ms=next(p99s_ms), max_ms=99, calls=9))

    p99s_ms = iter((2, 21, 16))
    monkeypatch.setattr(selftest_module, "time_calls", time_calls)
    report = selftest(folder, budget_ms=20)
    assert not report.problems and report.choice.settings == {"steps": 15}


def test_a_tie_goes_to_the_cpu_in_fp32(folder, timings_ms):
    timings_ms["cpu int8"] = 4.9, 4.9
    assert str(selftest(folder).choice.route) == "cpu fp32"


def test_a_route_within_budget_beats_one_that_is_only_usually_faster(folder, timings_ms):
    timings_ms["cpu int8"] = 1, 50
    assert str(selftest(folder, budget_ms=10).choice.route) == "cpu fp32"


@pytest.mark.parametrize(
    ("distort", "reason"),
    [
        (lambda y: y * np.float32(1.01), "off its reference"),
        (lambda y: y * np.float32("nan"), "off its reference by nan"),
        (lambda y: np.minimum(y, 400), "whole loses"),  # the reference is too quiet to show this
    ],
)
def test_a_route_that_is_wrong_is_never_used(folder, install_gpu, timings_ms, distort, reason):
    fake = install_gpu()
    fake.distort = lambda graph, outputs: [*map(distort, outputs)] if is_half(graph) else outputs
    timings_ms.update({"tensorrt fp16": (1, 1), "tensorrt fp32": (2, 2)})
    report = selftest(folder)
    (remark,) = (one for one in report.remarks() if one.startswith("tensorrt fp16 failed"))
    assert reason in remark and not report.problems
    assert sigedge.load(folder).runs_on == "tensorrt fp32"


def test_a_jetson_without_tensorrt_says_so_and_uses_its_cpu(folder, monkeypatch):
    monkeypatch.setattr(selftest_module, "describe_host", lambda: Host(board="a board", jetpack="6.2"))
    report = selftest(folder)
    assert "nvidia-jetpack" in " ".join(report.remarks()) and report.choice.route.backend == "cpu"
    assert statuses(report)["tensorrt fp32"] == "failed" and not report.problems


def test_the_precision_asked_for_is_used_even_if_slower(tmp_path, install_gpu, timings_ms):
    export(toy_bundle(), tmp_path, precision="fp16")
    assert "fp16 was asked for" in selftest(tmp_path).problems[0]
    assert "No route in fp16" in sigedge.load(tmp_path).fallback
    install_gpu()
    timings_ms["tensorrt fp16"] = 9, 9
    assert str(selftest(tmp_path).choice.route) == "tensorrt fp16"


def test_a_gpu_that_breaks_after_the_test_is_a_reported_fallback(folder, install_gpu, timings_ms, caplog):
    timings_ms["tensorrt fp16"] = 1, 1
    install_gpu()
    selftest(folder)
    fake = install_gpu("11.4.0.106")
    fake.distort = lambda graph, outputs: [one * 2 for one in outputs]
    model = sigedge.load(folder)
    assert model.runs_on == "cpu fp32" and model.fallback.startswith("tensorrt fp16 failed")
    assert "runs on cpu fp32" in caplog.text and not fake.cuda.leaks()


def test_a_deployment_on_which_nothing_passed_does_not_load(folder, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr("sigedge.board.backends.cpu.CpuBackend.run", lambda self, inputs: [inputs["x"]])
        assert "No route passed" in selftest(folder).problems[-1]
    with pytest.raises(SigedgeError, match="No route passed"):
        sigedge.load(folder)


def test_a_missing_foreign_or_edited_test_means_a_reported_cpu(folder, timings_ms, monkeypatch):
    def fallback():
        model = sigedge.load(folder)
        assert model.runs_on == "cpu fp32"
        return model.fallback

    assert "no self-test" in fallback()
    timings_ms["cpu int8"] = 1, 1
    selftest(folder)
    monkeypatch.setattr("sigedge.board.deployment.opening.board_name", lambda: "another board")
    assert "another model or machine" in fallback()
    path = folder / "selftest.json"
    path.write_text(path.read_text().replace("a board", "another board"))
    assert "damaged, edited" in fallback()


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda folder: (folder / "deployment.json").unlink(), "copy all of it"),
        (lambda folder: (folder / "deployment.json").write_text("[1"), "damaged"),
        (
            lambda folder: (folder / "deployment.json").write_text(json.dumps({"format_version": 3})),
            "Upgrade",
        ),
        (lambda folder: (folder / "model.sigedge").unlink(), "Cannot read"),
        (lambda folder: toy_bundle().save(folder / "model.sigedge"), "not the model that was exported"),
    ],
)
def test_a_damaged_folder_is_a_clear_error(cli, folder, damage, reason):
    damage(folder)
    assert reason in cli("selftest", folder, fails=True)
    with pytest.raises(SigedgeError, match=reason):
        sigedge.load(folder)
