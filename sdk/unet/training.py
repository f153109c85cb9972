"""Trains an APSTF U-Net, and bundles it once the exported graph is shown to score as the network does."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from torch import nn

from sigedge.board.denoise.denoiser import GRAPH
from sigedge.board.loading import on_cpu
from sigedge.board.model import Model
from sigedge.board.registry import make_model
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import wavelet_threshold
from sigedge.core.bundle import Bundle, Contract, Graph, Manifest
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.accuracy import snr_db
from sigedge.export.graph import GraphSource, TorchBackend, make_bundle
from sigedge.sdk.training.datasets import Roles, shared_contract
from sigedge.sdk.training.loop import Plan, fit
from sigedge.sdk.unet.course import EdgeCourse, PaperCourse
from sigedge.sdk.unet.design import Design
from sigedge.sdk.unet.subject import SUBJECTS, Subject

_EXPORT_TOLERANCE_DB = 0.1
_SCORED_EXAMPLES = 24
_VALIDATION_SEED = 1 << 40  # apart from every training step's seed


def train_unet(
    roles: Roles,
    plan: Plan,
    *,
    simulate: str | None = None,
    design: Design | None = None,
    start: Bundle | None = None,
) -> Bundle:
    """A denoiser for the sensor behind `roles`, or with `simulate` a general one of that kind.

    With `start`, training goes on from that bundle's design and weights.
    """
    subject = _subject(roles, simulate, start)
    design = Design.of(start, subject.runner) if start else design or Design()
    contract = Contract() if simulate else shared_contract(roles.all())
    training, validation = subject.sources(roles.tracks(), general=bool(simulate))
    paper = design.preset == "paper"
    draw = partial(subject.draw_batch, examples=2 if paper else subject.batch_examples)

    def build_course() -> EdgeCourse:
        seeds = range(_VALIDATION_SEED, _VALIDATION_SEED + subject.validation_batches)
        course = (PaperCourse if paper else EdgeCourse)(
            design.build(subject.runner, start),
            partial(draw, training),
            [draw(validation, np.random.default_rng(seed)) for seed in seeds],
            identity=repr((design, simulate, roles.fingerprint(), plan.seed, start and start.manifest.name)),
            learning_rate=1e-3 if paper or start else subject.learning_rate,
        )
        course.validate_every_steps = 100 if paper else max(200, (plan.steps or 0) // 25)
        return course

    course, account = fit(build_course, plan)
    training_record = {**account, "simulator": simulate, "recordings": len(roles.all())}
    bundle = _bundle(course.module, subject, design).updated(contract=contract, training=training_record)
    examples = _scored_examples(validation)
    scores = _scores(bundle, course.module, examples)
    return bundle.updated(
        scores=scores, settings=subject.settings(partial(_score_db, on_cpu(bundle), examples))
    )


def untrained_bundle(design: Design, simulator: str) -> Bundle:
    """A bundle with random weights, for timing a design."""
    return _bundle(design.build(SUBJECTS[simulator].runner), SUBJECTS[simulator], design)


def _subject(roles: Roles, simulate: str | None, start: Bundle | None) -> Subject:
    if simulate not in (None, *SUBJECTS):
        raise SigedgeError(f"There is no simulator {simulate!r}. Use {' or '.join(SUBJECTS)}.")
    if not simulate and not roles.all():
        raise SigedgeError(
            "Say what to learn from: --clean FILES, --noisy FILES with their --clean twins, "
            f"or --simulate {'|'.join(SUBJECTS)}."
        )
    named = {"spectrum" if one.kind == "spectrum" else "magnetic" for one in roles.all() if one.kind}
    named |= {simulate} if simulate else set()
    if len(named) > 1:
        raise SigedgeError("The data mix time series and spectra. Train one model for each, or set --kind.")
    fallback = "spectrum" if start and start.manifest.runner == "spectrum" else "magnetic"
    return SUBJECTS[named.pop() if named else fallback]


def _bundle(network: Any, subject: Subject, design: Design) -> Bundle:
    manifest = Manifest(
        name="unet",
        task="denoise",
        runner=subject.runner,
        method="unet",
        preset=design.preset,
        delay_samples=subject.delay_samples,
        network=design.described(subject.runner),
    )
    graph = Graph(
        inputs=tuple(one for one in subject.graph_inputs if one.name in network.INPUTS),
        outputs=("noise",),
        full_precision_scopes=network.FULL_PRECISION_SCOPES,
    )
    example = subject.draw_batch(subject.reference_source, np.random.default_rng(0), examples=3).inputs
    reference = {one.name: example[one.name][:: len(example[one.name]) // 3] for one in graph.inputs}
    return make_bundle(manifest, {GRAPH: GraphSource(network, graph, reference)})


Examples = Sequence[tuple[Array, Array]]  # (clean, noisy)


def _scored_examples(source: Callable[[np.random.Generator], tuple[Array, ...]]) -> Examples:
    rng = np.random.default_rng(_VALIDATION_SEED)
    drawn = [source(rng)[:2] for _ in range(_SCORED_EXAMPLES)]
    return [(clean, clean + noise) for clean, noise in drawn if np.nanstd(clean) > 0 < np.nanstd(noise)] or [
        (clean, clean + noise) for clean, noise in drawn
    ]


def _score_db(model: Model, examples: Examples, **options: int) -> float:
    return float(np.mean([snr_db(clean, model.denoise(noisy, **options)) for clean, noisy in examples]))


def _scores(bundle: Bundle, network: nn.Module, examples: Examples) -> dict[str, float]:
    trained_db = _score_db(make_model(bundle, lambda graph: TorchBackend(network)), examples)
    exported_db = _score_db(on_cpu(bundle), examples)
    if not abs(trained_db - exported_db) <= _EXPORT_TOLERANCE_DB:
        raise SigedgeError(
            f"The network scores {trained_db:.2f} dB on held-out data, "
            f"and its exported graph {exported_db:.2f}. "
            "No model was written. Install the torch and onnxruntime versions of constraints.txt."
        )
    filled = [(clean, np.where(np.isnan(noisy), np.nanmean(noisy), noisy)) for clean, noisy in examples]
    return {
        "held-out SNR, noisy (dB)": float(np.mean([snr_db(clean, noisy) for clean, noisy in examples])),
        "held-out SNR, sym8 wavelet (dB)": float(
            np.mean([snr_db(c, wavelet_threshold(n)) for c, n in filled])
        ),
        "held-out SNR, this model (dB)": exported_db,
    }
