from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from scipy import signal

import sigedge
from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.denoise.windows import DENSITY_CYCLES, HOP
from sigedge.board.loading import find_bundle, on_cpu
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.simulate.spectra import simulate_scans
from sigedge.export.graph import TorchBackend
from sigedge.sdk.denoising.bundling import bundle_of
from sigedge.sdk.denoising.design import Design
from sigedge.sdk.denoising.modality import MODALITIES
from sigedge.sdk.training.datasets import Roles, split_in_time
from sigedge.sdk.training.loop import Plan
from sigedge.sdk.unet import bands
from sigedge.sdk.unet.activations import ACTIVATIONS, Apstf
from sigedge.sdk.unet.training import train_unet


def test_apstf_is_the_papers_formula():
    layer, x = Apstf(6), torch.randn(2, 6, 50)
    level = x.abs().mean(-1).numpy()
    taps, bias = layer.across_channels.weight.detach().ravel().numpy(), layer.across_channels.bias.item()
    alpha = 1 / (1 + np.exp(-bias - np.array([np.correlate(row, taps, "same") for row in level])))
    tau, values = (alpha * level)[..., None], x.numpy()
    expected = np.maximum(values, tau) - tau + np.minimum(values, -tau) + tau
    np.testing.assert_allclose(layer(x).detach(), expected, atol=1e-6)


def test_the_bands_add_up_to_the_signal_and_ignore_a_trend():
    ticks = torch.arange(4096.0)
    tones = (
        sum(torch.sin(2 * torch.pi * cycles * ticks) for cycles in (0.003, 0.01, 0.02, 0.1, 0.4))[None] / 10
    )
    controls, density = (
        torch.full((1, 2 * bands.BANDS, 1, bands.SPAN_FRAMES), 30.0),
        torch.full((1, 48), 100.0),
    )
    controls[:, : bands.FAST_BANDS] = controls[:, 2 * bands.FAST_BANDS :][
        :, : bands.SLOW_BANDS
    ] = -30  # keep none
    torch.testing.assert_close(
        bands.BandMerge()(bands.BandSplit()(tones, density), controls), tones[:, HOP], atol=0.01, rtol=0
    )
    assert bands.BandSplit()(10 * ticks[None], density).fast.abs().max() < 0.02


def test_each_band_of_coloured_noise_has_an_energy_of_1(rng):
    taps = ([1], [1, -0.9])
    density = np.abs(signal.freqz(*taps, DENSITY_CYCLES, fs=1)[1]) ** 2
    noise = signal.lfilter(*taps, rng.normal(size=(300, 4096)))
    found = bands.BandSplit()(torch.tensor(noise).float(), torch.tensor(density[None]).float())
    np.testing.assert_allclose(found.energy.mean((0, 2, 3)), 1, atol=0.25)


@pytest.mark.parametrize(
    ("design", "simulator"),
    [(Design("edge", name, (8, 8)), "magnetic") for name in ACTIVATIONS]
    + [(Design("paper", widths=(4, 8, 8)), simulator) for simulator in ("magnetic", "spectrum")]
    + [(Design("paper", widths=(4, 8), method="cyclegan"), "magnetic")],
)
def test_every_design_exports_and_comes_back_from_its_bundle(design, simulator):
    bundle = bundle_of(design.build(MODALITIES[simulator].runner), MODALITIES[simulator], design)
    inputs, (expected,) = bundle.reference("denoiser")
    assert [one.version for one in onnx.load_from_string(bundle.graph("denoiser")).opset_import] == [17]
    np.testing.assert_allclose(CpuBackend(bundle.graph("denoiser")).run(inputs)[0], expected, atol=1e-3)
    restored = (
        Design(method=design.method)
        .continuing(bundle, bundle.manifest.runner)
        .build(bundle.manifest.runner, bundle)
    )
    np.testing.assert_allclose(TorchBackend(restored).run(inputs)[0], expected, atol=1e-5)
    assert np.isfinite(on_cpu(bundle).denoise(np.random.default_rng(0).normal(size=100))).all()


def test_training_goes_on_from_a_bundle_of_format_1_or_says_why_not():
    folder = Path(__file__).parents[1] / "core" / "format_1"
    series, other_layout = (find_bundle(folder / f"{name}.sigedge") for name in ("series", "spectrum"))
    tensors = onnx.load_from_string(series.graph("denoiser")).graph.initializer
    head = next(onnx.numpy_helper.to_array(one) for one in tensors if one.name == "unet.head.weight")
    network = Design().continuing(series, "series").build("series", series)
    assert np.array_equal(network.unet.head.weight.detach().ravel(), head.ravel())
    with pytest.raises(sigedge.SigedgeError, match="from scratch"):
        Design().continuing(other_layout, "spectrum").build("spectrum", other_layout)


def test_the_paper_preset_has_the_papers_size():
    weights = sum(one.numel() for one in Design("paper").build("series").parameters())
    assert 10e6 < weights < 11e6


def test_training_on_pairs_gives_a_model_for_that_sensor(brief_scoring):
    noisy, clean = simulate_survey(12_000, rate_hz=250)
    bundle = train_unet(Roles([clean], [noisy]), Plan(steps=40, threads=1), design=Design(widths=(16, 16)))
    assert (bundle.manifest.contract.rate_hz, bundle.manifest.contract.unit) == (250, "nT")
    other_noisy, other_clean = (one.values for one in simulate_survey(8000, seed=5))
    assert snr_db(other_clean, on_cpu(bundle).denoise(other_noisy)) > snr_db(other_clean, other_noisy) + 8


def test_training_starts_from_the_built_in(brief_scoring):
    noisy, clean = simulate_scans(256, scans=6)
    bundle = train_unet(Roles([clean]), Plan(steps=2, threads=1))
    assert bundle.manifest.contract.axis == (200, 900, 256)
    tuned_db, built_in_db = (
        snr_db(clean.values, one.denoise(noisy.values)) for one in (on_cpu(bundle), sigedge.load("spectrum"))
    )
    assert tuned_db > built_in_db - 0.5


def test_validation_shares_no_sample_with_training():
    tracks = [
        np.arange(start, start + size)[None, None] for start, size in ((0, 9000), (1e4, 500), (2e4, 500))
    ]
    training, validation = (set(np.concatenate(part, axis=None)) for part in split_in_time(tracks, 1024))
    assert not training & validation
    assert len(training | validation) == 10_000


def test_unusable_data_are_refused():
    survey, faster, short = simulate_survey(5000)[1], simulate_survey(5000, 2000)[1], simulate_survey(100)[1]
    for roles, options, cause in (
        ({}, {}, "--clean FILES"),
        ({"clean": [survey, faster]}, {}, "1000 to 2000 Hz"),
        ({"clean": [short]}, {}, "Too little data"),
        ({"clean": [survey], "noisy": [short]}, {}, "sample for sample"),
        ({"clean": [sigedge.Recording(np.ones((1, 9000)))]}, {}, "constants"),
        ({"clean": [survey]}, {"simulate": "spectrum"}, "mix time series and spectra"),
        ({"clean": [survey]}, {"start": find_bundle("spectrum-lms")}, "leave out --from"),
    ):
        with pytest.raises(sigedge.SigedgeError, match=cause):
            train_unet(Roles(**roles), Plan(steps=1), **options)
