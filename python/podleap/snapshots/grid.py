"""A field's coordinates, and the quadrature weights that follow from them."""

from __future__ import annotations

import itertools

import numpy as np

from podleap._core import Error
from podleap.arrays import Matrix
from podleap.snapshots.axes import Component
from podleap.snapshots.options import Options, words
from podleap.snapshots.variables import SPACE_NAMES, Container


def is_stretched(line: Matrix) -> bool:
    steps = np.diff(line)
    return len(line) > 2 and bool(np.ptp(steps) > 0.01 * np.abs(steps).mean())


def _line(container: Container, name: str) -> Matrix | None:
    """Also takes a mesh that varies along one axis only."""
    variable = container.named(name)
    if variable is None or not variable.is_numeric or len(variable.shape) > 3:
        return None
    mesh = variable.values().astype(float)
    for axis in reversed(range(mesh.ndim)):
        if mesh.ndim > 1 and not np.ptp(mesh, axis=axis).any():
            mesh = mesh.take(0, axis)
    return mesh if mesh.ndim == 1 and np.isfinite(mesh).all() else None


def coordinates(container: Container, component: Component, options: Options) -> list[Matrix]:
    """One line for each axis of space, or none at all."""
    shape, dims = component.shape, component.variable.dims
    names = words(options.axes) or [dims[axis] for axis in component.space_axes if dims]
    lines = {
        name: line for name in names or SPACE_NAMES if (line := _line(container, name)) is not None
    }
    orders = [tuple(names)] if names else list(itertools.permutations(lines, len(shape)))
    fitting = [
        order for order in orders if tuple(len(lines.get(name, [0])) for name in order) == shape
    ]
    if options.axes and not fitting:
        raise Error(
            f"--axes is {','.join(names)}, but {container.origin} has no such coordinates for "
            f'"{component.parent}" {shape}.'
        )
    if len(fitting) > 1 and options.weighted and any(map(is_stretched, lines.values())):
        raise Error(
            f'{container.origin}: the grid is stretched, and the axes of "{component.parent}" '
            f"{shape} could be {' or '.join(','.join(order) for order in fitting[:2])}. "
            "Say which with --axes."
        )
    return [lines.get(name, np.zeros(1)) for name in fitting[0]] if fitting else []


def widths(lines: list[Matrix], origin: str) -> list[Matrix]:
    """The length that each point stands for along each axis. Nothing on a uniform grid."""
    if not any(map(is_stretched, lines)):
        return []
    if any(abs(np.sign(np.diff(line)).sum()) != len(line) - 1 for line in lines):
        raise Error(
            f"{origin}: the coordinates are not in order, so they give no weights. "
            "Use --no-weighted."
        )
    return [np.abs(np.gradient(line)) if len(line) > 1 else np.ones(1) for line in lines]
