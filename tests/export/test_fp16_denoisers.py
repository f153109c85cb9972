import numpy as np
import onnx
import pytest

import sigedge
from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.loading import find_bundle
from sigedge.export.gate import Gate, model_on
from sigedge.export.precision.graphs import for_deployment
from sigedge.export.precision.half import rounding_stand_in, to_half


def in_half(bundle, scopes):
    graph = to_half(for_deployment(onnx.load_from_string(bundle.graph("denoiser"))), scopes)
    return {"denoiser": CpuBackend(rounding_stand_in(graph), optimise=False)}


@pytest.mark.parametrize("name", ["magnetic", "spectrum"])
def test_fp16_holds_a_signal_far_above_the_noise(name, rng):
    bundle = find_bundle(name)
    model = model_on(bundle, in_half(bundle, bundle.manifest.graphs["denoiser"].full_precision_scopes))
    noisy = np.array([[30], [3e3]]) * np.sin(np.arange(1024) / 200) + rng.normal(size=1024)
    noisy[:, 500] += 3e5
    found = model.denoise(noisy)
    assert model.fallback is None
    assert np.std(noisy - found, axis=1).min() > 0.3
    np.testing.assert_allclose(found, sigedge.load(name).denoise(noisy), atol=0.1)


def test_the_gate_does_not_let_the_fallback_hide_an_overflow():
    bundle = find_bundle("magnetic")
    with pytest.raises(sigedge.SigedgeError, match="fell back to FP32"):
        Gate(bundle, (), "held_out").scores_db(in_half(bundle, ()))
