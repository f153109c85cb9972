import numpy as np
import pytest

import sigedge
from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.loading import find_bundle, on_cpu
from sigedge.board.tasks import make_model
from sigedge.core.progress import silent
from sigedge.core.simulate.ultrasound import ultrasound_scans
from sigedge.export.candidates import PrecisionTester
from sigedge.export.trials import make_trial

SCANS = ultrasound_scans(np.random.default_rng(4), 80, 500, 0.1)


def test_the_trial_scores_both_decoders_alike_and_keeps_its_parts_apart():
    bundle = find_bundle("ultrasound")
    recordings = [sigedge.Recording(np.vstack([SCANS, np.random.default_rng(0).normal(size=SCANS.shape)]))]
    echoes, noise = (
        make_trial(bundle, recordings, part)(on_cpu(bundle)) for part in ("calibration", "held_out")
    )
    assert echoes["preview"].value == pytest.approx(echoes["preview by the decoder graph"].value, abs=0.01)
    assert echoes["preview"].value > 12 > noise["preview"].value


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_an_encoder_in_a_lower_precision_keeps_the_bound(precision):
    bundle = find_bundle("ultrasound")
    graph = PrecisionTester(bundle, "jetson", (), "minmax").try_precision(precision, silent).graphs["encoder"]
    lowered = make_model(bundle, lambda _: CpuBackend(graph.SerializeToString()))
    packed = lowered.compress(SCANS, method="gan", max_error=1)
    assert packed != on_cpu(bundle).compress(SCANS, method="gan", max_error=1)
    assert np.abs(sigedge.decompress(packed) - SCANS).max() <= 1
