"""AdamW and Muon. They do without torch.optim.Optimizer, whose first use imports PyTorch's whole
compiler, which takes as long as a small network's training."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate

import torch
from torch import Tensor
from torch.optim.adamw import adamw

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


def _gradient(tensor: Tensor) -> Tensor:
    return torch.zeros_like(tensor) if tensor.grad is None else tensor.grad


class AdamW:
    def __init__(self, tensors: list[Tensor], weight_decay: float) -> None:
        self.tensors, self.weight_decay = tensors, weight_decay
        self.state = {
            number: {
                "step": one.new_zeros(()),
                "exp_avg": torch.zeros_like(one),
                "exp_avg_sq": torch.zeros_like(one),
            }
            for number, one in enumerate(tensors)
        }

    @torch.no_grad()
    def step(self, rate: float) -> None:
        used = {n: one for n, one in enumerate(self.tensors) if one.grad is not None}
        steps, means, squares = (
            [self.state[n][key] for n in used] for key in ("step", "exp_avg", "exp_avg_sq")
        )
        adamw(
            list(used.values()),
            list(map(_gradient, used.values())),
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=self.weight_decay,
            eps=1e-8,
            maximize=False,
        )


class Muon:
    """Momentum, made nearly orthogonal, for matrices. Its steps have the size of Adam's.

    The coefficients of a smooth flow are so strongly correlated in time that Adam crawls along all
    but a few directions. torch.optim.Muon works in bfloat16, which most processors only emulate.
    """

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for matrix in matrices:
            by_shape.setdefault(matrix.shape, []).append(matrix)
        firsts = accumulate(map(len, by_shape.values()), initial=0)
        self.groups = dict(zip(firsts, by_shape.values(), strict=False))
        self.weight_decay = weight_decay
        self.state = {
            first: {"momentum": alike[0].new_zeros(len(alike), *alike[0].shape)}
            for first, alike in self.groups.items()
        }

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for first, matrices in self.groups.items():
            gradient = torch.stack(list(map(_gradient, matrices)))
            momentum = self.state[first]["momentum"]
            momentum.lerp_(gradient, 1 - MOMENTUM)
            size = 0.2 * max(matrices[0].shape) ** 0.5
            for matrix, update in zip(
                matrices, _orthogonalised(gradient.lerp(momentum, MOMENTUM)), strict=True
            ):
                matrix.mul_(1 - rate * self.weight_decay).add_(update, alpha=-rate * size)
