from itertools import count

import pytest
import torch

from sigedge import SigedgeError
from sigedge.sdk.training.loop import Plan, fit
from sigedge.sdk.training.muon import muon_and_adam
from sigedge.sdk.training.trainer import Trainer


class Regression(Trainer):
    validate_every_steps = 10

    def __init__(self, identity="regression", scores=None, fails_at=None):
        self.module, self.identity = torch.nn.Linear(8, 8), identity
        self.optimizers = muon_and_adam(self.module, 0.1)
        self.scores, self.fails_at, self.steps, self.weights = scores and iter(scores), fails_at, 0, []

    def step(self, rng):
        self.steps += 1
        inputs = self.tensor(rng.normal(size=(32, 8)))
        loss = (self.module(inputs) - 2 * inputs - 1).square().mean()
        self.module.zero_grad()
        loss.backward()
        for optimizer in self.optimizers:
            optimizer.step()
        return float("nan") if self.steps == self.fails_at else loss.item()

    def validate(self):
        self.weights.append(self.module.weight.clone())
        error = (self.module.weight - 2 * torch.eye(8)).square().mean()
        return next(self.scores) if self.scores else -10 * error.log10().item()


def test_it_learns_and_a_seed_repeats_it():
    first, second, other = (fit(Regression, Plan(steps=150, seed=seed))[0].module for seed in (1, 1, 2))
    torch.testing.assert_close(first.weight, 2 * torch.eye(8), atol=0.05, rtol=0)
    assert torch.equal(first.weight, second.weight)
    assert not torch.equal(first.weight, other.weight)


def test_a_run_stopped_by_ctrl_c_resumes_to_the_same_weights(tmp_path):
    def interrupt(share_done, status):
        if share_done > 0.55:
            raise KeyboardInterrupt

    checkpoint = tmp_path / "run.checkpoint"
    with pytest.raises(KeyboardInterrupt):
        fit(Regression, Plan(steps=40, checkpoint=checkpoint, progress=interrupt))
    with pytest.raises(SigedgeError, match="other data or settings"):
        fit(lambda: Regression("another"), Plan(steps=40, checkpoint=checkpoint))
    resumed, _ = fit(Regression, Plan(steps=40, checkpoint=checkpoint))
    assert resumed.steps == 17
    assert torch.equal(resumed.module.weight, fit(Regression, Plan(steps=40))[0].module.weight)


def test_it_stops_early_and_keeps_the_best_weights():
    trainer, account = fit(lambda: Regression(scores=[0, 5, 9] + [8] * 50), Plan(steps=1000))
    assert (account["steps"], account["stopped_early"], account["validation_db"]) == (150, True, 9)
    assert torch.equal(trainer.module.weight, trainer.weights[2])


def test_fine_tuning_may_climb_back_for_long_and_never_ends_below_its_start():
    trainer, account = fit(lambda: Regression(scores=[50, *range(20)]), Plan(steps=200))
    assert not account["stopped_early"]
    assert torch.equal(trainer.module.weight, trainer.weights[0])


def test_the_time_limit_ends_a_run():
    assert fit(Regression, Plan(minutes=0.5, clock=count().__next__))[1]["steps"] == 30


def test_divergence_is_an_error_that_keeps_the_checkpoint(tmp_path):
    checkpoint = tmp_path / "run.checkpoint"
    with pytest.raises(SigedgeError, match=r"diverged.*run\.checkpoint"):
        fit(lambda: Regression(fails_at=25), Plan(steps=40, checkpoint=checkpoint))
    assert fit(Regression, Plan(steps=40, checkpoint=checkpoint))[0].steps == 20
