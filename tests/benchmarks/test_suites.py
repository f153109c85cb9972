"""Each suite's figures, against what is known of its input."""

import json
import time
from pathlib import Path

import numpy as np
import pytest

import sigedge
from sigedge.benchmarks.harness import Run
from sigedge.benchmarks.suites import daemon, interfaces
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.simulate.sources import scribbles
from sigedge.core.simulate.spectra import simulate_scans

SEARCH = Path(__file__).parents[1] / "format_1" / "search.sigedge"


@pytest.fixture
def suite(cli):
    def run(name, *arguments):
        cli("bench", "--suite", name, "-o", "figures", *arguments)
        return json.loads(Path(f"figures/{name}.json").read_text())

    return run


def test_added_noise_is_at_the_stated_levels(suite):
    sigedge.write("clean.npz", simulate_survey(3000)[1])
    figures = suite("added-noise", "--data", "clean.npz", "--scale", 0.25)["clean"]
    assert figures["no filter"]["SNR (dB)"] == pytest.approx(0, abs=0.2)  # the mean of -5, 0 and 5
    assert figures["magnetic"]["SNR (dB)"] > figures["with a delay of 32"]["SNR (dB)"] > 5


def test_the_gain_on_repeats_is_below_that_of_a_perfect_denoiser(suite):
    sigedge.write("scans.npz", simulate_scans(256, 8)[0])
    figures = suite("repeats", "--data", "scans.npz")["dB over raw scans"]["scans"]
    assert all(3 < gain_db < 10 * np.log10(8) + 0.5 for gain_db in figures.values())


def test_the_raw_detection_limit_is_that_of_gaussian_noise(suite):
    figures = suite("trace-analysis", "--scale", 0.3)["method"]
    assert figures["raw"]["detection limit"] == pytest.approx(2 * 1.645, rel=0.2)


def test_the_codec_leads_its_peers_and_keeps_its_promises(suite):
    sizes = suite("codec-sizes", "--scale", 0.03)
    assert min(sizes["times smaller than the best peer"]["geometric mean"].values()) > 1
    assert all(
        bits < sizes["bits a sample"]["SZ3"][level]
        for level, bits in sizes["bits a sample"]["default"].items()
    )
    fidelity = suite("codec-fidelity", "--scale", 0.03)["method"]
    assert fidelity["default"]["snr_db"] >= 20 <= fidelity["default, gated"]["SNR after the pulse"]


def test_separation_beats_an_even_split(suite, cli, rng):
    np.save("ink.npy", scribbles(rng, 9, (28, 28)))
    images = suite("separation", "digits", "--data", "ink.npy", "--scale", 0.02)["dB"][
        "2 sources, nine filters"
    ]
    assert images["default"] > images["even split"]
    signals = suite("separation", "--scale", 0.05)["dB"]["2 simulated"]
    assert signals["even split"] == 0 < signals["default"]
    assert "--preset paper" in cli("bench", "--suite", "search", "digits", fails=True)


def test_a_paper_separator_gets_a_report(cli):
    sigedge.load(SEARCH).bundle.with_settings({"refine_steps": 2}).save("search.sigedge")
    assert "search, cpu fp32" in cli("bench", "search.sigedge", "-o", "report", "--seconds", 0.01)


def test_every_interface_does_the_job_that_is_timed(tmp_path, monkeypatch):
    job = interfaces.JOBS["30-db"]
    scans = job.simulate(4)
    with sigedge.load(job.model, 1) as model:
        monkeypatch.setattr(model, "compress", lambda *_, **__: time.sleep(0.05))
        figures = interfaces.time_job(model, job, scans, tmp_path, seconds=0.01)
    assert figures["API"] >= 50
    by_command, by_run = (
        np.load(tmp_path / "out.npy"),
        sigedge.decompress((tmp_path / "out-run.sgz").read_bytes()),
    )
    for found in (by_command, by_run, sigedge.read(tmp_path / "timed").values[:4]):
        assert 30 <= 10 * np.log10(scans.var() / np.mean((found - scans.astype(float)) ** 2)) < 32


def test_the_paced_instruments_send_at_their_rates_and_are_all_received():
    figures = next(daemon.paced(Run(seconds=1, scale=0.1)))[1]
    assert figures["magnetic"]["model's delay"] == 1024
    for name, rate_hz in (("magnetic", 1000), ("spectrum", 10), ("ultrasound", 100)):
        assert 0.5 * rate_hz < figures[name]["frames"] < rate_hz
        assert figures[name]["unprocessed frames"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--suite", "fast"), "There is no suite 'fast'. Use one of: added-noise"),
        (("--suite", "interfaces", "fast"), "no job 'fast'"),
        (("--suite", "added-noise"), "Give --data"),
        (("--suite", "codec-speed", "magnetic"), "needs a model made to compress"),
        (("magnetic",), "Give -o"),
    ],
)
def test_a_wrong_request_is_named(cli, arguments, message):
    assert message in cli("bench", *arguments, fails=True)


def test_long_recordings_are_read_and_run_in_a_process_of_their_own(suite):
    figures = suite("long-recordings", "--scale", 1e-3)["job"]
    assert [one["million values"] for one in figures.values()][-1] == pytest.approx(3e-9 * 30 * 86400 * 100)
    assert len(figures) == 6
    assert all(one["peak MB"] > 20 for one in figures.values())
