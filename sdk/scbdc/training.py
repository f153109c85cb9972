"""From examples of each kind of source to a bundle."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch

from sigedge.board.loading import on_cpu
from sigedge.board.model import Model
from sigedge.board.separate import solver
from sigedge.board.separate.familiarity import Familiar, outlines
from sigedge.board.separate.result import remix_snr_db
from sigedge.board.separate.search import SEARCH_STEPS
from sigedge.board.separate.settings import (
    ESTIMATE,
    FAMILIAR_MEMBER,
    GENERATOR,
    MAX_BATCH,
    REFINE,
    SOURCE_COUNTS,
    Settings,
)
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle, Contract, Graph, GraphInput, Manifest, pack_arrays
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.separation import even_split, psnr_db, si_sdr_gain_db
from sigedge.export.graph import GraphSource, TorchBackend, make_bundle, restore_weights
from sigedge.sdk.scbdc.dcgan import PAPER_WIDTH, Generator, PriorTrainer
from sigedge.sdk.scbdc.examples import Examples, checked_kinds, fingerprint
from sigedge.sdk.scbdc.graphs import EstimateGraph, RefineGraph
from sigedge.sdk.scbdc.mixtures import draw_batch, reference_mixture
from sigedge.sdk.scbdc.network import Estimator
from sigedge.sdk.scbdc.search import search_bundle
from sigedge.sdk.scbdc.trainer import SeparatorTrainer
from sigedge.sdk.training.loop import Plan, fit

EDGE_WIDTH = {1: 16, 2: 24}  # by the number of axes
REFINE_STEPS = {1: 8, 2: 5}
_REMIX_MARGIN_DB = 3
_USEFUL_GAIN_DB = 1
_PAPER_LEAST_REMIX_DB = 10
_ANY_SIGNAL = Contract()


def train_separator(
    kinds: Sequence[Examples],
    plan: Plan,
    *,
    preset: str = "edge",
    width: int | None = None,
    restarts: int = 15,
    start: Bundle | None = None,
    contract: Contract = _ANY_SIGNAL,
) -> Bundle:
    """Train on random mixtures of `kinds`. `restarts` is for the `paper` preset; `start` is fine-tuned."""
    kinds = checked_kinds(kinds)
    shape, is_paper = kinds[0].shape, preset == "paper"
    if start:
        _require_compatible(start, preset, shape, width)
    width = (
        start.manifest.network["width"]
        if start
        else width or (PAPER_WIDTH if is_paper else EDGE_WIDTH[len(shape)])
    )
    identity = repr((fingerprint(kinds), preset, width, start and start.manifest.training))

    def build_prior() -> PriorTrainer:
        generator = Generator(shape, width)
        if start:
            restore_weights(generator, start.graph(GENERATOR))
        return PriorTrainer(generator, kinds, identity)

    def build_estimator() -> SeparatorTrainer:
        network = Estimator(shape, width)
        if start:
            restore_weights(EstimateGraph(network, len(kinds)), start.graph(ESTIMATE))
        return SeparatorTrainer(network, kinds, identity)

    trainer, account = fit(build_prior if is_paper else build_estimator, plan)
    manifest = Manifest(
        name="scbdc",
        task="separate",
        runner="search" if is_paper else "separator",
        method="scbdc",
        preset=preset,
        contract=contract,
        delay_samples=int(np.prod(shape)) - 1,
        network={"width": width},
        training={**account, "from": start and start.manifest.name},
    )
    return (
        _prior_bundle(trainer.generator, manifest, restarts) if is_paper else _edge_bundle(trainer, manifest)
    )


def _require_compatible(start: Bundle, preset: str, shape: tuple[int, ...], width: int | None) -> None:
    manifest = start.manifest
    if (manifest.method, manifest.preset, tuple(manifest.settings.get("shape", ()))) != (
        "scbdc",
        preset,
        shape,
    ):
        raise SigedgeError(
            f"The model {manifest.name} is no scbdc model of the {preset} preset for sources of the shape "
            f"{shape}. Start from another, or leave out --from."
        )
    if width not in (None, manifest.network["width"]):
        raise SigedgeError(f"{manifest.name} has the width {manifest.network['width']}. Leave out --width.")


def _prior_bundle(generator: Generator, manifest: Manifest, restarts: int) -> Bundle:
    settings = Settings(
        shape=generator.shape,
        kinds=("source",),
        refine_steps=SEARCH_STEPS,
        least_remix_db=_PAPER_LEAST_REMIX_DB,
        restarts=restarts,
    )
    bundle = search_bundle(generator, manifest)
    return bundle.updated(
        settings=settings.model_dump(),
        scores={"likeness of drawn and held-out sources, dB": manifest.training["validation_db"]},
    )


def _edge_bundle(trainer: SeparatorTrainer, manifest: Manifest) -> Bundle:
    """The trained network's graphs, with its scores and its familiar range on validation mixtures."""
    kinds, shape = trainer.validation_kinds, trainer.module.shape
    trainer.module.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    bundle = make_bundle(manifest, _graph_sources(EstimateGraph(trainer.module, len(kinds)).eval(), shape))
    rng, steps = np.random.default_rng(1), REFINE_STEPS[len(shape)]
    each = int(np.clip(manifest.training["steps"], 32, 1024))  # validation takes no longer than training
    gains_db: dict[int, float] = {}
    mixtures, seen, remixes_db = [], [], []
    with on_cpu(bundle) as model:
        for count in SOURCE_COUNTS:
            batch = draw_batch(rng, kinds, np.full(each, count))
            sources, filters = _solved(model, batch.mixtures, count, steps)
            mixtures.append(batch.mixtures)
            seen.append(outlines(sources))
            remixes_db.append(remix_snr_db(batch.mixtures, sources, filters))
            gains_db[count] = _gain_db(batch.sources[:, :count], sources, batch.mixtures)
    settings = Settings(
        shape=shape,
        kinds=tuple(kind.name for kind in kinds),
        refine_steps=steps,
        least_remix_db=round(float(np.quantile(remixes_db, 0.005)) - _REMIX_MARGIN_DB, 1),
    )
    familiar = pack_arrays(Familiar.around(np.array(seen), np.concatenate(mixtures))._asdict())
    measure = "PSNR" if settings.is_image else "SI-SDR"
    return bundle.updated(
        {FAMILIAR_MEMBER: familiar},
        settings=settings.model_dump(),
        scores={f"{measure} over an even split, {count} sources, dB": db for count, db in gains_db.items()},
        training={**manifest.training, "verdict": _verdict(gains_db)},
    )


