"""Muon: momentum whose update is made orthogonal. Small convolutional networks learn far faster with it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

# Keller Jordan's quintic Newton-Schulz iteration, which drives all singular values to about 1.
_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_MOMENTUM = 0.9


class Muon(torch.optim.Optimizer):
    """For weights of two or more dimensions. Its rate means what AdamW's does."""

    def __init__(self, weights: Iterable[nn.Parameter], learning_rate: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": learning_rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            by_shape = defaultdict(list)  # equal shapes share their matrix products
            for weight in group["params"]:
                by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                updates = _orthogonal(torch.stack([self._nesterov(weight).flatten(1) for weight in weights]))
                size = 0.2 * max(updates.shape[1:]) ** 0.5
                for weight, update in zip(weights, updates, strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * size)

    def _nesterov(self, weight: Any) -> Tensor:
        momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
        return weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    linear, cubic, quintic = _COEFFICIENTS
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x


def muon_and_adam(module: nn.Module, learning_rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the module's matrices, and AdamW for its biases and other thin weights."""
    matrices = [one for one in module.parameters() if one.ndim > 1 and min(one.shape[0], one[0].numel()) >= 8]
    others = [one for one in module.parameters() if not any(one is matrix for matrix in matrices)]
    adam = torch.optim.AdamW(others, learning_rate, (0.9, 0.98), weight_decay=0.0, fused=True)
    return [Muon(matrices, learning_rate, weight_decay=0.02), adam]
