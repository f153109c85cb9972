"""From a trained network to its bundle, once the exported graph is shown to score as the network does."""

from functools import partial
from typing import Any

import numpy as np

from sigedge.board.denoise.colour import WHITE, NoiseColour
from sigedge.board.denoise.denoiser import GRAPH
from sigedge.board.loading import on_cpu
from sigedge.board.tasks import make_model
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle, Graph, Manifest
from sigedge.core.errors import SigedgeError
from sigedge.core.gaps import with_gaps_of
from sigedge.export.graph import GraphSource, TorchBackend, make_bundle
from sigedge.sdk.denoising.design import Design
from sigedge.sdk.denoising.modality import Modality
from sigedge.sdk.denoising.second_sensor import SecondSensor
from sigedge.sdk.denoising.trainer import VALIDATION_SEED, ExampleDrawer
from sigedge.sdk.denoising.training_data import TrainingData
from sigedge.sdk.denoising.verdict import Examples, mean_snr_db, with_verdict

_EXPORT_TOLERANCE_DB = 0.1
_SCORED_SAMPLES = 160_000
_PAPER_THRIFT = 20  # its networks are a hundred times slower
_MOST_SCORED_EXAMPLES = 48
_DELAY_SAMPLES = 3000  # of each example; a delay of 32 costs 32 times the work
_REFERENCE_ROWS = 3


def bundle_of(network: Any, modality: Modality, design: Design, colour: NoiseColour = WHITE) -> Bundle:
    """The bundle of `network`, with neither scores nor a contract."""
    manifest = Manifest(
        name=design.method,
        task="denoise",
        runner=modality.runner,
        method=design.method,
        preset=design.preset,
        delay_samples=max(modality.delays_samples, default=0),
        settings=colour.as_settings(),
        network=design.described(modality.runner),
    )
    graph = Graph(
        inputs=tuple(one for one in modality.graph_inputs if one.name in network.INPUTS),
        outputs=("noise",),
        full_precision_scopes=network.FULL_PRECISION_SCOPES,
    )

    def simulated(rng: np.random.Generator) -> tuple[Array, Array]:
        return modality.simulated_signal(rng, 4096)[:1024], colour.draw(rng, 1024)

    example = modality.draw_batch(simulated, np.random.default_rng(0), 4 * _REFERENCE_ROWS, colour).inputs
    reference = {one.name: example[one.name][::4][:_REFERENCE_ROWS] for one in graph.inputs}
    return make_bundle(manifest, {GRAPH: GraphSource(network, graph, reference)})


def finished_bundle(
    network: Any,
    modality: Modality,
    design: Design,
    data: TrainingData,
    second_sensor: SecondSensor | None = None,
    **manifest: Any,
) -> Bundle:
    """The bundle of a trained `network`, with `manifest` fields, its settings and the verdict."""
    thrift = _PAPER_THRIFT if design.preset == "paper" else 1
    bundle, examples = (
        bundle_of(network, modality, design, data.colour),
        _scored_examples(data.validation, _SCORED_SAMPLES // thrift),
    )
    trained_db = mean_snr_db(examples, make_model(bundle, lambda graph: TorchBackend(network)).denoise)
    exported_db = mean_snr_db(examples, on_cpu(bundle).denoise)
    if not abs(trained_db - exported_db) <= _EXPORT_TOLERANCE_DB:
        raise SigedgeError(
            f"The network scores {trained_db:.2f} dB on held-out data, and its graph {exported_db:.2f}. "
            "No model was written. Install the torch version of constraints.txt."
        )
    settings = dict(bundle.manifest.settings)
    if modality.delays_samples:
        settings["delay_costs_db"] = _delay_costs_db(bundle, examples, modality.delays_samples)
    examples = _scored_examples(data.verdict, _SCORED_SAMPLES // thrift) if data.verdict else examples
    return with_verdict(
        bundle.updated(settings=settings, **manifest),
        examples,
        data.scored_on,
        modality.name,
        says_little=data.says_little,
        second_sensor=second_sensor,
    )


def _scored_examples(source: ExampleDrawer, samples: int) -> Examples:
    rng, examples = np.random.default_rng(VALIDATION_SEED), list[tuple[Array, Array]]()
    for _ in range(_MOST_SCORED_EXAMPLES):
        clean, noise = source(rng)
        if np.nanstd(clean) > 0 < np.nanstd(noise):
            examples.append((with_gaps_of(clean, noise), clean + noise))
        if sum(clean.size for clean, _ in examples) >= samples:
            break
    if not examples:
        raise SigedgeError(
            "The held-out data hold no signal or no noise to score on. Are the twins the same file?"
        )
    return examples


def _delay_costs_db(
    bundle: Bundle, examples: Examples, delays_samples: tuple[int, ...]
) -> list[tuple[int, float]]:
    model, short = (
        on_cpu(bundle),
        [(clean[:_DELAY_SAMPLES], noisy[:_DELAY_SAMPLES]) for clean, noisy in examples],
    )
    short = [(clean, noisy) for clean, noisy in short if np.isfinite(clean).any()]
    scores_db = np.array(
        [mean_snr_db(short, partial(model.denoise, delay_samples=delay)) for delay in delays_samples]
    )
    return list(zip(delays_samples, np.maximum(scores_db[-1] - scores_db, 0).round(2).tolist(), strict=True))
