from __future__ import annotations

import collections.abc
import typing

import numpy
import numpy.typing

__all__: list[str] = ["Axis", "Physics", "Solver32", "Solver64"]

class Axis:
    def __init__(
        self,
        faces: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
        periodic: bool,
    ) -> None: ...

class Physics:
    def __init__(
        self,
        reynolds: typing.SupportsFloat | typing.SupportsIndex,
        weissenberg: typing.SupportsFloat | typing.SupportsIndex,
        viscosity_ratio: typing.SupportsFloat | typing.SupportsIndex,
        extensibility: typing.SupportsFloat | typing.SupportsIndex,
        entrainment: typing.SupportsFloat | typing.SupportsIndex,
        outlet_speed: typing.SupportsFloat | typing.SupportsIndex,
        pulse_amplitude: typing.SupportsFloat | typing.SupportsIndex,
        pulse_period: typing.SupportsFloat | typing.SupportsIndex,
        wall_speed: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class Solver32:
    def __init__(
        self,
        x: Axis,
        y: Axis,
        z: Axis,
        physics: Physics,
        comm: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def refresh_halos(self, time: typing.SupportsFloat | typing.SupportsIndex) -> None: ...
    def resume(self, time: typing.SupportsFloat | typing.SupportsIndex) -> float: ...
    def source(self) -> dict[str, numpy.typing.NDArray[numpy.float32]]:
        """
        The same of what is added to their rates. Every rank must ask for it, or none.
        """
    def state(self) -> dict[str, numpy.typing.NDArray[numpy.float32]]:
        """
        Views of this rank's velocity and log A, without halos.
        """
    def step(
        self,
        time: typing.SupportsFloat | typing.SupportsIndex,
        dt: typing.SupportsFloat | typing.SupportsIndex,
    ) -> typing.Annotated[list[int], "FixedSize(3)"] | None: ...
    @property
    def first_cell(self) -> int: ...

class Solver64:
    def __init__(
        self,
        x: Axis,
        y: Axis,
        z: Axis,
        physics: Physics,
        comm: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def refresh_halos(self, time: typing.SupportsFloat | typing.SupportsIndex) -> None: ...
    def resume(self, time: typing.SupportsFloat | typing.SupportsIndex) -> float: ...
    def source(self) -> dict[str, numpy.typing.NDArray[numpy.float64]]:
        """
        The same of what is added to their rates. Every rank must ask for it, or none.
        """
    def state(self) -> dict[str, numpy.typing.NDArray[numpy.float64]]:
        """
        Views of this rank's velocity and log A, without halos.
        """
    def step(
        self,
        time: typing.SupportsFloat | typing.SupportsIndex,
        dt: typing.SupportsFloat | typing.SupportsIndex,
    ) -> typing.Annotated[list[int], "FixedSize(3)"] | None: ...
    @property
    def first_cell(self) -> int: ...
