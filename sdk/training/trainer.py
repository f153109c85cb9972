"""The interface between a method and the training loop."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from sigedge.core.arrays import Array


class Trainer(ABC):
    """A network, its data and its losses."""

    module: nn.Module  # everything with weights, discriminators included
    optimizers: Sequence[torch.optim.Optimizer]
    # Tells this job from others, so that it never resumes from the checkpoint of another.
    identity: str
    validate_every_steps: int = 200
    patience_validations: int = 10

    @abstractmethod
    def step(self, rng: np.random.Generator) -> float:
        """Draw a batch, update the weights once, and return the loss."""

    @abstractmethod
    def validate(self) -> float:
        """The score in dB on data that `step` never draws from. Higher is better."""

    def rate_factor(self, share_done: float, flat_validations: int) -> float:
        """The share of each optimizer's starting rate to use now: a short warm-up, then a cosine."""
        return min(1.0, 0.05 + share_done / 0.02) * (0.505 + 0.495 * math.cos(math.pi * share_done))

    def tensor(self, values: Array) -> torch.Tensor:
        """`values` as float32, on the device that the loop chose."""
        return torch.as_tensor(values, dtype=torch.float32, device=next(self.module.parameters()).device)
