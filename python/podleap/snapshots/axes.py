"""Which axes of a file's fields are time, components and space."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace
from typing import Literal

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
    folded: tuple[tuple[int, ...], Literal["C", "F"]] | None = None
    """The shape and order in which its one axis of space is read."""

    @property
    def space_axes(self) -> list[int]:
        return [
            n
            for n in range(len(self.variable.shape))
            if n != self.time_axis and n not in self.fixed
        ]

    @property
    def shape(self) -> tuple[int, ...]:
        stored = tuple(self.variable.shape[axis] for axis in self.space_axes)
        return self.folded[0] if self.folded else stored

    @property
    def axis_names(self) -> list[str]:
        dims = self.variable.dims
        names = [dims[axis] for axis in self.space_axes if dims and not self.folded]
        return names if any(names) else []

    @property
    def snapshots(self) -> int:
        return 1 if self.time_axis is None else self.variable.shape[self.time_axis]

    def _read_stored(self, times: slice, space: list[slice]) -> Array:
        parts = dict(zip(self.space_axes, space, strict=True))
        parts |= {axis: slice(index, index + 1) for axis, index in self.fixed.items()}
        block = self.variable.read(
            tuple(parts.get(axis, times) for axis in range(len(self.variable.shape)))
        )
        extents = [block.shape[axis] for axis in self.space_axes]
        return np.moveaxis(block, self.time_axis or 0, 0).reshape(-1, *extents)

    def read(self, times: slice, space: list[slice]) -> Array:
        """(times, *space)"""
        if not self.folded:
            return self._read_stored(times, space)
        shape, order = self.folded
        box = np.ix_(*(range(extent)[part] for extent, part in zip(shape, space, strict=True)))
        places = np.ravel_multi_index(box, shape, order=order)
        first = int(places.min())
        return self._read_stored(times, [slice(first, int(places.max()) + 1)])[:, places - first]


@dataclass(frozen=True)
class Piece:
    """A stretch of one run, as one file or group holds it."""

    container: Container
    components: dict[str, Component]
    times: Array | None
    snapshots: int
    left_out: dict[str, Variable]
    """The arrays that are neither fields nor the times."""
    flags: Component | None

    def beside(self, name: str) -> Variable | None:
        return Container("", self.left_out).named(name)


def _clock_of(container: Container, options: Options) -> Variable | None:
    """T is the time only if nothing else is, and if it cannot be a temperature."""
    lines = [
        one for one in container.all_named(*TIME_NAMES) if one.is_line and one.dtype.kind in "fiumM"
    ]
    doubtful = [one for path, one in container.variables.items() if path.rpartition("/")[2] == "T"]
    if certain := [one for one in lines if one not in doubtful]:
        return certain[0]
    if container.times is not None or options.lacks_time_axis:
        return None
    series = (one for one in lines if math.prod(one.shape) > 1)
    return next((one for one in series if (np.diff(one.values().ravel()) > 0).all()), None)


def _times_of(container: Container, clock: Variable | None) -> Array | None:
    """A row for each run, or one for all."""
    if container.times is not None:
        times = np.atleast_2d(container.times)
    elif clock is not None:
        times = clock.values().reshape(1, -1)
    else:
        return None
    if times.dtype.kind not in "mM":
        return times if times.dtype.kind in "fiu" else None
    return np.asarray((times - np.zeros((), times.dtype)) / np.timedelta64(1, "s"))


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
        if options.shape is not None and one.shape != options.extents:
            if one.shape != (math.prod(options.extents),):
                raise Error(f"--shape {options.shape} does not fit the snapshots of {where}.")
            components[label] = one = replace(one, folded=(options.extents, options.index_order))
        if len(one.shape) > 3 or variable.dtype.kind == "c":
            problem = (
                "is complex" if len(one.shape) <= 3 else f"has {len(one.shape)} axes besides time"
            )
            raise Error(
                f"{where} {problem}, but a field is real and has 1 to 3. "
                "Use --component-axis or --fields."
            )
    return components


def _components(
    name: str, variable: Variable, container: Container, times: Array | None, options: Options
) -> dict[str, Component]:
    where = f"{describe_shapes({name: variable.shape})} in {container.origin}"
    return _expand(
        name, variable, _time_axis(variable, where, container, times, options), where, options
    )


def _flags(
    container: Container, fields: list[Component], times: Array | None, options: Options
) -> Component:
    name, shapes = options.validity[0], {one.shape for one in fields}
    if (variable := container.named(name)) is None:
        raise Error(f'--valid names "{name}", but {container.origin} has no such array.')
    if variable.shape in shapes:
        flags = Component(variable, name, None, {})
    else:
        flags = _components(
            name, variable, container, times, replace(options, component_axis=None)
        ).popitem()[1]
    if shapes != {flags.shape}:
        raise Error(f'{container.origin}: "{name}" {flags.shape} lacks the shape of every field.')
    return flags


def arrange(container: Container, options: Options) -> list[Piece]:
    """One piece for each run that the container has a part of."""
    clock = _clock_of(container, options)
    table = _times_of(container, clock)
    times = None if table is None else table[0]
    others = {name: one for name, one in container.variables.items() if one is not clock}
    fields = field_variables(replace(container, variables=others), times, options)
    components: dict[str, Component] = {}
    for name, variable in fields.items():
        components |= _components(name, variable, container, times, options)
    counts = {name: one.snapshots for name, one in components.items()}
    if times is not None:
        counts["the times"] = len(times)
    count = min(counts.values())
    # A writer that was killed leaves some arrays a step short. --times can end before that.
    if len(set(counts.values())) > 1 and (
        options.time_range.stop is None or max(counts.values()) > count + 1
    ):
        listed = ", ".join(f"{name} {count}" for name, count in counts.items())
        raise Error(
            f"{container.origin}: the numbers of snapshots differ ({listed}). "
            "Check --time-axis and --fields. If its writer was killed, end sooner with --times."
        )
    flags = _flags(container, list(components.values()), times, options) if options.valid else None
    used = [*fields.values(), flags and flags.variable]
    left_out = {name: one for name, one in others.items() if one not in used}

    def in_run(one: Component, run: int) -> Component:
        dims = one.variable.dims
        return replace(one, fixed=one.fixed | {dims.index(RUN): run}) if RUN in dims else one

    runs = max(dict(zip(one.dims, one.shape, strict=False)).get(RUN, 1) for one in fields.values())
    return [
        Piece(
            container,
            {name: in_run(one, run) for name, one in components.items()},
            None if table is None else table[run % len(table), :count],
            count,
            left_out,
            flags and in_run(flags, run),
        )
        for run in range(runs)
    ]