def _solved(model: Model, mixtures: Array, count: int, steps: int) -> tuple[Array, Array]:
    parts = np.array_split(mixtures.astype(np.float32), math.ceil(len(mixtures) / MAX_BATCH))
    found = [solver.solve(model, part, count, steps) for part in parts]
    return np.concatenate([one[0] for one in found]), np.concatenate([one[1] for one in found])


def _gain_db(sources: Array, found: Array, mixtures: Array) -> float:
    """Over an even split: in SI-SDR for signals, and in PSNR for images."""
    if mixtures.ndim == 2:
        return si_sdr_gain_db(sources, found, mixtures)
    return psnr_db(sources, found) - psnr_db(sources, even_split(mixtures, sources.shape[1]))


def _verdict(gains_db: Mapping[int, float]) -> list[str]:
    poor = [str(count) for count, gain_db in gains_db.items() if gain_db < _USEFUL_GAIN_DB]
    advice = "Train for longer, or give kinds of source that differ more."
    return [
        f"For {' or '.join(poor)} sources it does little or no better than an even split. {advice}"
    ] * bool(poor)


def _graph_sources(estimate: EstimateGraph, shape: tuple[int, ...]) -> dict[str, GraphSource]:
    mixtures = reference_mixture(shape)
    asked = {"mixtures": mixtures, "places": solver.places_for(1, 2)}
    stepped = solver.first_step_inputs(mixtures, solver.estimate(TorchBackend(estimate), mixtures, 2))
    step_outputs = ("objective", *(f"next_{name}" for name in solver.STATE_INPUTS))
    return {
        ESTIMATE: GraphSource(
            estimate, _graph(asked, solver.Estimate._fields, ("/network/fit/", "/prior/")), asked
        ),
        REFINE: GraphSource(RefineGraph(shape), _graph(stepped, step_outputs, ("",)), stepped),
    }


def _graph(example: Mapping[str, Array], outputs: tuple[str, ...], full_precision: tuple[str, ...]) -> Graph:
    inputs = tuple(
        GraphInput(name=name, smallest=one.shape, usual=one.shape, largest=(MAX_BATCH, *one.shape[1:]))
        for name, one in example.items()
    )
    return Graph(inputs=inputs, outputs=outputs, full_precision_scopes=full_precision)
