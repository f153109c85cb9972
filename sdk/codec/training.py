"""From scans to a codec bundle."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sigedge.board.codec.gan.decoder import MEMBER, CarriedDecoder, pack_decoder
from sigedge.board.codec.gan.latents import FRAME_SAMPLES, level
from sigedge.board.codec.gan.layer import BATCH_SCANS, PIECE_SAMPLES
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle, Graph, GraphInput, Manifest
from sigedge.core.errors import SigedgeError
from sigedge.core.simulate.ultrasound import ultrasound_scans
from sigedge.export.graph import GraphSource, TorchBackend, make_bundle, restore_weights
from sigedge.sdk.codec.dataset import make_pools
from sigedge.sdk.codec.networks import Autoencoder, CodecShape, ResidualQuantiser
from sigedge.sdk.codec.trainer import PRESETS, CodecTrainer
from sigedge.sdk.training.loop import Plan, fit

_USUAL_SAMPLES = 1024


def train_codec(
    recordings: Sequence[Array],
    plan: Plan,
    *,
    preset: str = "edge",
    adversarial: bool = True,
    simulate: bool = False,
    start: Bundle | None = None,
) -> Bundle:
    """Train on arrays whose last axis holds the samples of a scan. With `start`, its preset is kept."""
    if not recordings and not simulate:
        raise SigedgeError("There is nothing to train on. Give files of scans, or --simulate.")
    if start and start.manifest.runner != "codec":
        raise SigedgeError(f"{start.manifest.name} is no codec. Start from one, such as ultrasound.")
    preset = start.manifest.preset if start else preset
    if preset not in PRESETS:
        raise SigedgeError(f"There is no preset {preset!r}. Use one of: {', '.join(PRESETS)}.")
    pools = make_pools(recordings, simulate)

    def build_trainer() -> CodecTrainer:
        if start is None:
            return CodecTrainer(PRESETS[preset], pools, adversarial)
        shape = CodecShape(**start.manifest.network)
        trainer = CodecTrainer(
            replace(PRESETS[preset], shape=shape, rate=PRESETS[preset].rate / 4), pools, adversarial
        )
        trainer.identity += _restore(trainer.autoencoder, start)
        return trainer

    trainer, account = fit(build_trainer, plan)
    account |= {"adversarial": adversarial, "simulated": simulate, "recordings": len(recordings)}
    return bundle_of(trainer.autoencoder, trainer.preset.shape, preset, account)


def bundle_of(autoencoder: Autoencoder, shape: CodecShape, preset: str, account: dict[str, Any]) -> Bundle:
    """Encoder and decoder as a graph each, and the decoder once more as archives carry it."""
    carried = _carry(autoencoder, shape)
    scans = level(ultrasound_scans(np.random.default_rng(0), 1, _USUAL_SAMPLES, 0.1) / 2048)[0]
    (latents,) = TorchBackend(autoencoder.encoder).run({"scans": scans})

    def graph(name: str, output: str, channels: int, samples_each: int) -> Graph:
        lengths = (FRAME_SAMPLES, _USUAL_SAMPLES, PIECE_SAMPLES)
        smallest, usual, largest = (
            (count, channels, length // samples_each)
            for count, length in zip((1, 1, BATCH_SCANS), lengths, strict=True)
        )
        return Graph(
            inputs=(GraphInput(name=name, smallest=smallest, usual=usual, largest=largest),),
            outputs=(output,),
        )

    manifest = Manifest(
        name="codec",
        task="compress",
        runner="codec",
        method="codec",
        preset=preset,
        network=asdict(shape),
        scores={"held-out SNR of the preview, dB": account["validation_db"]},
        training=account,
    )
    sources = {
        "encoder": GraphSource(autoencoder.encoder, graph("scans", "latents", 1, 1), {"scans": scans}),
        "decoder": GraphSource(
            autoencoder.decoder,
            graph("latents", "scans", shape.dimensions, FRAME_SAMPLES),
            {"latents": latents},
        ),
    }
    return make_bundle(manifest, sources).updated({MEMBER: carried})


def _restore(autoencoder: Autoencoder, bundle: Bundle) -> str:
    """Load the bundle's weights, and return a name for them."""
    restore_weights(autoencoder.encoder, bundle.graph("encoder"))
    restore_weights(autoencoder.decoder, bundle.graph("decoder"))
    carried = CarriedDecoder(bundle.members[MEMBER])
    if isinstance(autoencoder.quantiser, ResidualQuantiser):
        autoencoder.quantiser.codebooks.copy_(torch.tensor(carried.codebooks))
        autoencoder.quantiser.usage.fill_(20)
    return carried.name.hex()


@torch.no_grad()
def _carry(autoencoder: Autoencoder, shape: CodecShape) -> bytes:
    """Round the decoder to the 16 bits that an archive stores, so that its graph computes the same."""
    decoder = autoencoder.decoder
    lstm = dict(decoder.memory.lstm.named_parameters())
    lstm["bias_ih_l0"].add_(lstm["bias_hh_l0"])
    lstm["bias_hh_l0"].zero_()
    for weight in decoder.parameters():
        weight.copy_(weight.half())

    def matrix(weights: Tensor, bias: Tensor | None) -> Tensor:
        assert bias is not None
        return torch.vstack([weights.reshape(-1, len(bias)), bias])

    def doubling(layer: nn.Module) -> Tensor:
        # Output 2t + p takes input t - 1, t and t + 1 through the taps p + 4, p + 2 and p.
        assert isinstance(layer, nn.ConvTranspose1d) and layer.bias is not None
        return matrix(layer.weight.unflatten(2, (3, 2)).flip(2).permute(2, 0, 3, 1), layer.bias.repeat(2))

    layers = [
        matrix(decoder.first.weight.permute(2, 1, 0), decoder.first.bias),
        matrix(lstm["weight_ih_l0"].T, lstm["bias_ih_l0"]),
        lstm["weight_hh_l0"].T,
        *map(doubling, decoder.blocks),
        matrix(decoder.last.weight.permute(2, 1, 0), decoder.last.bias),
    ]
    books = autoencoder.quantiser.codebooks
    arrays = [layer.detach().numpy() for layer in layers]
    return pack_decoder(
        shape.dimensions, shape.widths[::-1], arrays, None if books is None else books.numpy()
    )
