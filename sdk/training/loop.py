"""The training loop of every method."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress, silent
from sigedge.sdk.training.checkpoint import RunState, Weights, load_checkpoint, save_checkpoint
from sigedge.sdk.training.trainer import Trainer

DEFAULT_MINUTES = 5.0
_COOLING_VALIDATIONS = 3


@dataclass(frozen=True)
class Plan:
    """How long to train. The first limit reached ends the run; with `steps` alone it is repeatable."""

    minutes: float | None = None
    steps: int | None = None
    seed: int = 0
    threads: int | None = None
    checkpoint: Path | None = None  # resumed from if it exists
    progress: Progress = silent
    clock: Callable[[], float] = time.monotonic

    def share_done(self, state: RunState) -> float:
        minutes = self.minutes or (math.inf if self.steps else DEFAULT_MINUTES)
        return min(1.0, max(state.seconds / (60 * minutes), state.steps / (self.steps or math.inf)))


def fit(build_trainer: Callable[[], Trainer], plan: Plan) -> tuple[Any, dict[str, Any]]:
    """Train, and return the trainer with its best weights on the CPU, and an account for the manifest."""
    torch.manual_seed(plan.seed)
    if plan.threads:
        torch.set_num_threads(plan.threads)
    trainer = build_trainer()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    trainer.module.to(device)
    run = _Run(trainer, plan)
    try:
        run.train()
    except KeyboardInterrupt:
        run.save()
        raise
    trainer.module.load_state_dict(run.best)
    trainer.module.cpu().eval()
    account = {
        "steps": run.state.steps,
        "minutes": round(run.state.seconds / 60, 2),
        "seed": plan.seed,
        "device": device,
        "stopped_early": plan.share_done(run.state) < 1,
        "validation_db": run.state.best_db,
        "history": run.state.history,
    }
    return trainer, account


class _Run:
    def __init__(self, trainer: Trainer, plan: Plan) -> None:
        self.trainer, self.plan = trainer, plan
        self.starting_rates = [group["lr"] for group in self._groups()]
        self.state, self.best = RunState(), Weights()
        if plan.checkpoint and plan.checkpoint.exists():
            self.state, self.best = load_checkpoint(plan.checkpoint, trainer)
        else:
            self._validate()  # so that fine-tuning never ends worse than it began

    def train(self) -> None:
        state, trainer, plan = self.state, self.trainer, self.plan
        started = plan.clock() - state.seconds
        while self._share_done() < 1:
            factor = trainer.rate_factor(self._share_done(), state.flat_validations)
            for group, rate in zip(self._groups(), self.starting_rates, strict=True):
                group["lr"] = rate * factor
            # Seeded by the step, so that a resumed run draws what an unbroken one would have.
            self._require_finite("loss", trainer.step(np.random.default_rng([plan.seed, state.steps])))
            state.steps += 1
            state.seconds = plan.clock() - started
            if state.steps % trainer.validate_every_steps == 0 or self._share_done() >= 1:
                self._validate()
            plan.progress(self._share_done(), f"step {state.steps}, best {state.best_db:.2f} dB")

    def save(self) -> None:
        if self.plan.checkpoint:
            save_checkpoint(self.plan.checkpoint, self.trainer, self.state, self.best)

    def _share_done(self) -> float:
        """An early stop runs the rest of the schedule faster, since much is gained as the rate decays."""
        share, state = self.plan.share_done(self.state), self.state
        if state.stopping_since_step is None:
            return share
        cooled = (state.steps - state.stopping_since_step) / (
            _COOLING_VALIDATIONS * self.trainer.validate_every_steps
        )
        return min(1.0, share + cooled * (1 - share)) if cooled < 1 else 1.0

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self.trainer.optimizers for group in optimizer.param_groups]

    def _validate(self) -> None:
        state, module = self.state, self.trainer.module
        module.eval()
        with torch.no_grad():
            score_db = self.trainer.validate()
        module.train()
        self._require_finite("validation score", score_db)
        # Fine-tuning first falls below its start, so progress is judged without that first score.
        rising = all(score_db > earlier_db for _, earlier_db in state.history[1:])
        state.flat_validations = 0 if rising else state.flat_validations + 1
        state.history.append((state.steps, score_db))
        if score_db > state.best_db:
            state.best_db = score_db
            self.best = {name: value.detach().clone() for name, value in module.state_dict().items()}
        if state.flat_validations >= self.trainer.patience_validations and state.stopping_since_step is None:
            state.stopping_since_step = state.steps
        self.save()

    def _require_finite(self, name: str, value: float) -> None:
        if not math.isfinite(value):
            checkpoint = self.plan.checkpoint
            kept = f" The last good state is in {checkpoint}." if checkpoint and checkpoint.exists() else ""
            raise SigedgeError(
                f"Training diverged: the {name} is {value} at step {self.state.steps}.{kept} "
                "Check the data for extreme values, or try another --seed."
            )
