"""What a user asks of a fit, and its checks."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from podleap._core import Error
from podleap.forecasters.architecture import DEFAULT_DEPTH, DEFAULT_WIDTH
from podleap.forecasters.recipes import RECIPES
from podleap.forecasters.series import Series
from podleap.forecasters.training_task import has_torch
from podleap.outputs import PathLike

PAPER_WINDOW = 64
AUTO_WINDOW = 16
EXPORT_SUFFIX = ".pt2"


@dataclass(frozen=True)
class Request:
    """The arguments of `fit` that describe the forecaster."""

    forecaster: Any = "auto"
    layers: int | None = None
    width: int | None = None
    window: int | None = None
    ahead: int = 1

    @property
    def kind(self) -> str:
        if not isinstance(self.forecaster, str | os.PathLike):
            return "module"
        name = str(self.forecaster).lower()
        return name if name == "auto" or name in DEFAULT_WIDTH else "file"

    def check(self) -> None:
        for name, most in (("layers", 64), ("width", 4096), ("window", 4096), ("ahead", 1024)):
            if (value := getattr(self, name)) is not None and not 1 <= value <= most:
                raise Error(f"--{name} is {value}, but must be 1 to {most}.")
        if self.kind == "file" and not Path(self.forecaster).is_file():
            raise Error(
                f'the forecaster "{self.forecaster}" is neither a file nor one of auto, '
                f"{', '.join(DEFAULT_WIDTH)}."
            )
        if self.kind not in ("auto", "linear") and not has_torch():
            raise Error(
                "this forecaster needs PyTorch, which is not installed. Choose linear, or fit "
                "elsewhere and copy the model here."
            )
        if self.kind in ("file", "module") and self.window is None:
            raise Error("a forecaster of your own needs --window: how many snapshots it reads.")
        if (self.layers and self.kind not in DEFAULT_DEPTH) or (
            self.width and not DEFAULT_WIDTH.get(self.kind)
        ):
            raise Error(
                "--layers applies to pod-dl and pod-rdl, and --width also to linear-mlp. "
                "Name one with --forecaster."
            )

    def window_for(self, train: Series) -> int:
        usual = AUTO_WINDOW if self.kind == "auto" else PAPER_WINDOW
        return self.window or max(min(usual, train.longest // 4), 1)


@dataclass(frozen=True)
class Training:
    """The arguments of `fit` that say how a forecaster is trained and judged."""

    recipe: str = "default"
    epochs: int | None = None
    seed: int = 0
    device: str = "cpu"
    period: float | None = None
    tolerance: float = 0.05
    workspace: PathLike | None = None
    progress: bool = False

    def check(self, interval: float | None) -> None:
        if self.recipe not in RECIPES:
            raise Error(f'the recipe is "{self.recipe}", but must be {" or ".join(RECIPES)}.')
        for name in ("epochs", "period", "tolerance"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1e30:
                raise Error(f"--{name} is {value}, but must be positive.")
        if self.period and not interval:
            raise Error("--period needs the snapshots' times. Give --interval.")
