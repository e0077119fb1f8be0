"""Which axes of a file's fields are time, components and space."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

import numpy as np

from podleap._core import Error, describe_shapes
from podleap.arrays import Array
from podleap.snapshots.options import Options
from podleap.snapshots.selection import field_variables
from podleap.snapshots.variables import COMPONENT, RUN, TIME_NAMES, Container, Variable


@dataclass(frozen=True)
class Component:
    """One scalar field inside a variable."""

    variable: Variable
    parent: str
    time_axis: int | None
    fixed: dict[int, int]
    """The index along each axis of components or runs."""

    @property
    def space_axes(self) -> list[int]:
        return [
            n
            for n in range(len(self.variable.shape))
            if n != self.time_axis and n not in self.fixed
        ]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.variable.shape[axis] for axis in self.space_axes)

    @property
    def snapshots(self) -> int:
        return 1 if self.time_axis is None else self.variable.shape[self.time_axis]

    def read(self, times: slice, space: list[slice]) -> Array:
        """(times, *space)"""
        parts = dict(zip(self.space_axes, space, strict=True))
        parts |= {axis: slice(index, index + 1) for axis, index in self.fixed.items()}
        block = self.variable.read(
            tuple(parts.get(axis, times) for axis in range(len(self.variable.shape)))
        )
        extents = [block.shape[axis] for axis in self.space_axes]
        return np.moveaxis(block, self.time_axis or 0, 0).reshape(-1, *extents)


@dataclass(frozen=True)
class Piece:
    """A stretch of one run, as one file or group holds it."""

    container: Container
    components: dict[str, Component]
    times: Array | None

    @property
    def snapshots(self) -> int:
        return next(iter(self.components.values())).snapshots


def _times_of(container: Container) -> Array | None:
    if container.times is not None:
        return np.ravel(container.times)
    variable = container.named(*TIME_NAMES)
    if variable is None or not variable.is_line or variable.dtype.kind not in "fiumM":
        return None
    times = variable.values().ravel()
    return (
        times
        if variable.is_numeric
        else (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")
    )


def _axis_number(given: int | str, option: str, variable: Variable, where: str) -> int:
    if given in variable.dims:
        return variable.dims.index(str(given))
    axes = len(variable.shape)
    if str(given).strip().removeprefix("-").isdecimal() and -axes <= int(given) < axes:
        return int(given) % axes
    raise Error(f"{option} is {given}, but {where} has no such axis.")


def _time_axis(
    variable: Variable,
    where: str,
    container: Container,
    times: Array | None,
    options: Options,
) -> int | None:
    if options.lacks_time_axis:
        return None
    if options.time_axis is not None:
        return _axis_number(options.time_axis, "--time-axis", variable, where)
    named = [axis for axis, name in enumerate(variable.dims) if name.lower() in TIME_NAMES]
    if named or container.time_first:
        return named[0] if named else 0
    fitting = [
        axis
        for axis, extent in enumerate(variable.shape)
        if times is not None and extent == len(times)
    ]
    if times is not None and len(times) == 1:
        return fitting[0] if fitting else None
    if len(fitting) == 1:
        return fitting[0]
    doubt = (
        "there is no array of times"
        if times is None
        else f"{len(fitting)} of its axes fit the {len(times)} times"
    )
    raise Error(
        f"which axis of {where} is time? The file does not say: {doubt}. Give --time-axis, "
        "as a number from 0, or as none if each file or group holds one snapshot."
    )


def _expand(
    name: str, variable: Variable, time_axis: int | None, where: str, options: Options
) -> dict[str, Component]:
    axes = [axis for axis, label in enumerate(variable.dims) if label.lower() == COMPONENT]
    if options.component_axis is not None:
        axes = [_axis_number(options.component_axis, "--component-axis", variable, where)]
    if time_axis in axes:
        raise Error(f"axis {time_axis} of {where} cannot hold both time and components.")
    runs = {variable.dims.index(RUN): 0} if RUN in variable.dims else {}
    components = {}
    for index in itertools.product(*(range(variable.shape[axis]) for axis in axes)):
        label = f"{name}_{''.join(map(str, index))}" if index else name
        components[label] = one = Component(
            variable, name, time_axis, runs | dict(zip(axes, index, strict=True))
        )
        if len(one.shape) > 3 or variable.dtype.kind == "c":
            problem = (
                "is complex" if len(one.shape) <= 3 else f"has {len(one.shape)} axes besides time"
            )
            raise Error(
                f"{where} {problem}, but a field is real and has 1 to 3. "
                "Use --component-axis or --fields."
            )
    return components


def arrange(container: Container, options: Options) -> list[Piece]:
    """One piece for each run that the container has a part of."""
    times = _times_of(container)
    components: dict[str, Component] = {}
    for name, variable in field_variables(container, times, options).items():
        where = f"{describe_shapes({name: variable.shape})} in {container.origin}"
        components |= _expand(
            name, variable, _time_axis(variable, where, container, times, options), where, options
        )
    counts = {name: one.snapshots for name, one in components.items()}
    if times is not None:
        counts["the times"] = len(times)
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{name} {count}" for name, count in counts.items())
        raise Error(
            f"{container.origin}: the numbers of snapshots differ ({listed}). "
            "Check --time-axis and --fields."
        )

    def in_run(one: Component, run: int) -> Component:
        dims = one.variable.dims
        return replace(one, fixed=one.fixed | {dims.index(RUN): run}) if RUN in dims else one

    runs = max(
        dict(zip(one.variable.dims, one.variable.shape, strict=False)).get(RUN, 1)
        for one in components.values()
    )
    return [
        Piece(container, {name: in_run(one, run) for name, one in components.items()}, times)
        for run in range(runs)
    ]
