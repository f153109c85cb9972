"""Each method in each preset, by the commands: train, export, build the engines, self-test and serve.

This takes minutes, so pytest collects it only when named: pytest tests/export/check_every_method.py
Training is as short as it can be. That proves the path, and says nothing about accuracy.
"""

import re

import numpy as np
import pytest
from doubles.daemon import Served, write_config
from doubles.rtx import NO_TIMING_CACHE, build_every_precision, rtx

import sigedge
from sigedge.board.backends.tensorrt.builder import build_engine
from sigedge.board.loading import find_bundle
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.simulate.sources import scribbles
from sigedge.core.simulate.spectra import simulate_scans
from sigedge.core.simulate.ultrasound import ultrasound_scans

pytestmark = NO_TIMING_CACHE

PAIRS = " ".join(f"--clean clean{seed}.npz --noisy noisy{seed}.npz" for seed in range(8))
# The arguments of `sigedge train`, the daemon's input, and the options of its model.
METHODS = {
    "lms": ("lms --repeats spectra.npz", "spectra.npz", {}),
    "unet-series": ("unet --clean quiet.npz", "survey.npz", {}),
    "unet-spectra": (f"unet {PAIRS}", "spectra.npz", {}),
    "cyclegan": ("cyclegan --noisy survey.npz --clean quiet.npz", "survey.npz", {}),
    "scbdc-signals": ("scbdc --simulate signals --restarts 1", "mixture.npy", {"refine_steps": 2}),
    "scbdc-images": ("scbdc --images images.npy --restarts 1", "pixels.npy", {"refine_steps": 2}),
    "codec": ("codec scans.npy", "scans.npy", {"method": "gan", "snr_db": 20, "packet_scans": 16}),
}
TRAINING = {
    # From random weights, it needs that many steps to pass the gate.
    ("cyclegan", "edge"): "--steps 400",
    # The self-test runs two whole searches, which at the paper's width take minutes.
    ("scbdc-signals", "paper"): "--steps 2 --width 64",
    ("scbdc-images", "paper"): "--steps 2 --width 64",
}
# Minutes on a CPU do not teach these to return a measurement, so export must keep them from a board.
# Their graphs are built and their bundles served all the same.
REFUSED = (("unet-series", "paper"), ("unet-spectra", "paper"), ("cyclegan", "paper"))


@pytest.fixture
def recordings(tmp_path, rng):
    survey, images = simulate_survey(12_000)[0], scribbles(rng, 64, (28, 28))
    sigedge.write(tmp_path / "survey.npz", survey)
    sigedge.write(tmp_path / "quiet.npz", simulate_survey(12_000, seed=1)[1])
    sigedge.write(tmp_path / "spectra.npz", simulate_scans(256, 16)[0])
    for seed in range(8):
        noisy, clean = simulate_scans(256, 8, snr_db=2 * seed, seed=seed)
        sigedge.write(tmp_path / f"noisy{seed}.npz", noisy)
        sigedge.write(tmp_path / f"clean{seed}.npz", clean)
    np.save(tmp_path / "mixture.npy", survey.values[:1, :700])
    np.save(tmp_path / "images.npy", images)
    np.save(tmp_path / "pixels.npy", (images[0] + images[1]).reshape(1, -1))
    np.save(tmp_path / "scans.npy", ultrasound_scans(rng, 64, 1024))


@pytest.mark.parametrize("preset", ["edge", "paper"])
@pytest.mark.parametrize("method", METHODS)
def test_from_training_to_the_daemon(cli, tmp_path, recordings, method, preset):
    training, source, options = METHODS[method]
    training = f"{training} --preset {preset} --threads 1 {TRAINING.get((method, preset), '--steps 2')}"
    cli("train", *training.split(), "-o", "m.sigedge")
    trained = find_bundle("m.sigedge")
    for graph, spec in trained.manifest.graphs.items():
        assert build_every_precision(trained.graph(graph), spec, trained.reference(graph)[0])

    exporting = ("export", "m.sigedge", "--target", "jetson", "-o", "deployment")
    if (method, preset) in REFUSED:
        assert re.search("unfamiliar event|noise alone", cli(*exporting, fails=True))
        assert not (tmp_path / "deployment").exists()
        model = "m.sigedge"
    else:
        print(cli(*exporting))
        model, exported = "deployment", find_bundle("deployment")
        for graph, spec in exported.manifest.graphs.items():
            for precision in spec.precisions:
                assert build_engine(rtx(), exported.graph(graph, precision), spec.inputs)[0]
        print(cli("selftest", model, "--seconds", 0.05))

    pipeline = {"model": model, "source": {"type": "file", "path": source}, **options}
    with Served(write_config(tmp_path, pipeline)) as served:
        assert served.process.wait(600) == 0, served.log
    expected = through_the_api(model, source, options)
    np.testing.assert_allclose(
        sigedge.read("out").values, expected, rtol=0, atol=1e-3 * expected.std(-1).max()
    )


def through_the_api(name, source, options):
    with sigedge.load(name, threads=1) as model:
        if model.manifest.task == "compress":
            return sigedge.decompress(model.stream(**options).push(np.load(source)))
        values = sigedge.read(source).values
        if model.manifest.task == "denoise":
            return model.denoise(values)
        stream = model.stream(**options)
        return np.hstack([stream.push(values), stream.flush()])
