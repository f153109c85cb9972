"""Li, Tian and Yang's experiment: magnetic signals in white noise, and APSTF beside other activations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from torch import nn

from sigedge.benchmarks.papers.finding import Finding, Outcome
from sigedge.board.denoise.colour import WHITE
from sigedge.board.loading import load, on_cpu
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import best_wavelet_snr_db
from sigedge.core.errors import SigedgeError
from sigedge.core.gaps import without_gaps
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.recording import Recording
from sigedge.core.simulate.magnetic import magnetic_field
from sigedge.sdk.denoising.bundling import bundle_of
from sigedge.sdk.denoising.design import Design
from sigedge.sdk.denoising.excerpts import Excerpts
from sigedge.sdk.denoising.modality import MODALITIES
from sigedge.sdk.denoising.trainer import PAPER_RATE, PAPER_ROWS, BatchSampler, PaperTrainer
from sigedge.sdk.training.datasets import Roles
from sigedge.sdk.training.loop import Plan, fit
from sigedge.sdk.unet.activations import ACTIVATIONS

_METHOD, _MODALITY = "APSTF U-Net", MODALITIES["magnetic"]
_EDGE_WIDTHS = (8, 16, 24, 32, 48)  # about as many weights as the edge preset has
_EDGE_WIDTH_ROWS = 16
_TRAINING_SNRS_DB, _TEST_SNR_DB = (-5, 5), -5
_TEST_EXCERPTS, _LEAST_SAMPLES = 48, 5 * 1024
_CLAIMED_OVER_RELU_DB, _LEAST_CLAIMED_DB = 2.65, 2.0

CleanDrawer = Callable[[np.random.Generator], Array]


def findings(plan: Plan, recordings: Sequence[Recording] = ()) -> list[Finding]:
    """The middle fifth of each recording is scored, the next validates, and the rest is trained on."""
    training, validation, test = clean_parts(recordings)
    rng = np.random.default_rng(plan.seed)
    cases = [_in_noise(test, (_TEST_SNR_DB, _TEST_SNR_DB), rng) for _ in range(_TEST_EXCERPTS)]
    sources = [partial(_in_noise, part, _TRAINING_SNRS_DB) for part in (training, validation)]

    def score_db(model: Model) -> float:
        return float(np.mean([snr_db(clean, model.denoise(clean + noise)) for clean, noise in cases]))

    def trained(design: Design, plan: Plan, on_output: bool = False) -> Model:
        rows = _EDGE_WIDTH_ROWS if design.widths else PAPER_ROWS
        return _train(
            design, BatchSampler(_MODALITY.draw_batch, rows, sources[0], sources[1], WHITE), plan, on_output
        )

    wavelet_db = float(
        np.mean([best_wavelet_snr_db(clean, without_gaps((clean + noise)[None])) for clean, noise in cases])
    )
    models = {"paper": trained(Design("paper"), plan), "edge": load("magnetic")}
    leads = {name: Outcome.of(score_db(one) - wavelet_db, one.manifest) for name, one in models.items()}
    measure = "SNR over the best wavelet threshold, from -5 dB, dB"
    found = [Finding(method=_METHOD, measure=measure, claimed=None, **leads)]

    apstf = trained(Design("paper", "apstf", _EDGE_WIDTHS), plan)
    apstf_db = score_db(apstf)
    same_steps = replace(plan, minutes=None, steps=apstf.manifest.training["steps"])
    for activation, on_output in [
        ("relu", True),
        *((name, False) for name in ACTIVATIONS if name != "apstf"),
    ]:
        rival = trained(Design("paper", activation, _EDGE_WIDTHS), same_steps, on_output)
        name = f"{activation}, on the output layer too" if on_output else activation
        found.append(
            Finding(
                method=_METHOD,
                measure=f"SNR ({apstf_db:.1f} dB) over {name}, at edge width and equal steps, dB",
                claimed=_CLAIMED_OVER_RELU_DB if activation == "relu" else _LEAST_CLAIMED_DB,
                paper=Outcome.of(apstf_db - score_db(rival), rival.manifest),
            )
        )
    return found


def clean_parts(recordings: Sequence[Recording]) -> list[CleanDrawer]:
    """Clean signals for training, validation and the test."""
    if not recordings:
        return 3 * [lambda rng: magnetic_field(rng, _MODALITY.example_samples)]
    if min(one.values.shape[1] for one in recordings) < _LEAST_SAMPLES:
        raise SigedgeError(
            f"A time series for --papers needs {_LEAST_SAMPLES:,} samples. Leave out short ones."
        )
    # Not the ends, where a sensor often rests.
    fifths = [np.array_split(track, 5, axis=-1) for track in Roles(recordings).tracks("clean")]
    parts = [
        Excerpts([one[index] for one in fifths for index in chosen], _MODALITY.example_samples)
        for chosen in ((0, 1, 4), (3,), (2,))
    ]
    return [partial(lambda excerpts, rng: excerpts(rng)[0], part) for part in parts]


def _in_noise(draw: CleanDrawer, snrs_db: tuple[int, int], rng: np.random.Generator) -> tuple[Array, Array]:
    clean = draw(rng)
    return clean, np.nanstd(clean) * 10 ** (-rng.uniform(*snrs_db) / 20) * rng.standard_normal(clean.size)


def _train(design: Design, sampler: BatchSampler, plan: Plan, on_output: bool) -> Model:
    def build_trainer() -> PaperTrainer:
        network = design.build(_MODALITY.runner)
        if on_output:  # as the paper's baseline seems to have it: its output lost the negative half
            nn.init.zeros_(network.unet.head.bias)  # or the unit may be dead from the start
            network.unet.head = nn.Sequential(network.unet.head, nn.ReLU())
        return PaperTrainer(network, sampler, PAPER_RATE)

    trainer, account = fit(build_trainer, plan)
    return on_cpu(bundle_of(trainer.network, _MODALITY, design).updated(training=account))
