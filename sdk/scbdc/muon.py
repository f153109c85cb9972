"""Muon (Jordan et al., 2024): momentum whose singular values are all set to one."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.93
_WEIGHT_DECAY = 0.02


class Muon(torch.optim.Optimizer):
    """For matrices and kernels. torch's own takes no kernels, and computes in bfloat16, which CPUs lack."""

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                direction = _orthogonalised(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
                weight.mul_(1 - group["lr"] * _WEIGHT_DECAY)
                weight.sub_(direction.reshape(weight.shape), alpha=group["lr"])


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T * (matrix.shape[0] / matrix.shape[1]) ** 0.5
    matrix = matrix / (matrix.norm() + 1e-20)
    # The floor keeps rounding noise, in directions without gradient, from growing to full size.
    gram = matrix @ matrix.T + 1e-5 * torch.eye(len(matrix), device=matrix.device)
    powers, vectors = torch.linalg.eigh(gram)
    return (vectors * powers.rsqrt()) @ vectors.T @ matrix
