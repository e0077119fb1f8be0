"""The built-in forecasters, as lists of layers that PyTorch and the native engine both run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

Layer = dict[str, Any]

DEFAULT_DEPTH = {"pod-dl": 1, "pod-rdl": 3}
DEFAULT_WIDTH = {"linear": 0, "linear-mlp": 512, "pod-dl": 64, "pod-rdl": 64}
BLOCK_EXPANSION = 4
RELU: Layer = {"type": "activation", "function": "relu"}


def _linear(outputs: int) -> Layer:
    return {"type": "linear", "outputs": outputs}


@dataclass(frozen=True)
class Architecture:
    """A map from (window, channels) to (ahead, channels): the modes, then any phase."""

    kind: str
    channels: int
    window: int
    ahead: int = 1
    depth: int = 1
    width: int = 64

    @property
    def name(self) -> str:
        if self.kind not in DEFAULT_DEPTH:
            return self.kind
        return f"{'POD-DL' if self.kind == 'pod-dl' else 'POD-rDL'} {self.depth}"

    def layers(self) -> list[Layer]:
        reshape = {"type": "reshape", "steps": self.ahead}
        direct = _linear(self.ahead * self.channels)
        if self.kind == "linear":
            return [{"type": "flatten"}, direct, reshape]
        if self.kind == "linear-mlp":
            both = {
                "type": "residual",
                "shortcut": [direct],
                "layers": [_linear(self.width), RELU, direct],
            }
            return [{"type": "flatten"}, both, reshape]

        lstm = {"type": "lstm", "outputs": self.width}
        spread = [{"type": "last_step"}, _linear(self.width * self.ahead), reshape]
        if self.kind == "pod-dl":
            inner = [*[lstm] * self.depth, *spread, _linear(self.width), RELU]
        else:
            norm = {"type": "layer_norm", "epsilon": 1e-5}
            mix = [_linear(BLOCK_EXPANSION * self.width), RELU, _linear(self.width)]
            block = {"type": "residual", "layers": [norm, lstm, *mix]}
            inner = [_linear(self.width), *[block] * self.depth, *spread]
        return [{"type": "scale"}, *inner, _linear(self.channels), {"type": "scale"}]
