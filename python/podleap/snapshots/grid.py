"""A field's coordinates, and the quadrature weights that follow from them."""

from __future__ import annotations

import itertools
from pathlib import Path

import numpy as np

from podleap._core import Error
from podleap.arrays import Matrix
from podleap.snapshots.axes import Component, Piece
from podleap.snapshots.options import Options, words
from podleap.snapshots.variables import SPACE_NAMES, Container, Variable

Lines = list[tuple[str, Matrix]]


def is_stretched(line: Matrix) -> bool:
    steps = np.diff(line)
    return len(line) > 2 and bool(np.ptp(steps) > 0.01 * np.abs(steps).mean())


def _is_in_order(line: Matrix) -> bool:
    return bool(abs(np.sign(np.diff(line)).sum()) == len(line) - 1)


def _line(variable: Variable | None) -> Matrix | None:
    """Also takes a mesh that varies along one axis only."""
    if variable is None or not variable.is_numeric or len(variable.shape) > 3:
        return None
    mesh = variable.values().astype(float)
    for axis in reversed(range(mesh.ndim)):
        if mesh.ndim > 1 and not np.ptp(mesh, axis=axis).any():
            mesh = mesh.take(0, axis)
    return mesh if mesh.ndim == 1 and np.isfinite(mesh).all() else None


def _check_no_stray_grid(piece: Piece, component: Component) -> None:
    """A stretched line that fits an axis is likely its grid, whose weights would be lost."""
    for name, variable in piece.left_out.items():
        fits = variable.is_line and max(variable.shape, default=0) in component.shape
        line = _line(variable) if fits or name.lower() in SPACE_NAMES else None
        if (
            line is not None
            and len(line) in component.shape
            and is_stretched(line)
            and _is_in_order(line)
        ):
            raise Error(
                f'{piece.container.origin}: "{name}" looks like a stretched grid, but not every '
                f'axis of "{component.parent}" {component.shape} has known coordinates. Name them '
                "with --axes, or give --component-axis or --no-weighted."
            )


def coordinates(piece: Piece, component: Component, options: Options) -> Lines:
    """A name and a line for each axis of space, or none at all."""
    shape, variable, container = component.shape, component.variable, piece.container
    names = words(options.axes) or component.axis_names
    candidates = {
        name: _line(
            Variable.of(variable.scales[name]) if name in variable.scales else piece.beside(name)
        )
        for name in names or SPACE_NAMES
    }
    lines = {name: line for name, line in candidates.items() if line is not None}
    if names:
        known = [
            (name, lines.get(name, np.arange(float(extent))))
            for name, extent in zip(names, shape, strict=False)
        ]
        unknown = options.axes and set(names) - {*lines, "-"}
        if (
            not unknown
            and len(names) == len(shape)
            and tuple(len(line) for _, line in known) == shape
            and lines
        ):
            return known
        if options.axes:
            raise Error(
                f"--axes is {','.join(names)}, but {container.origin} has no such coordinates for "
                f'"{component.parent}" {shape}.'
            )
    offered = [*lines.items(), *[("-", np.zeros(1))] * shape.count(1)] if lines else []
    fitting = {
        tuple(name for name, _ in order): list(order)
        for order in itertools.permutations(offered, len(shape))
        if tuple(len(line) for _, line in order) == shape
    }
    orders = list(
        dict.fromkeys(
            ",".join(name for name, line in order if len(line) > 1) for order in fitting.values()
        )
    )
    if len(orders) > 1 and options.weighted and any(map(is_stretched, lines.values())):
        raise Error(
            f'{container.origin}: the grid is stretched, and the axes of "{component.parent}" '
            f"{shape} could be {' or '.join(orders[:2])}. Say which with --axes."
        )
    if not fitting and options.weighted and options.weights is None and not variable.mesh:
        _check_no_stray_grid(piece, component)
    return next(iter(fitting.values()), [])


def widths(lines: list[Matrix], origin: str) -> list[Matrix]:
    """The length that each point stands for along each axis. Nothing on a uniform grid."""
    if not any(map(is_stretched, lines)):
        return []
    if not all(map(_is_in_order, lines)):
        raise Error(
            f"{origin}: the coordinates are not in order, so they give no weights. "
            "Use --no-weighted."
        )
    return [np.abs(np.gradient(line)) if len(line) > 1 else np.ones(1) for line in lines]


def given_weights(container: Container, component: Component, options: Options) -> Matrix | None:
    """One for each point, from the user or else from the file."""
    given, variable = options.weights, component.variable.weights
    if isinstance(given, str | Path) and str(given).endswith(".npy"):
        variable = Variable.of(np.load(given, mmap_mode="r"))
    elif given is not None:
        variable = container.named(given) if isinstance(given, str) else Variable.of(given)
    elif variable is None:
        return None
    weights = np.nan_to_num(variable.values()) if variable else np.zeros(0)
    if weights.squeeze().shape != tuple(extent for extent in component.shape if extent > 1):
        raise Error(
            f'{container.origin}: the weights of "{component.parent}" must have the shape '
            f"{component.shape}. Check --weights, or give --no-weighted."
        )
    if not 0 <= weights.min() <= float(weights.max()) < 1e300 or not weights.any():
        raise Error(f"{container.origin}: the weights must be finite, not negative, and not all 0.")
    return weights.reshape(component.shape)
