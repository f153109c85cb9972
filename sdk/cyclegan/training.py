"""Trains a CycleGAN, and bundles its noisy-to-clean generator as an ordinary denoiser."""

from dataclasses import replace
from functools import partial

import numpy as np

from sigedge.board.denoise.colour import NoiseColour
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError
from sigedge.sdk.cyclegan.trainers import AddsNoise, Domains, EdgeCycleTrainer, PaperCycleTrainer
from sigedge.sdk.denoising.bundling import finished_bundle
from sigedge.sdk.denoising.design import Design
from sigedge.sdk.denoising.modality import modality_of
from sigedge.sdk.denoising.noise_estimate import colour_under_signal, deviation_in
from sigedge.sdk.denoising.trainer import FINE_TUNING_RATE, PAPER_ROWS, BatchSampler, EdgeTrainer
from sigedge.sdk.denoising.training_data import TrainingData, with_some_simulated
from sigedge.sdk.training.datasets import Roles, shared_contract
from sigedge.sdk.training.loop import Plan, fit

_LEVEL_SPREAD = 2.5  # the model also learns noise this many times weaker and stronger than the files'


def train_cyclegan(
    roles: Roles, plan: Plan, *, design: Design | None = None, start: Bundle | None = None
) -> Bundle:
    """A denoiser from noisy and clean time series of the same kind and unit, which need not be twins."""
    modality = modality_of(roles, None, None)
    if not (roles.noisy and roles.clean) or modality.runner != "series":
        raise SigedgeError(
            "A CycleGAN needs --noisy and --clean time series. For other data, use `train unet`."
        )
    contract = shared_contract(roles.all())
    chosen = replace(design or Design(), method="cyclegan").continuing(start, modality.runner)
    noisy, _ = modality.excerpts(roles.tracks("noisy"))
    clean, held_out_clean = modality.excerpts(roles.tracks("clean"))
    colour = colour_under_signal(noisy.rows())
    deviations = np.array([deviation_in(row, colour) for row in noisy.rows()])
    if not deviations.any():
        raise SigedgeError(
            "The --noisy files show no noise floor, so their noise cannot be told from their signal. "
            "Record the sensor without signal, and use `train unet --noise`."
        )
    domains = Domains(noisy, clean, colour, deviations[deviations > 0])
    adds_noise = AddsNoise(colour)

    def generated(rng: np.random.Generator) -> tuple[Array, Array]:
        density = adds_noise.density(colour.density.size).detach().cpu().numpy()
        signal, noise = domains.noise_on_clean(clean, NoiseColour(density), _LEVEL_SPREAD, rng)
        return signal, noise * np.sqrt(density.mean())

    data = TrainingData(
        with_some_simulated(modality, generated),
        partial(domains.noise_on_clean, held_out_clean, colour, 1),
        "held-out clean data, with noise of the colour and level estimated from the noisy files",
        colour,
    )

    def build_trainer() -> EdgeTrainer:
        network, paper = chosen.build(modality.runner, start), chosen.preset == "paper"
        sampler = BatchSampler(
            modality.draw_batch,
            PAPER_ROWS if paper else modality.batch_rows,
            data.training,
            data.validation,
            colour,
        )
        rate = FINE_TUNING_RATE if start else modality.learning_rate
        trainer = (
            PaperCycleTrainer(network, sampler, domains, chosen.described(modality.runner))
            if paper
            else EdgeCycleTrainer(network, sampler, domains, adds_noise, rate)
        )
        trainer.identity = repr((chosen, roles.fingerprint(), plan.seed, start and start.manifest.name))
        return trainer

    trainer, account = fit(build_trainer, plan)
    training = {**account, "recordings": len(roles.all()), "from": start and start.manifest.name}
    return finished_bundle(trainer.network, modality, chosen, data, contract=contract, training=training)
