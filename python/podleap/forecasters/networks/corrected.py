"""linear-mlp in the coordinates in which it trains well."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from podleap.arrays import Matrix
from podleap.forecasters.forecaster import Forecaster
from podleap.forecasters.series import Series, cut

DROPOUT, MASK_VALUES = 0.5, 1 << 20
# 0.5 would whiten the inputs fully, which gives their noise as much say as their signal.
WHITENING = 0.25


def _pairs(series: Series, window: int, ahead: int) -> tuple[Matrix, Matrix, Matrix]:
    """Inputs, targets, and what brings each input to the size of the coefficients."""
    starts, channels, modes = series.starts(window, ahead), series.channels, series.values.shape[1]
    targets = cut(channels, starts, 0, ahead)
    targets[..., modes:] = 0  # The engine supplies the phase.
    gain = np.where(np.arange(channels.shape[1]) < modes, 1 / series.values[series.rows].std(), 1)
    inputs = cut(channels, starts, -window, 0)
    return inputs.reshape(len(starts), -1), targets.reshape(len(starts), -1), np.tile(gain, window)


def _eigen(samples: Matrix) -> tuple[Matrix, Matrix]:
    squares, vectors = np.linalg.eigh(samples.T @ samples / len(samples))
    return np.maximum(squares, 0), vectors


class _PooledDropout(nn.Module):
    """Takes its masks from random places in one long draw. Fresh ones cost more than the layers."""

    pool: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        kept = torch.rand(max(MASK_VALUES, 1024 * width)) > DROPOUT
        self.register_buffer("pool", kept / (1 - DROPOUT), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        first = int(torch.randint(len(self.pool) - x.numel(), ()))
        return x * self.pool[first : first + x.numel()].view_as(x)


class CorrectedLinear(nn.Module):
    """A fitted linear model, plus a correction on the scale of its residuals, at first zero."""

    matrix: Tensor
    bias: Tensor
    whiten: Tensor
    colour: Tensor

    def __init__(self, linear: Forecaster, series: Series, width: int) -> None:
        super().__init__()
        inputs, targets, gain = _pairs(series, linear.window, linear.ahead)
        outputs = targets.shape[1]
        matrix, bias = linear.weights[:-outputs].reshape(outputs, -1), linear.weights[-outputs:]
        squares, vectors = _eigen(inputs * gain)
        whiten = gain[:, None] * vectors / (squares + 1e-4) ** WHITENING
        squares, vectors = _eigen(targets - inputs @ matrix.T - bias)
        colour = vectors * np.sqrt(squares) * np.reshape(targets.any(axis=0), (-1, 1))
        constants = {
            "matrix": matrix,
            "bias": bias,
            "whiten": whiten.T / (inputs @ whiten).std(),
            "colour": colour,
        }
        for name, value in constants.items():
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32))

        self.ahead = linear.ahead
        self.hidden = nn.Linear(inputs.shape[1], width)
        self.dropout = _PooledDropout(width)
        self.output = nn.Linear(width, outputs)
        self.direct = nn.Linear(inputs.shape[1], outputs, bias=False)
        for tensor in (*self.output.parameters(), self.direct.weight):
            nn.init.zeros_(tensor)

    def forward(self, window: Tensor) -> Tensor:
        x = window.flatten(1)
        z = x @ self.whiten.T
        correction = self.direct(z) + self.output(self.dropout(self.hidden(z).relu_()))
        return torch.unflatten(
            x @ self.matrix.T + self.bias + correction @ self.colour.T, 1, (self.ahead, -1)
        )

    @torch.no_grad()
    def folded_weights(self) -> NDArray[np.float32]:
        """The same map as weights of the linear-mlp layers."""
        tensors = (
            self.matrix + self.colour @ self.direct.weight @ self.whiten,
            self.bias,
            self.hidden.weight @ self.whiten,
            self.hidden.bias,
            self.colour @ self.output.weight,
            self.colour @ self.output.bias,
        )
        return torch.cat([tensor.flatten() for tensor in tensors]).cpu().numpy()
