"""Trains a CycleGAN, and bundles its noisy-to-clean generator as an ordinary denoiser."""

from dataclasses import replace
from functools import partial

import numpy as np

from sigedge.board.denoise.colour import NoiseColour
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError
from sigedge.sdk.cyclegan.courses import AddsNoise, Domains, EdgeCycleCourse, PaperCycleCourse
from sigedge.sdk.denoising.bundling import finished_bundle
from sigedge.sdk.denoising.course import FINE_TUNING_RATE, PAPER_ROWS, EdgeCourse, Feed
from sigedge.sdk.denoising.design import Design
from sigedge.sdk.denoising.lessons import Lesson, with_some_simulated
from sigedge.sdk.denoising.noise_estimate import colour_under_signal, deviation_in
from sigedge.sdk.denoising.subject import subject_of
from sigedge.sdk.training.datasets import Roles, shared_contract
from sigedge.sdk.training.loop import Plan, fit

_LEVEL_SPREAD = 2.5  # the model also learns noise this many times weaker and stronger than the files'


def train_cyclegan(
    roles: Roles, plan: Plan, *, design: Design | None = None, start: Bundle | None = None
) -> Bundle:
    """A denoiser from noisy and clean time series of the same kind and unit, which need not be twins."""
    subject = subject_of(roles, None, None)
    if not (roles.noisy and roles.clean) or subject.runner != "series":
        raise SigedgeError(
            "A CycleGAN needs --noisy and --clean time series. For other data, use `train unet`."
        )
    contract = shared_contract(roles.all())
    chosen = replace(design or Design(), method="cyclegan").continuing(start, subject.runner)
    noisy, _ = subject.excerpts(roles.tracks("noisy"))
    clean, held_out_clean = subject.excerpts(roles.tracks("clean"))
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

    lesson = Lesson(
        with_some_simulated(subject, generated),
        partial(domains.noise_on_clean, held_out_clean, colour, 1),
        "held-out clean data, with noise of the colour and level estimated from the noisy files",
        colour,
    )

    def build_course() -> EdgeCourse:
        network, paper = chosen.build(subject.runner, start), chosen.preset == "paper"
        feed = Feed(
            subject.draw_batch,
            PAPER_ROWS if paper else subject.batch_rows,
            lesson.training,
            lesson.validation,
            colour,
        )
        rate = FINE_TUNING_RATE if start else subject.learning_rate
        course = (
            PaperCycleCourse(network, feed, domains, chosen.described(subject.runner))
            if paper
            else EdgeCycleCourse(network, feed, domains, adds_noise, rate)
        )
        course.identity = repr((chosen, roles.fingerprint(), plan.seed, start and start.manifest.name))
        return course

    course, account = fit(build_course, plan)
    training = {**account, "recordings": len(roles.all()), "from": start and start.manifest.name}
    return finished_bundle(course.network, subject, chosen, lesson, contract=contract, training=training)
