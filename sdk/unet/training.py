"""Trains an APSTF U-Net on whatever kind of data the user has."""

from sigedge.board.loading import find_bundle
from sigedge.core.bundle import Bundle, Contract
from sigedge.sdk.denoising.bundling import finished_bundle
from sigedge.sdk.denoising.design import Design
from sigedge.sdk.denoising.modality import modality_of
from sigedge.sdk.denoising.second_sensor import set_second_sensor_aside
from sigedge.sdk.denoising.trainer import (
    FINE_TUNING_RATE,
    PAPER_RATE,
    PAPER_ROWS,
    BatchSampler,
    EdgeTrainer,
    PaperTrainer,
)
from sigedge.sdk.denoising.training_data import training_data_for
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
    modality = modality_of(roles, simulate, start)
    data = training_data_for(roles, modality, general=bool(simulate))
    contract = Contract() if simulate else shared_contract(roles.all())
    start = start or (None if design or simulate else find_bundle(modality.name))
    chosen = (design or Design()).continuing(start, modality.runner)
    paper = chosen.preset == "paper"

    def build_trainer() -> EdgeTrainer:
        sampler = BatchSampler(
            modality.draw_batch,
            PAPER_ROWS if paper else modality.batch_rows,
            data.training,
            data.validation,
            data.colour,
        )
        rate = PAPER_RATE if paper else FINE_TUNING_RATE if start else modality.learning_rate
        trainer = (PaperTrainer if paper else EdgeTrainer)(
            chosen.build(modality.runner, start), sampler, rate
        )
        trainer.identity = repr(
            (chosen, simulate, roles.fingerprint(), plan.seed, start and start.manifest.name)
        )
        trainer.validate_every_steps = max(trainer.validate_every_steps, (plan.steps or 0) // 25)
        return trainer

    trainer, account = fit(build_trainer, plan)
    training = {
        **account,
        "simulator": simulate,
        "recordings": len(roles.all()),
        "from": start and start.manifest.name,
    }
    return finished_bundle(
        trainer.network, modality, chosen, data, reference, contract=contract, training=training
    )
