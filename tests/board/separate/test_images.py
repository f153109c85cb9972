import subprocess
import sys

import numpy as np
import pytest

import sigedge
from sigedge import SigedgeError
from sigedge.benchmarks.mixtures import mix_plainly
from sigedge.board.separate import solver
from sigedge.core.metrics.separation import even_split, psnr_db
from sigedge.core.metrics.timing import Latency
from sigedge.core.mixing import remix
from sigedge.core.simulate.sources import occlusions, simulate_sources


@pytest.fixture
def scribbled(rng):
    sources = simulate_sources(rng, 12, 2, (28, 28))
    return sources, mix_plainly(rng, sources)


@pytest.mark.parametrize(
    ("name", "data", "count", "least_db"),
    [("digits", "mnist", 2, 22), ("digits", "mnist", 4, 15), ("hanzi", "chinese_mnist", 2, 19)],
)
def test_handwriting_is_recovered_and_familiar(measured_data, rng, name, data, count, least_db):
    images = np.load(measured_data / "glyphs" / f"{data}.npz")["test"]
    sources = images[rng.integers(len(images), size=(60, count))] / 255
    found = sigedge.load(name, threads=1).separate(mix_plainly(rng, sources), sources=count)
    assert psnr_db(sources, found.sources) > least_db
    assert found.unfamiliar.mean() < 0.1


@pytest.mark.parametrize("count", [2, 3, 4])
def test_occlusions_are_recovered_well_above_an_even_split(hanzi, rng, count):
    sources = occlusions(rng, 12 * count, (28, 28)).reshape(12, count, 28, 28)
    mixtures = mix_plainly(rng, sources)
    found = hanzi.separate(mixtures, sources=count)
    assert found.filters.shape == (12, count, 5, 5)
    assert psnr_db(sources, found.sources) > psnr_db(sources, even_split(mixtures, count)) + 2


def test_refinement_improves_sources_and_remix(digits, scribbled):
    sources, mixtures = scribbled
    rough, refined = digits.separate(mixtures, refine_steps=0), digits.separate(mixtures, refine_steps=20)
    assert psnr_db(sources, refined.sources) > psnr_db(sources, rough.sources) + 0.3
    assert np.all(refined.remix_snr_db > rough.remix_snr_db)


def test_the_remix_error_is_that_of_what_is_returned(digits, scribbled):
    mixtures = scribbled[1]
    found = digits.separate(mixtures)
    errors = np.sum((remix(found.sources, found.filters) - mixtures) ** 2, axis=(1, 2))
    np.testing.assert_allclose(found.remix_snr_db, 10 * np.log10(np.sum(mixtures**2, axis=(1, 2)) / errors))


def test_the_scale_convention_holds(digits, scribbled):
    found = digits.separate(scribbled[1])
    assert 0 <= found.sources.min() <= found.sources.max() <= 1
    assert found.filters.min() >= 0
    assert found.filters.sum(axis=(2, 3)).max() <= 1 + 1e-5
    np.testing.assert_allclose(found.filters, found.filters[..., ::-1, ::-1], atol=1e-5)


def test_refinement_keeps_each_mixtures_best_point():
    class Scripted:
        objectives = iter(np.float32([[5, 5], [4, 3], [6, 2], [3, np.nan]]))

        def run(self, inputs):
            return [next(self.objectives), *(inputs[name] + 1 for name in solver.STATE_INPUTS)]

    start = solver.Estimate(*np.zeros((7, 2, 2, 1), np.float32))
    sources, filters = solver.refine(Scripted(), np.zeros((2, 1)), start, steps=3)
    assert sources[:, 0, 0].tolist() == filters[:, 0, 0].tolist() == [3, 2]


def test_a_mixture_does_not_depend_on_its_batch_or_the_threads(digits, scribbled):
    mixtures = np.tile(scribbled[1], (3, 1, 1))
    together = sigedge.load("digits", threads=2).separate(mixtures)
    alone = digits.separate(mixtures[-1])
    assert alone.sources.shape == (2, 28, 28)
    np.testing.assert_allclose(alone.sources, together.sources[-1], atol=1e-3)


