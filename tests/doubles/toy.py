"""A small denoiser with its trial, whose faults tests can choose."""

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from sigedge.board.model import Model
from sigedge.core.bundle import (
    Bundle,
    Graph,
    GraphInput,
    Manifest,
    graph_member,
    pack_arrays,
    reference_member,
)
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.metrics.score import Score
from sigedge.core.signal import Signal

SAMPLES = 256
INPUT = GraphInput(name="x", smallest=(1, 1, 8), usual=(1, 1, SAMPLES), largest=(8, 1, SAMPLES))


def parse(body, weights=None, signature="(float[N, 1, T] x) => (float[N, 1, T] y)", opset=17):
    """A graph from ONNX's text form. A node named [a_b] becomes /a/b."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> g {signature} {{{body}}}')
    for node in model.graph.node:
        node.name = f"/{node.name or node.output[0]}".replace("_", "/")
    model.graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in (weights or {}).items())
    return model


def toy_graph(features="Tanh(x)"):
    """A smoothing filter, which carries the signal, and a small correction from three more layers."""
    rng = np.random.default_rng(1)
    weights = {
        "taps": np.array([[[0.25, 0.5, 0.25]]]),
        "w1": rng.normal(size=(4, 1, 3)),
        "b1": rng.normal(size=4),
        "w2": rng.normal(size=(4, 4, 3)) / 3,
        "w3": rng.normal(size=(1, 4, 3)) / 300,
    }
    body = f"""
        [signal_Conv] smooth = Conv<pads=[1, 1]>(x, taps)
        [net_features] features = {features}
        [net_squash] squashed = Tanh(features)
        [net_first] a = Conv<pads=[1, 1]>(squashed, w1, b1)
        [net_Relu] b = Relu(a)
        [net_second] c = Conv<pads=[1, 1]>(b, w2)
        [net_third] d = Conv<pads=[1, 1]>(c, w3)
        [signal_Add] y = Add(smooth, d)
    """
    return parse(body, {name: values.astype(np.float32) for name, values in weights.items()})


def toy_bundle(scopes=("/signal/",), graph=None, reference_gain=1.0, **settings):
    graph = graph or toy_graph()
    x = np.random.default_rng(2).normal(size=(2, 1, 64)).astype(np.float32)
    (y,) = ReferenceEvaluator(graph).run(None, {"x": x})
    spec = Graph(inputs=(INPUT,), outputs=("y",), full_precision_scopes=scopes)
    manifest = Manifest(
        name="toy",
        task="denoise",
        runner="toy",
        method="toy",
        preset="edge",
        settings=settings,
        graphs={"net": spec},
    )
    reference = pack_arrays({"x": x, "y": y * np.float32(reference_gain)})
    return Bundle(
        manifest, {graph_member("net", "fp32"): graph.SerializeToString(), reference_member("net"): reference}
    )


class ToyModel(Model):
    takes = ("time",)
    usual_signal = Signal("time", 1)
    stream = stage = example = None  # the tests of export need none of them

    def denoise(self, rows):
        return self.backend("net").run({"x": np.float32(rows)[:, None]})[0][:, 0]

    def usual_call(self):
        return "one row", lambda: self.denoise(np.ones((1, SAMPLES)))

    def budget_settings(self, budget_ms):
        return {"steps": int(budget_ms)} if "steps" in self.manifest.settings else {}


def make_trial(bundle, recordings, part):
    """Scores noisy rows, and a unit peak beside one 500 times larger. Each part takes half of the rows."""
    position = np.arange(SAMPLES)
    small, large = (np.exp(-(((position - centre) / 10) ** 2)) for centre in (60, 190))
    rows = recordings[0].values if recordings else np.tile(small + 500 * large, (8, 1))
    clean = np.split(rows, 2)[part == "held_out"]
    noisy = clean + 2e-4 * np.abs(clean).max() * np.random.default_rng(3).normal(size=clean.shape)

    def trial(model):
        found = model.denoise(noisy)
        return {
            "whole": Score(snr_db(clean, found)),
            "small peak": Score(snr_db(clean[:, :120], found[:, :120])),
        }

    return trial
