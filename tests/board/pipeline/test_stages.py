"""Every built-in model, step and calibration keeps the contract of a stage."""

import numpy as np
import pytest
from doubles.stage_contract import StageContract

from sigedge.board.pipeline.steps import STEPS
from sigedge.board.tasks import builtin_paths
from sigedge.calibration.sensor.calibration import Calibration
from sigedge.calibration.sensor.coil import CoilCalibration, Response
from sigedge.calibration.sensor.spectrometer import SpectrometerCalibration
from sigedge.core.signal import Signal
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.simulate.spectra import simulate_scans
from sigedge.core.simulate.ultrasound import ultrasound_scans

SURVEY = simulate_survey(12_000)[0].values.T
SERIES = Signal("time", 3, 1000, ("x", "y", "z"), ("nT",) * 3), SURVEY[:4001]
LONG = SERIES[0], SURVEY
ONE = Signal("time", 1, 1000), SURVEY[:2000, :1]
PIXELS = Signal("time", 1, 1000), np.random.default_rng(0).random((784 * 4, 1))
SPECTRA = (
    Signal("spectrum", 128, 10, units=("AU",), axis=tuple(range(400, 528))),
    simulate_scans(128, 42)[0].values,
)
SCANS = Signal("scans", 256, 100), ultrasound_scans(np.random.default_rng(0), 42, 256)
RESPONSE = Response(frequency_hz=(1, 100), magnitude=(1, 2), phase_deg=(0, 10))
COIL = Calibration(coil=CoilCalibration(gains=(2,), responses=(RESPONSE,), unit="T"))
DARK = Calibration(spectrometer=SpectrometerCalibration(points=128, dark=(0.5,) * 128))
CODEC = {"model": "ultrasound"}

CASES = {
    "magnetic": ([{"model": "magnetic"}], *SERIES),
    "magnetic with options": ([{"model": "magnetic", "keep_hz": (0, 20), "delay_samples": 256}], *SERIES),
    "spectrum": ([{"model": "spectrum"}], *SPECTRA),
    "spectrum-lms": ([{"model": "spectrum-lms", "calibration": DARK}], *SPECTRA),
    "signals": ([{"model": "signals", "refine_steps": 0}], *ONE),
    "digits": ([{"model": "digits", "refine_steps": 0}], *PIXELS),
    "hanzi": ([{"model": "hanzi", "refine_steps": 0}], *PIXELS),
    "ultrasound": ([CODEC | {"packet_scans": 8}], *SCANS),
    "codec of spectra": ([CODEC | {"packet_scans": 5}], *SPECTRA),
    "codec of a time series": ([CODEC], *LONG),
    "coil": ([{"calibration": COIL}], *LONG),
    "dark": ([{"calibration": DARK}], *SPECTRA),
    "select": ([{"step": "select", "channels": ["z", 1]}], *SERIES),
    "decimate": ([{"step": "decimate", "factor": 7}], *SERIES),
    "magnitude": ([{"step": "magnitude"}], *SERIES),
    "crop": ([{"step": "crop", "low": 420, "high": 500}], *SPECTRA),
    "average": ([{"step": "average", "count": 4}], *SPECTRA),
    "a chain of time series": (
        [{"step": "decimate", "factor": 3}, {"model": "magnetic"}, {"step": "decimate", "factor": 2}],
        *LONG,
    ),
    "a chain of scans": ([{"step": "average", "count": 2}, CODEC | {"packet_scans": 4}], *SCANS),
}


class TestEveryStage(StageContract):
    @pytest.fixture(params=CASES)
    def case(self, request):
        return CASES[request.param]


def test_no_built_in_or_step_is_left_out():
    assert {*builtin_paths(), *STEPS} <= CASES.keys()
