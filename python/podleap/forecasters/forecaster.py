"""A fitted forecaster before it is stored, run by the same engines as a stored one."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from podleap import _core
from podleap.arrays import Matrix, Rows
from podleap.forecasters.architecture import Layer
from podleap.forecasters.series import Series, cut


class RollsOut(Protocol):
    @property
    def window(self) -> int: ...

    def rollout(
        self, history: Any, steps: int, *, seed: int | None = None, time: Any = None
    ) -> Matrix: ...


@dataclass(frozen=True)
class Forecaster:
    name: str
    modes: int
    window: int
    ahead: int
    forcing: dict[str, float] | None
    layers: list[Layer] | None = None
    """None for a user's own module, which only `archive` holds."""
    weights: NDArray[np.float32] = field(default_factory=lambda: np.zeros(0, np.float32))
    archive: bytes = b""
    training: dict[str, Any] = field(default_factory=dict)

    @property
    def section(self) -> dict[str, Any]:
        """Its part of a manifest."""
        keys = ("name", "modes", "window", "ahead", "forcing", "layers", "training")
        return {key: getattr(self, key) for key in keys}

    @cached_property
    def engine(self) -> _core.RolloutEngine:
        section = json.dumps(self.section | {"training": None})
        return _core.RolloutEngine(section, self.weights, self.archive)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "engine"}

    def rollout(
        self, history: Any, steps: int, *, seed: int | None = None, time: Any = None
    ) -> Matrix:
        if seed is not None:
            raise _core.Error("only a stored model has a recording to guide a rollout with a seed.")
        return self.engine.rollout(history, steps, time)


def forecast_from(
    forecaster: RollsOut, series: Series, starts: Rows, steps: int, seed: int | None = None
) -> Matrix:
    """(starts, steps, modes), where step 0 is the forecast for the start's own row."""
    history = cut(series.values, starts, -forecaster.window, 0)
    return forecaster.rollout(history, steps, seed=seed, time=series.times[starts - 1])


def error_by_step(forecast: Matrix, truth: Matrix) -> Matrix:
    """The RMS error of the coefficients over their RMS, for each step. Infinite once lost."""
    with np.errstate(all="ignore"):
        error = np.sqrt(
            np.square(forecast - truth).sum(axis=(0, 2)) / np.square(truth).sum(axis=(0, 2))
        )
    return np.where(np.isnan(error), np.inf, error)
