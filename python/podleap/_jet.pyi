from __future__ import annotations

import collections.abc
import typing

import numpy
import numpy.typing

__all__: list[str] = ["Physics", "Solver32", "Solver64"]

class Physics:
    def __init__(
        self,
        reynolds: typing.SupportsFloat | typing.SupportsIndex,
        weissenberg: typing.SupportsFloat | typing.SupportsIndex,
        viscosity_ratio: typing.SupportsFloat | typing.SupportsIndex,
        entrainment: typing.SupportsFloat | typing.SupportsIndex,
        outlet_speed: typing.SupportsFloat | typing.SupportsIndex,
        pulse_amplitude: typing.SupportsFloat | typing.SupportsIndex,
        pulse_period: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class Solver32:
    def __init__(
        self,
        x_faces: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
        y_faces: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
        physics: Physics,
        comm: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def refresh_halos(self, time: typing.SupportsFloat | typing.SupportsIndex) -> None: ...
    def resume(self, time: typing.SupportsFloat | typing.SupportsIndex) -> float: ...
    def step(
        self,
        time: typing.SupportsFloat | typing.SupportsIndex,
        dt: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...
    def variables(self) -> list[numpy.typing.NDArray[numpy.float32]]:
        """
        Views of this rank's u, v and log C (xx, xy, yy), without halos.
        """
    @property
    def first_cell(self) -> int: ...

class Solver64:
    def __init__(
        self,
        x_faces: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
        y_faces: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
        physics: Physics,
        comm: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def refresh_halos(self, time: typing.SupportsFloat | typing.SupportsIndex) -> None: ...
    def resume(self, time: typing.SupportsFloat | typing.SupportsIndex) -> float: ...
    def step(
        self,
        time: typing.SupportsFloat | typing.SupportsIndex,
        dt: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...
    def variables(self) -> list[numpy.typing.NDArray[numpy.float64]]:
        """
        Views of this rank's u, v and log C (xx, xy, yy), without halos.
        """
    @property
    def first_cell(self) -> int: ...
