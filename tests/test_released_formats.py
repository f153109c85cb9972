"""The files in format_1 were written by release 0.1.0. Never make them again."""

import shutil
from pathlib import Path

import numpy as np

import sigedge
from sigedge.benchmarks.reports.records import read_report
from sigedge.board.daemon.messages import decode
from sigedge.board.deployment.records import read_deployment
from sigedge.export.selftest import selftest

STORED = Path(__file__).parent / "format_1"
SERIES = np.arange(12.0).reshape(2, 6)


def test_a_paper_separator_gives_what_it_gave():
    model, stored = sigedge.load(STORED / "search.sigedge", threads=1), np.load(STORED / "search.npz")
    assert model.manifest.runner == "search"
    np.testing.assert_allclose(
        model.separate(stored["mixture"], refine_steps=3).sources, stored["sources"], atol=1e-3
    )


def test_a_deployment_shows_its_scores_and_passes_its_self_test(tmp_path):
    folder = shutil.copytree(STORED / "deployment", tmp_path / "deployment")
    deployment, _ = read_deployment(folder)
    assert deployment.table()[1][0][:2] == ("SNR", f"{deployment.baseline_db['SNR']:.2f} dB")
    assert selftest(folder, seconds=0.01).problems == ()
    assert sigedge.load(folder).fallback is None


def test_a_report_opens():
    (model,) = read_report(STORED / "report.json").models
    assert (model.name, model.score_name, model.higher_is_better) == ("spectrum-lms", "SNR (dB)", True)


def test_a_daemons_files_and_messages_open():
    series, message = sigedge.read(STORED / "series"), decode((STORED / "message.bin").read_bytes())
    for found in (series, message):
        np.testing.assert_array_equal(found.values, SERIES)
        assert (found.rate_hz, list(found.names), list(found.units)) == (10, ["x", "y"], ["nT", "nT"])
    np.testing.assert_array_equal(sigedge.read(STORED / "scans").values, np.arange(48).reshape(3, 16))
