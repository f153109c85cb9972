import subprocess
import sys

import numpy as np
import pytest

import sigedge
from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.codec.gan import layer as gan
from sigedge.board.codec.gan.decoder import MEMBER, CarriedDecoder
from sigedge.board.codec.report import describe_archive
from sigedge.board.tasks import make_model


class Rough(CpuBackend):
    """Stands for any backend that computes differently."""

    def __init__(self, graph, change):
        super().__init__(graph)
        self.change = change

    def run(self, inputs):
        return [self.change(one).astype(np.float32) for one in super().run(inputs)]


def rough_codec(codec, change):
    return make_model(codec.bundle, lambda name: Rough(codec.bundle.graph(name), change))


def test_the_carried_decoder_computes_what_its_graph_does(codec, rng):
    latents = rng.integers(-7, 8, (3, 12, 256)).astype(np.float32) / 7
    (expected,) = codec.backend("decoder").run({"latents": latents})
    assert np.abs(CarriedDecoder(codec.bundle.members[MEMBER])(latents) - expected).max() < gan.MARGIN / 4


@pytest.mark.parametrize("change", [np.float16, lambda latents: np.round(latents * 5) / 5, np.zeros_like])
def test_any_encoder_with_another_decoder_keeps_the_promise(codec, scans, snr_db, monkeypatch, change):
    rough = rough_codec(codec, change)
    bounded, held = (rough.compress(scans, method="gan", **one) for one in ({"max_error": 1}, {"snr_db": 30}))
    assert dict(describe_archive(bounded))["packets"] == "1 by GAN"
    graph = codec.backend("decoder")
    monkeypatch.setattr(CarriedDecoder, "__call__", lambda _, x: graph.run({"latents": x.copy()})[0])
    assert np.abs(sigedge.decompress(bounded) - scans).max() <= 1
    assert snr_db(scans, sigedge.decompress(held)) >= 30


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_a_decoder_at_the_edge_of_the_margin_keeps_the_bound(codec, scans, monkeypatch, side, dtype):
    packed, decode = codec.compress(scans.astype(dtype), method="gan", max_error=1), gan.GanLayer.decode
    monkeypatch.setattr(gan.GanLayer, "decode", lambda layer: decode(layer) + side * 0.99 * gan.MARGIN)
    assert np.abs(sigedge.decompress(packed) - scans).max() <= 1


def test_an_encoder_that_gives_nan_is_an_error(codec, scans):
    with pytest.raises(sigedge.SigedgeError, match="NaN"):
        rough_codec(codec, lambda latents: latents * np.nan).compress(scans, method="gan", snr_db=20)


def test_a_preview_has_a_fixed_rate_and_records_its_snr(codec, scans, rng, snr_db):
    packed = codec.compress(scans, method="gan", preview=True)
    noise = rng.integers(-99, 99, scans.shape, np.int16)
    assert abs(len(codec.compress(noise, method="gan", preview=True)) - len(packed)) <= 1
    reached_db = snr_db(scans, sigedge.decompress(packed))
    assert float(dict(describe_archive(packed))["SNR"].split()[0]) == pytest.approx(reached_db, abs=0.05)
    assert reached_db > 12


def test_the_board_needs_no_torch_and_decoding_no_runtime():
    script = """
import sys
sys.modules.update(torch=None, onnx=None)
import sigedge
packed = sigedge.load("ultrasound").compress([0.0, 1, 3, 2], method="gan", preview=True)
sys.modules["onnxruntime"] = None
print(sigedge.decompress(packed).shape)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "(4,)", done.stderr
