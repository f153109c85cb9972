"""Trains an APSTF U-Net on whatever kind of data the user has."""

from sigedge.board.loading import find_bundle
from sigedge.core.bundle import Bundle, Contract
from sigedge.sdk.denoising.bundling import finished_bundle
from sigedge.sdk.denoising.course import (
    FINE_TUNING_RATE,
    PAPER_RATE,
    PAPER_ROWS,
    EdgeCourse,
    Feed,
    PaperCourse,
)
from sigedge.sdk.denoising.design import Design
from sigedge.sdk.denoising.lessons import lesson_for
from sigedge.sdk.denoising.second_sensor import set_second_sensor_aside
from sigedge.sdk.denoising.subject import subject_of
from sigedge.sdk.training.datasets import Roles, shared_contract
from sigedge.sdk.training.loop import Plan, fit


def train_unet(
    roles: Roles,
    plan: Plan,
    *,
    simulate: str | None = None,
    design: Design | None = None,
    start: Bundle | None = None,
    second_sensor: str | None = None,
) -> Bundle:
    """A denoiser for the sensor behind `roles`, or with `simulate` a general one of that kind.

    It goes on from `start`. With neither that, a `design` nor `simulate`, it adapts the built-in.
    `second_sensor` names a column of the noisy files, which is not trained on and decides the verdict.
    """
    roles, reference = set_second_sensor_aside(roles, second_sensor) if second_sensor else (roles, None)
    subject = subject_of(roles, simulate, start)
    lesson = lesson_for(roles, subject, general=bool(simulate))
    contract = Contract() if simulate else shared_contract(roles.all())
    start = start or (None if design or simulate else find_bundle(subject.name))
    chosen = (design or Design()).continuing(start, subject.runner)
    paper = chosen.preset == "paper"

    def build_course() -> EdgeCourse:
        feed = Feed(
            subject.draw_batch,
            PAPER_ROWS if paper else subject.batch_rows,
            lesson.training,
            lesson.validation,
            lesson.colour,
        )
        rate = PAPER_RATE if paper else FINE_TUNING_RATE if start else subject.learning_rate
        course = (PaperCourse if paper else EdgeCourse)(chosen.build(subject.runner, start), feed, rate)
        course.identity = repr(
            (chosen, simulate, roles.fingerprint(), plan.seed, start and start.manifest.name)
        )
        course.validate_every_steps = max(course.validate_every_steps, (plan.steps or 0) // 25)
        return course

    course, account = fit(build_course, plan)
    training = {
        **account,
        "simulator": simulate,
        "recordings": len(roles.all()),
        "from": start and start.manifest.name,
    }
    return finished_bundle(
        course.network, subject, chosen, lesson, reference, contract=contract, training=training
    )
