"""The output's error is never over the input's by 1 dB. The signals are not from our simulators."""

import numpy as np
import pytest
from scipy import signal

import sigedge
from sigedge.board.backends.base import Backend
from sigedge.board.loading import find_bundle
from sigedge.board.tasks import make_model

DRAWS = 12


def filtered(rng, samples, edges, kind):
    sos = signal.butter(rng.integers(2, 9), edges, kind, fs=1, output="sos")
    return signal.sosfilt(sos, rng.normal(size=samples + 500))[500:]


def turns(rng, samples, shortest, longest):
    return 2 * np.pi * (np.arange(samples) / shortest / (longest / shortest) ** rng.random() + rng.random())


def sticks(rng, samples, spacing):
    found = np.zeros(samples)
    places = rng.integers(samples, size=1 + int(samples / spacing))
    found[places] = rng.lognormal(0, 0.7, places.size)
    return found


def events(rng, samples):
    length = rng.integers(8, 40)
    gate = np.convolve(sticks(rng, samples, length * rng.uniform(1, 10)), signal.windows.tukey(length))
    return filtered(rng, samples, rng.uniform(0.1, 0.3), "low") * gate[:samples]


def lines(rng, points, spacing, shape):
    return signal.fftconvolve(
        sticks(rng, points, spacing), shape(np.arange(-60, 61) / rng.uniform(1, 6)), "same"
    )


SERIES = {
    "low-passed": lambda rng, n: filtered(rng, n, rng.uniform(0.01, 0.33), "low"),
    "high-passed": lambda rng, n: filtered(rng, n, rng.uniform(0.15, 0.45), "high"),
    "band-passed": lambda rng, n: filtered(rng, n, rng.uniform(0.05, 0.2) * np.array([1, 2]), "band"),
    "random walk": lambda rng, n: rng.normal(size=n).cumsum(),
    "integrated walk": lambda rng, n: rng.normal(size=n).cumsum().cumsum(),
    "telegraph": lambda rng, n: (rng.random(n) < rng.uniform(0.01, 0.2)).cumsum() % 2,
    "square": lambda rng, n: signal.square(turns(rng, n, 8, 90), rng.uniform(0.1, 0.5)),
    "sawtooth": lambda rng, n: signal.sawtooth(turns(rng, n, 10, 500), rng.choice((0.5, 1))),
    "chirp": lambda rng, n: signal.chirp(
        np.arange(n) % rng.integers(100, 2000), 0, 2000, rng.uniform(0.1, 0.5)
    ),
    "tones": lambda rng, n: sum(np.sin(turns(rng, n, 2.1, 100)) for _ in range(rng.integers(1, 9))),
    "impulses": lambda rng, n: sticks(rng, n, rng.uniform(8, 200)),
    "ringing": lambda rng, n: signal.lfilter(*signal.iirpeak(rng.uniform(0.1, 0.8), 8), sticks(rng, n, 150)),
    "decays": lambda rng, n: signal.lfilter([1], [1, -rng.uniform(0.7, 0.99)], sticks(rng, n, 100)),
    "events": events,
}
SPECTRA = {
    "fringes": lambda rng, n: np.sin(turns(rng, n, 2.5, 40)),
    "fringes on a band": lambda rng, n: np.hanning(n) * (3 + np.sin(turns(rng, n, 2.5, 40))),
    "crowded Gaussians": lambda rng, n: lines(rng, n, rng.uniform(2, 15), lambda x: np.exp(-(x**2) / 2)),
    "crowded Lorentzians": lambda rng, n: lines(rng, n, rng.uniform(2, 15), lambda x: 1 / (1 + x**2)),
    "sparse lines": lambda rng, n: lines(rng, n, 150, lambda x: np.exp(-(x**2) / 2)),
    "half crowded": lambda rng, n: lines(rng, n, 4, lambda x: np.exp(-(x**2) / 2)) * (np.arange(n) > n / 2),
    "single pixels": lambda rng, n: sticks(rng, n, rng.uniform(10, 200)),
    "edges": lambda rng, n: sticks(rng, n, 100).cumsum(),
    "smooth": lambda rng, n: filtered(rng, n, rng.uniform(0.005, 0.05), "low"),
}
# In a shorter record, a spectrum as gently sloped as a random walk's can pass for noise.
SHORTEST = {"random walk": 300}


@pytest.mark.parametrize(
    ("name", "family"), [*(("magnetic", one) for one in SERIES), *(("spectrum", one) for one in SPECTRA)]
)
def test_the_error_is_never_over_the_inputs_by_1_db(name, family):
    model, rng = sigedge.load(name, threads=1), np.random.default_rng(list(family.encode()))
    for samples in np.geomspace(SHORTEST.get(family, 100), 6000, DRAWS).astype(int):
        clean = (SERIES | SPECTRA)[family](rng, samples)
        noise = (
            clean.std()
            * 10 ** (-np.array([[-5], [10], [25], [40], [70]]) / 20)
            * rng.normal(size=(5, samples))
        )
        errors = model.denoise(clean + noise) - clean
        assert ((errors**2).sum(axis=1) <= 10**0.1 * (noise**2).sum(axis=1)).all(), samples


class Greedy(Backend):
    """A graph that calls everything noise, `gain` times over."""

    def __init__(self, gain):
        self.gain = gain

    def run(self, inputs):
        seen = np.diff(inputs["window"][:, 3072:3585]) if "window" in inputs else inputs["bands"][:, 0]
        return [self.gain * seen]


@pytest.mark.parametrize("name", ["magnetic", "spectrum"])
@pytest.mark.parametrize("gain", [0.01, 1, 3, 1e6])
def test_no_graph_can_remove_more_than_the_floor_allows(name, gain, rng):
    noisy = 50 * np.sin(np.arange(4096) / 30) + 300 * sticks(rng, 4096, 400) + rng.normal(size=4096)
    model = make_model(find_bundle(name), lambda graph: Greedy(gain))
    for options, floor in (({}, 1.25), ({"noise_rms": 0.01}, 0.01001)):
        removed = noisy - model.denoise(noisy, **options)
        assert 0 < np.abs(removed).max() <= 6 * floor
        assert np.sqrt(np.mean(removed.reshape(-1, 128) ** 2, axis=1)).max() <= 2 * floor
