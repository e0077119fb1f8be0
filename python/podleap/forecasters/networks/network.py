"""PyTorch modules for a list of layers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from podleap.forecasters.architecture import Layer

State = tuple[Tensor, Tensor]


class Scale(nn.Module):
    """Standardises the coefficients, or undoes that. It is set from the data, not trained."""

    gain: Tensor
    shift: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("gain", torch.ones(width))
        self.register_buffer("shift", torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gain + self.shift


class Lstm(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.cells = nn.LSTM(inputs, outputs, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        hidden: Tensor = self.cells(x)[0]
        return hidden


class Residual(nn.Module):
    def __init__(self, shortcut: nn.Sequential, block: nn.Sequential) -> None:
        super().__init__()
        self.shortcut = shortcut
        self.block = block

    def forward(self, x: Tensor) -> Tensor:
        total: Tensor = self.shortcut(x) + self.block(x)
        return total


class LastStep(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x[:, -1]


def _build(layers: list[Layer], width: int, window: int) -> tuple[nn.Sequential, int]:
    modules = nn.Sequential()
    for layer in layers:
        module: nn.Module
        match layer["type"]:
            case "scale":
                module = Scale(width)
            case "linear":
                module = nn.Linear(width, layer["outputs"])
            case "lstm":
                module = Lstm(width, layer["outputs"])
            case "layer_norm":
                module = nn.LayerNorm(width, layer["epsilon"])
            case "activation":
                module = nn.ReLU()
            case "residual":
                shortcut, _ = _build(layer.get("shortcut", []), width, window)
                block, width = _build(layer["layers"], width, window)
                module = Residual(shortcut, block)
            case "last_step":
                module = LastStep()
            case "flatten":
                module, width = nn.Flatten(), width * window
            case _:
                width //= layer["steps"]
                module = nn.Unflatten(-1, (layer["steps"], width))
        width = layer.get("outputs", width)
        modules.append(module)
    return modules, width


def build_network(
    layers: list[Layer], channels: int, window: int, weights: NDArray[np.float32] | None = None
) -> nn.Sequential:
    """`weights` is in the order of `flat_weights`. Without it they are drawn at random."""
    network, _ = _build(layers, channels, window)
    if weights is not None:
        tensors = list(network.state_dict().values())
        pieces = torch.tensor(weights).split([tensor.numel() for tensor in tensors])
        for tensor, piece in zip(tensors, pieces, strict=True):
            tensor.copy_(piece.view_as(tensor))
    return network


def wrap_in_scales(module: nn.Module, channels: int) -> nn.Sequential:
    return nn.Sequential(Scale(channels), module, Scale(channels))


def flat_weights(network: nn.Module) -> NDArray[np.float32]:
    return torch.cat([tensor.flatten() for tensor in network.state_dict().values()]).cpu().numpy()


def continue_sequence(
    modules: Iterable[nn.Module], x: Tensor, before: Iterator[State], after: list[State]
) -> Tensor:
    """Run per-step layers on from the LSTM states `before`, and collect the new ones."""
    for module in modules:
        if isinstance(module, Lstm):
            x, state = module.cells(x, next(before, None))
            after.append(state)
        elif isinstance(module, Residual):
            x = x + continue_sequence(module.block, x, before, after)
        else:
            x = module(x)
    return x
