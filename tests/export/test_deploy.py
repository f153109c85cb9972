import numpy as np
import pytest
from doubles import toy
from doubles.toy import toy_bundle, toy_graph

from sigedge.board.loading import find_bundle
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording
from sigedge.export.deploy import export
from sigedge.export.precision.graphs import for_deployment

pytestmark = pytest.mark.usefixtures("toy_runner", "no_gpu")


def precisions(folder):
    bundle = find_bundle(folder)
    stored = {name.split(".")[1] for name in bundle.members if name.startswith("graphs/")}
    assert stored == {*bundle.manifest.graphs["net"].precisions}
    return bundle.manifest.graphs["net"].precisions


def sines(amplitudes):
    return [Recording(np.outer(amplitudes, np.sin(np.arange(toy.SAMPLES) / 10)))]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ("fp32", "fp16", "int8")),
        ({"target": "cpu"}, ("fp32", "int8")),
        ({"precision": "fp32"}, ("fp32",)),
        ({"precision": "fp16"}, ("fp32", "fp16")),
        ({"precision": "int8", "calibration": "percentile"}, ("fp32", "int8")),
    ],
)
def test_the_folder_holds_the_precisions_asked_for(tmp_path, options, expected):
    export(toy_bundle(), tmp_path / "out", **options)
    assert precisions(tmp_path / "out") == expected


def test_exporting_a_deployment_drops_its_old_precisions(tmp_path):
    export(toy_bundle(), tmp_path / "first")
    export(tmp_path / "first", tmp_path / "second", precision="fp32")
    assert precisions(tmp_path / "second") == ("fp32",)


def test_the_layer_that_loses_the_small_peak_stays_in_float(tmp_path):
    verdict = export(toy_bundle(scopes=()), tmp_path / "out", precision="int8").verdicts["int8"]
    assert verdict.float_layers == ("net:/signal/Conv",)
    assert verdict.sensitivity_db["net:/signal/Conv"] > 3 > 0.1 > verdict.sensitivity_db["net:/net/second"]
    assert max(verdict.losses_db.values()) < 0.3


@pytest.mark.parametrize(
    ("bundle", "options", "reason"),
    [
        # The half that calibrates is a hundred times quieter than the half that is held out.
        (
            toy_bundle(scopes=(), graph=toy.parse("y = Conv(x, w)", {"w": np.float32([[[0.97]]])})),
            {"precision": "int8", "recordings": sines([4, 4, 400, 400])},
            r"whole falls by 30\.\d+ dB from 30\.\d+ dB.*Calibrate on recordings",
        ),
        (toy_bundle(graph=toy_graph("Mul(x, x)")), {"precision": "fp16"}, r"features reaches 2\.5e\+05"),
        (
            toy_bundle(scopes=(), graph=toy.parse("y = Tanh(x)")),
            {},
            r"in fp32.*unfamiliar event.*Train the model longer",
        ),
        (toy_bundle(scopes=("",)), {"precision": "int8"}, "no layer that may leave FP32"),
        (toy_bundle(scopes=("/singal/",)), {}, "No node of net starts with '/singal/'"),
        (toy_bundle(reference_gain=1.002), {"target": "cpu"}, "off its reference by 0.002"),
        (toy_bundle(reference_gain=np.nan), {}, "off its reference by nan"),
        (toy_bundle(graph=toy_graph("Sqrt(x)")), {}, "'whole' is nan"),
        (toy_bundle(graph=toy_graph("Hardmax(x)")), {}, "Hardmax /net/features is not supported"),
        (toy_bundle(), {"recordings": sines([1] * 18)}, r"shape \(9, 1, 256\)"),
        (toy_bundle(), {"target": "cpu", "precision": "fp16"}, "auto, fp32, int8"),
        (toy_bundle(), {"budget_ms": float("nan")}, "budget"),
    ],
)
def test_a_failed_gate_shows_why_and_writes_nothing(tmp_path, bundle, options, reason):
    with pytest.raises(SigedgeError, match=reason):
        export(bundle, tmp_path / "out", **options)
    assert not [*tmp_path.iterdir()]


def test_an_fp32_graph_that_matches_its_reference_but_loses_score_is_refused(tmp_path, monkeypatch):
    def clipping(model):
        graph = for_deployment(model)
        graph.graph.node[0].input[0] = "clipped"
        clip = toy.parse("most = Constant<value=float{100}>() clipped = Min(x, most)").graph.node
        for node in reversed(clip):
            graph.graph.node.insert(0, node)
        return graph

    monkeypatch.setattr("sigedge.export.candidates.for_deployment", clipping)
    with pytest.raises(SigedgeError, match=r"in fp32.*whole falls.*0\.1 dB is allowed"):
        export(toy_bundle(), tmp_path / "out", target="cpu")


def test_auto_leaves_out_what_fails_and_says_so(cli, tmp_path):
    toy_bundle(graph=toy_graph("Mul(x, x)")).save("toy.sigedge")
    np.save("data.npy", sines([400] * 4)[0].values)
    output = cli("export", "toy.sigedge", "-o", "out", "--data", "data.npy")
    assert "fp16 is left out. features reaches 1.6e+05" in output and "int8 covers" in output
    assert precisions(tmp_path / "out") == ("fp32", "int8")
    assert "already exists" in cli("export", "toy.sigedge", "-o", "out", fails=True)


def test_a_budget_becomes_settings(tmp_path):
    assert export(toy_bundle(steps=1), tmp_path / "out", budget_ms=7).budget_settings == {"steps": 7}
    assert find_bundle(tmp_path / "out").manifest.settings == {"steps": 7}


def test_engines_are_built_at_once_where_tensorrt_is_present(tmp_path, install_gpu):
    fake = install_gpu()
    export(toy_bundle(), tmp_path / "out")
    assert len([*(tmp_path / "out" / "engines").glob("*.engine")]) == 3 and not fake.cuda.leaks()
    fake.failing = {"build_serialized_network"}
    with pytest.raises(SigedgeError, match="could not build"):
        export(toy_bundle(), tmp_path / "other")
