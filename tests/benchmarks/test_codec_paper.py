import re
from dataclasses import replace

import numpy as np
import pytest

import sigedge
from sigedge.benchmarks.papers import codec
from sigedge.core.baselines.coders import huffman_bytes
from sigedge.core.simulate.ultrasound import ultrasound_scans
from sigedge.sdk.codec.trainer import PRESETS
from sigedge.sdk.training.loop import Plan


def test_the_built_in_beats_lossless_coders_but_not_at_equal_snr(monkeypatch):
    monkeypatch.setitem(
        PRESETS, "paper", replace(PRESETS["paper"], excerpt_samples=256, batch=1, discriminator_scans=1)
    )
    scans = ultrasound_scans(np.random.default_rng(0), 64, 1024, 0.1)
    in_volts = sigedge.Recording(0.37 + scans / 2047)
    lossless, equal, discriminator = codec.findings(Plan(steps=2, threads=1), [in_volts])

    tested = scans[-16:]
    for outcome, bits in ((lossless.edge, 3), (lossless.paper, 2)):
        saved = 1 - bits * tested.size / 8 / huffman_bytes(tested)
        assert outcome.value == pytest.approx(100 * saved, abs=2)
    assert float(re.search(r"edge: SNR (\S+)", lossless.measure)[1]) > 12
    assert equal.edge.value < 0
    assert discriminator.paper.training.startswith("2 steps")
