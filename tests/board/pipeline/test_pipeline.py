"""One chain gives one result through the API, the command and the daemon, or is refused by all."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from doubles.daemon import write_config

import sigedge
from sigedge import Pipeline, Recording, SigedgeError
from sigedge.board.daemon.service import serve
from sigedge.board.pipeline.blocks import Block, joined
from sigedge.calibration.sensor.calibration import Calibration
from sigedge.calibration.sensor.coil import CoilCalibration
from sigedge.calibration.sensor.noise import calibrate_noise
from sigedge.calibration.sensor.spectrometer import SpectrometerCalibration
from sigedge.core.bundle import Contract
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.signal import Signal
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.simulate.spectra import simulate_scans
from sigedge.core.simulate.ultrasound import ultrasound_scans

SURVEY = simulate_survey(9001, mains_hz=50)[0]
SPECTRA = simulate_scans(256, 9)[0]
SCANS = Recording(ultrasound_scans(np.random.default_rng(0), 40, 256))
MAGNETIC, CODEC = {"model": "magnetic"}, {"model": "ultrasound"}
CROP = {"step": "crop", "low": float(SPECTRA.axis[40]), "high": float(SPECTRA.axis[200])}
HALVE = {"step": "decimate", "factor": 2}


def assert_same(found, expected):
    """Up to the round-off of float32 in batches of another size."""
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.nanstd(expected, axis=-1).max())


@pytest.mark.parametrize(
    ("recording", "stages"),
    [
        (SURVEY, [{"calibration": "coil.json"}, MAGNETIC | {"mains_hz": 50}, HALVE, {"step": "magnitude"}]),
        (SURVEY, [{"step": "select", "channels": [2]}, {"model": "signals", "refine_steps": 0}]),
        (SURVEY, [MAGNETIC, CODEC]),
        (SPECTRA, [CROP, {"model": "spectrum"}, {"step": "average", "count": 4}]),
        (SPECTRA, [{"model": "spectrum-lms"}, CODEC]),
        (SCANS, [{"step": "average", "count": 2}, CODEC]),
    ],
    ids=lambda one: (
        " ".join(str(next(iter(stage.values()))) for stage in one) if isinstance(one, list) else ""
    ),
)
def test_three_interfaces_give_one_result(cli, recording, stages):
    Calibration(coil=CoilCalibration(gains=(4.0,), unit="pT")).save("coil.json")
    sigedge.write("in.npz", recording)
    config = write_config(Path(), {"stages": stages, "source": {"type": "file", "path": "in.npz"}})
    by_api = Pipeline(stages).run(recording)
    if stages[-1] is CODEC:
        Path("api.sgz").write_bytes(by_api)
        cli("run", config, "in.npz", "-o", "run.sgz")
        cli("decompress", "api.sgz", "run.sgz", "-o", ".")
        by_api = sigedge.read("api.npz")
        assert_same(by_api.values, Pipeline(stages[:-1]).run(recording).values)
    else:
        cli("run", config, "in.npz", "-o", "run.npz")
    serve(config)
    for found in (sigedge.read("run.npz"), sigedge.read("out")):
        assert_same(found.values, by_api.values)
        assert found.signal == by_api.signal
    cli("run", config, "out", "-o", f"again.{'sgz' if stages[-1] is CODEC else 'npz'}")  # from the raw input
    if stages[-1] is not CODEC:
        assert_same(sigedge.read("again.npz").values, by_api.values)


def test_a_chain_is_its_stages_in_turn():
    result = Pipeline([CROP, {"model": "spectrum"}]).run(SPECTRA)
    assert_same(result.values, sigedge.load("spectrum").denoise(SPECTRA.values[:, 40:201]))
    assert (result.made_by, result.axis.tolist()) == ("spectrum", SPECTRA.axis[40:201].tolist())


def test_a_promise_holds_for_each_channel_of_a_time_series(tmp_path):
    stages = [CODEC | {"snr_db": 30}]
    sigedge.write(tmp_path / "in.npz", SURVEY)
    serve(
        write_config(
            tmp_path, {"stages": stages, "source": {"type": "file", "path": "in.npz", "kind": "time"}}
        )
    )
    packed = Pipeline(stages).run(SURVEY)
    assert len(packed) < SURVEY.values.nbytes / 8
    for found in (sigedge.decompress(packed), sigedge.read(tmp_path / "out").values):
        assert min(map(snr_db, SURVEY.values, found)) >= 30


def test_a_noise_profile_reaches_the_denoiser_after_it_or_is_named_as_unused(rng):
    profile = Calibration(noise=calibrate_noise([Recording(rng.normal(0, 1e-3, (3, 9000)), 1000)]))
    expected = sigedge.load("magnetic").denoise(SURVEY.values, calibration=profile)
    assert_same(Pipeline([{"calibration": profile}, MAGNETIC]).run(SURVEY).values, expected)
    remarks = Pipeline([{"calibration": profile}, HALVE, MAGNETIC]).run(SURVEY, report=True)[1]
    assert remarks[0].startswith("calibration: Its noise profile is not used")


@pytest.mark.parametrize(
    ("recording", "stages", "message"),
    [
        (
            SURVEY,
            [HALVE, CROP],
            "stages[2] (crop) was given a time series of 3 channels at 500 Hz: It takes spectra",
        ),
        (SPECTRA, [MAGNETIC], "stages[1] (magnetic) was given spectra of 256 points from"),
        (
            SURVEY,
            [MAGNETIC, CODEC, HALVE],
            "stages[3] (decimate) was given compressed packets. Put the codec last",
        ),
        (
            SURVEY,
            [{"step": "decimate", "factor": 10}, MAGNETIC | {"mains_hz": 50}],
            "At 100 Hz, 50 Hz mains is too near",
        ),
        (SURVEY, [HALVE, MAGNETIC | {"rate_hz": 1000}], "rate_hz is 1000, which is not its input's"),
        (SURVEY, [{"step": "select", "channels": ["Bq"]}], "It has no column 'Bq'"),
        (replace(SURVEY, units=("nT", "nT", "K")), [{"step": "magnitude"}], "Its channels are in nT and K"),
        (SPECTRA, [{"step": "crop", "high": -5}], "No point lies"),
        (SPECTRA, [CROP | {"high": CROP["low"]}, {"model": "spectrum"}], "spectra of 1 point from"),
        (SURVEY, [MAGNETIC, CODEC | {"packet_scans": 4}], "for scans and spectra"),
        (SURVEY, [{"step": "smooth"}], "There is no step 'smooth'"),
        (SURVEY, [{"mains_hz": 50}], "stages[1] names no stage"),
        (SURVEY, [HALVE | {"model": "magnetic"}], "There is no option model"),
        (SURVEY, [{"step": "decimate"}], "stages[1] (decimate): The option factor is missing"),
        (SURVEY, [{"step": "decimate", "factor": 1}], "from 2 to 1000"),
        (SURVEY, [{"model": 5}], "stages[1].model: Give a built-in's name"),
    ],
)
def test_a_misfit_is_refused_alike_before_any_data_flow(cli, monkeypatch, recording, stages, message):
    monkeypatch.setattr("sigedge.board.pipeline.stage.Stage.push", lambda *_: pytest.fail("data flowed"))
    with pytest.raises(SigedgeError) as refusal:
        Pipeline(stages).run(recording)
    assert message in str(refusal.value)
    sigedge.write("in.npz", recording)
    config = write_config(Path(), {"stages": stages, "source": {"type": "file", "path": "in.npz"}})
    assert message in cli("serve", "--check", config, fails=True)
    assert message in cli(
        "run", config, "in.npz", "-o", "o.sgz" if CODEC["model"] in str(stages) else "o.npz", fails=True
    )


def test_a_trained_model_is_checked_against_what_reaches_it():
    model = sigedge.load("magnetic")
    model.manifest = model.bundle.updated(contract=Contract(rate_hz=500)).manifest
    assert Pipeline([HALVE, {"model": model}]).run(SURVEY).rate_hz == 500
    with pytest.raises(SigedgeError, match="trained for 500 Hz"):
        Pipeline([{"model": model}]).run(SURVEY)


@pytest.mark.parametrize(
    ("name", "option", "good"),
    [
        ("magnetic", "mains_hz", 50),
        ("magnetic", "noise_rms", 1),
        ("ultrasound", "snr_db", 30),
        ("signals", "sources", 2),
    ],
)
def test_every_interface_takes_numbers_alone_as_numbers(cli, name, option, good):
    model = sigedge.load(name)
    model.stream(**{option: np.int32(good)}, **({"rate_hz": 1000} if name == "magnetic" else {}))
    for bad in (str(good), True):
        message = f"The option {option} is {bad!r}"
        with pytest.raises(SigedgeError, match=message):
            model.stream(**{option: bad})
        config = write_config(
            Path(), {"model": name, option: bad, "source": {"type": "stdin", "channels": 1}}
        )
        assert message in cli("serve", "--check", config, fails=True)


def test_run_needs_no_source_but_holds_a_file_to_an_instruments_rate(cli):
    sigedge.write("in.csv", SURVEY)
    Path("a.toml").write_text('[[pipeline]]\nstages = [{ step = "magnitude" }]\n')
    cli("run", "a.toml", "in.csv", "-o", "out.csv")
    assert_same(sigedge.read("out.csv").values[0], np.linalg.norm(SURVEY.values, axis=0))
    assert "never overwritten" in cli("run", "a.toml", "in.csv", "-o", "in.csv", fails=True)
    live = {"model": "magnetic", "source": {"type": "stdin", "channels": 3, "rate_hz": 200}}
    config = write_config(Path(), live, live | {"name": "q"})
    assert "p, q. Name one" in cli("run", config, "in.csv", "-o", "o.csv", fails=True)
    assert "in.csv is at 1000 Hz" in cli(
        "run", config, "in.csv", "-o", "o.csv", "--pipeline", "q", fails=True
    )
    assert "noise floor is" in cli("run", config, "in.csv", "-o", "o.csv", "--pipeline", "q", "--rate", 1000)


@pytest.mark.parametrize(("name", "recording"), [("magnetic", SPECTRA), ("spectrum", SURVEY)])
def test_a_denoiser_refuses_a_recording_of_another_kind(name, recording):
    with pytest.raises(SigedgeError, match=f"{name} takes .* and was given"):
        sigedge.load(name).denoise_recording(recording)


@pytest.mark.parametrize("name", ["magnetic", "spectrum-lms", "signals", "ultrasound"])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_closed_model_says_so(name, threads):
    with sigedge.load(name, threads) as model:
        pass
    with pytest.raises(SigedgeError, match=r"is closed\. Load it again"):
        getattr(model, model.manifest.task)(model.example())


@pytest.mark.parametrize("options", [{}, {"max_error": 0.5}, {"max_error": 0.5, "method": "gan"}], ids=str)
def test_even_single_samples_of_a_time_series_are_packed_within_the_promise(options):
    chain, frames = Pipeline([CODEC | options]).open(SURVEY.signal), SURVEY.values.T[:40].copy()
    frames[20, 1] = np.nan
    found = []
    for first, stop in ((0, 1), (1, 3), (3, 40)):
        chain.push(Block(SURVEY.signal, first, stop - first, 0.0, frames[first:stop]))
        found += chain.packer.release()
    found = np.vstack([block.array for block in joined(found)])
    np.testing.assert_allclose(found, frames, rtol=0, atol=options.get("max_error", 0))


def test_packets_of_one_stream_keep_one_type():
    signal = Signal("scans", 8)
    chain = Pipeline([CODEC | {"packet_scans": 1}]).open(signal)
    chain.push(Block(signal, 0, 1, 0.0, np.ones((1, 8), np.int16)))
    with pytest.raises(SigedgeError, match="from int16 to float64"):
        chain.push(Block(signal, 1, 1, 0.0, np.ones((1, 8))))


def test_a_calibration_without_a_unit_leaves_each_spectrum_its_own():
    dark = Calibration(spectrometer=SpectrometerCalibration(points=256, dark=(0.5,) * 256))
    spectra = Recording(SPECTRA.values[:3], axis=SPECTRA.axis, units=("counts", "V", "V"))
    assert sigedge.load("spectrum").denoise_recording(spectra, calibration=dark).units == spectra.units
