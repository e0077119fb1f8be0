"""What the forecasters of one fit are trained on. It needs no torch."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from podleap.forecasters.recipes import Recipe
from podleap.forecasters.series import Series


def has_torch() -> bool:
    return find_spec("torch") is not None


@dataclass(frozen=True)
class TrainingTask:
    train: Series
    validation: Series
    forcing: dict[str, float] | None
    recipe: Recipe
    seed: int
    device: str
    workspace: Path | None
    progress: bool
