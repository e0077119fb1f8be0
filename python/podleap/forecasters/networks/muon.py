"""The Muon optimiser: momentum, made nearly orthogonal.

The coefficients of a smooth flow are so strongly correlated in time that Adam crawls along all
but a few directions. torch.optim.Muon works in bfloat16, which most processors only emulate.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


def _orthogonalised(matrices: Tensor) -> Tensor:
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    a, b, c = NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.mT if tall else x


class Muon(torch.optim.Optimizer):
    """For matrices. Its steps have the size of Adam's at the same rate."""

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for matrix in matrices:
            by_shape.setdefault(matrix.shape, []).append(matrix)
        super().__init__(
            [{"params": alike} for alike in by_shape.values()],
            {"lr": 0.0, "weight_decay": weight_decay},
        )

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            matrices = group["params"]
            gradient = torch.stack(
                [torch.zeros_like(one) if one.grad is None else one.grad for one in matrices]
            )
            momentum = self.state[matrices[0]].setdefault("momentum", torch.zeros_like(gradient))
            momentum.lerp_(gradient, 1 - MOMENTUM)
            size = 0.2 * max(matrices[0].shape) ** 0.5
            for matrix, update in zip(
                matrices, _orthogonalised(gradient.lerp(momentum, MOMENTUM)), strict=True
            ):
                matrix.mul_(1 - group["lr"] * group["weight_decay"]).add_(
                    update, alpha=-group["lr"] * size
                )
