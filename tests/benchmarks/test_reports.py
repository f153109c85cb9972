import json
from pathlib import Path

import numpy as np
import pytest

import sigedge
from sigedge.benchmarks.reports.probe import power_readings_w
from sigedge.benchmarks.reports.problems import regressions
from sigedge.benchmarks.reports.records import read_report


def test_a_report_keeps_names_as_text_and_fails_a_missed_budget_or_a_regression(cli):
    sigedge.load("spectrum").bundle.updated(name="<b>mine").save("m.sigedge")
    assert "over the budget" in cli(
        "bench", "m.sigedge", "-o", "r", "--budget-ms", 1e-6, "--seconds", 0.05, fails=True
    )
    page, report = Path("r/report.html").read_text(), read_report("r/report.json")
    assert "&lt;b&gt;mine" in page
    assert "<b>" not in page
    (model,) = report.models
    scores = [figures["SNR (dB)"] for figures in model.figures.values()]
    assert scores == sorted(scores)
    assert model.routes[0].score == pytest.approx(scores[-1])
    assert 20 < model.routes[0].costs.peak_memory_mb < 400

    assert not list(regressions(report.models, report))
    stored = json.loads(Path("r/report.json").read_text())
    stored["models"][0]["routes"][0]["score"] += 0.2
    stored["models"][0]["routes"][0]["costs"]["latency"]["p50_ms"] /= 1.5
    Path("better.json").write_text(json.dumps(stored))
    slower, worse = regressions(report.models, read_report("better.json"))
    assert "p50 (ms) rose" in slower
    assert "SNR (dB) fell" in worse
    assert "no report.json" in cli("bench", "-o", "s", "--baseline", "m.sigedge", fails=True)


def test_the_other_tasks_stand_beside_their_peers(cli):
    cli("bench", "ultrasound", "signals", "-o", "r", "--seconds", 0.05)
    codec, separator = read_report("r/report.json").models
    assert list(codec.figures) == ["SZ3", "ZFP", "this model"]
    for model in (codec, separator):
        assert max(model.figures, key=lambda method: model.figures[method][model.score_name]) == "this model"


def test_power_is_the_total_rail(tmp_path):
    chip = tmp_path / "sys/class/hwmon/hwmon1"
    chip.mkdir(parents=True)
    for number, (label, milliamps) in enumerate((("VDD_IN", 1200), ("VDD_SOC", 300)), 1):
        for name, content in (
            (f"in{number}_label", label),
            (f"in{number}_input", 5000),
            (f"curr{number}_input", milliamps),
        ):
            (chip / name).write_text(f"{content}\n")
    with power_readings_w(tmp_path) as readings:
        pass
    assert np.mean(readings) == 6
