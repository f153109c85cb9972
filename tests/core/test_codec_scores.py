import numpy as np
import pytest

from sigedge.core.baselines.coders import huffman_bytes, lzw_bytes, run_length_bytes
from sigedge.core.metrics.echoes import echo_errors, waveform_scores


def test_classical_coders_on_examples_worked_by_hand():
    assert (
        huffman_bytes(np.repeat(np.uint8([0, 1, 2, 3]), [32, 16, 8, 8])) == (32 + 32 + 24 + 24) // 8 + 4 * 2
    )
    assert lzw_bytes(np.frombuffer(b"TOBEORNOTTOBEORTOBEORNOT", np.uint8)) == 16 * 9 // 8
    assert run_length_bytes(np.repeat(np.int16([5, 0, 5]), [1, 300, 256])) == 4 * 3


def test_the_five_metrics_of_a_known_gain(rng):
    scans = rng.normal(0, 2, (20, 2000))
    scores = waveform_scores(scans, 0.9 * scans)
    found = (scores.relative_rmse, scores.snr_db, scores.correlation, scores.rmse, scores.mape_percent)
    assert found == pytest.approx((0.1, 20, 1, 0.2, 10), rel=0.02)


def test_echoes_that_moved_shrank_and_vanished(rng):
    def echo(at):
        times = np.arange(1000) - at
        return np.exp(-((times / 10) ** 2)) * np.sin(times)

    noise = rng.normal(0, 1e-3, (1, 1000))
    original = noise + echo(30) + echo(300) + echo(500) + echo(700)
    errors = echo_errors(original, noise + echo(301.5) + 0.8 * echo(500), first_sample=100)
    assert errors.amplitude_db[:2] == pytest.approx([0, 20 * np.log10(0.8)], abs=0.05)
    assert errors.arrival_samples[0] == pytest.approx(1.5, abs=0.05)
    assert np.isnan(errors.arrival_samples).tolist() == [False, False, True]