def test_a_blank_mixture_has_blank_sources(digits, scribbled):
    found = digits.separate([np.zeros((28, 28)), scribbled[1][0]], sources=3)
    assert not found.sources[0].any()
    assert found.sources[1].any()
    assert np.isfinite(found.remix_snr_db).all()
    assert not found.unfamiliar[0]


@pytest.mark.parametrize("name", ["digits", "hanzi"])
def test_strange_images_get_a_warning(rng, name):
    strange = [rng.random((28, 28)), np.indices((28, 28)).sum(axis=0) % 2, np.ones((28, 28))]
    found = sigedge.load(name, threads=1).separate(strange)
    assert found.unfamiliar.all()
    assert "unlike the training data" in found.warning


@pytest.mark.parametrize(
    ("mixtures", "options", "message"),
    [
        (np.ones((1, 32, 32)), {}, r"\[n, 28, 28\]"),
        (np.ones(784), {}, r"\[n, 28, 28\]"),
        (np.ones((0, 28, 28)), {}, "nothing to separate"),
        (np.full((1, 28, 28), np.nan), {}, "NaN"),
        (np.full((1, 28, 28), np.inf), {}, "inf"),
        (np.full((1, 28, 28), 255, np.uint8), {}, "such as 255"),
        (np.ones((1, 28, 28), complex), {}, "real numbers"),
        *[(np.ones((1, 28, 28)), {"sources": bad}, "from 2 to 4") for bad in (1, 5)],
        *[(np.ones((1, 28, 28)), {"sources": bad}, "valid integer") for bad in (2.0, "2", True)],
        (np.ones((1, 28, 28)), {"refine_steps": -1}, "refine_steps"),
        (np.ones((1, 28, 28)), {"steps": 1}, "no option steps"),
    ],
)
def test_bad_input_is_refused(digits, mixtures, options, message):
    with pytest.raises(SigedgeError, match=message):
        digits.separate(mixtures, **options)


def test_a_stream_of_images_equals_separate_and_keeps_gaps(digits, scribbled):
    samples = np.append(scribbled[1][:3], np.ones(10))
    samples[800] = np.nan
    stream = digits.stream()
    rows = np.hstack([*(stream.push(piece) for piece in np.array_split(samples, 7)), stream.flush()])
    assert rows.shape == (2, samples.size)
    np.testing.assert_allclose(rows[:, :784].reshape(2, 28, 28), digits.separate(scribbled[1][0]).sources)
    assert np.isnan(rows).any(axis=0).sum() == 784 + 10


@pytest.mark.parametrize(("budget_ms", "least", "most"), [(1, 0, 0), (5, 22, 30), (1000, 100, 100)])
def test_a_budget_becomes_a_count_of_steps(digits, monkeypatch, budget_ms, least, most):
    def modelled_times(calls, seconds):
        times_ms = {name: 2 + 0.1 * call.keywords["refine_steps"] for name, call in calls.items()}
        return {name: Latency(p50_ms=ms, p99_ms=ms, max_ms=ms, calls=1) for name, ms in times_ms.items()}

    monkeypatch.setattr(solver, "time_calls", modelled_times)
    assert least <= digits.budget_settings(budget_ms)["refine_steps"] <= most


def test_separation_needs_no_torch():
    script = "import sys, sigedge; sigedge.load('digits').usual_call()[1](); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_refinement_leaves_its_prior_as_it_was():
    class Graph:
        """The first mixture improves at the second step, and the other does not."""

        objectives = iter([[2, 2], [1, 3]])

        def run(self, inputs):
            return [np.float32(next(self.objectives)), *(inputs[name] + 1 for name in solver.STATE_INPUTS)]

    start = solver.Estimate(*(np.zeros((2, 4, 3), np.float32) for _ in solver.Estimate._fields))
    sources, _ = solver.refine(Graph(), np.zeros((2, 3)), start, steps=1)
    assert sources[:, 0, 0].tolist() == [1, 0]
    assert not any(one.any() for one in start)
