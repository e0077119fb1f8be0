"""The few points of a field that a picture shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from podleap.arrays import Array, Matrix
from podleap.layout import FieldLayout
from podleap.mesh import Mesh
from podleap.sweep import Source, Sweep

MOST_ALONG_AXIS, MOST_POINTS = 500, 1 << 18


@dataclass(frozen=True)
class Picture:
    names: list[str]
    lines: list[Matrix]
    """The coordinates along each axis of a grid, or else those of each point."""
    values: Array
    on_grid: bool = True


def _thinned(size: int, most: int) -> Array:
    return np.arange(0, size, -(-size // most))


@dataclass(frozen=True)
class Plane:
    """Where a field of three axes is cut. By default, through the middle of the last."""

    axis: int = 2
    position: float | None = None

    def pictures(
        self, field: FieldLayout, titles: Sequence[str], source: Source, sweep: Sweep
    ) -> dict[str, Picture]:
        """Collective. One for each row of the source."""
        cut = self._of_mesh(field, field.mesh, sweep) if field.mesh else self._of_grid(field)
        points, order = np.unique(cut.values.ravel(), return_inverse=True)
        rows = sweep.pick(field, points, len(titles), source)
        return {
            title: replace(cut, values=row[order].reshape(cut.values.shape))
            for title, row in zip(titles, rows, strict=True)
        }

    def _of_grid(self, field: FieldLayout) -> Picture:
        """Its values are the numbers of the points."""
        axes = list(range(len(field.shape)))
        names = field.axis_names if field.coordinates else [f"index {n}" for n in axes]
        most = MOST_ALONG_AXIS if len(axes) > 1 else MOST_POINTS
        kept = [_thinned(extent, most) for extent in field.shape]
        if len(axes) == 3:
            across = axes.pop(field.shape.index(1) if 1 in field.shape else self.axis)
            line = field.axis(across)
            nearest = (
                len(line) // 2 if self.position is None else np.abs(line - self.position).argmin()
            )
            kept[across] = np.array([nearest])
        numbers = np.ravel_multi_index(np.ix_(*kept), field.shape)
        numbers = numbers.reshape([len(kept[axis]) for axis in axes])
        if len(axes) == 2 and names[axes[1]].lower() == "x":
            axes, numbers = axes[::-1], numbers.T
        return Picture([names[n] for n in axes], [field.axis(n)[kept[n]] for n in axes], numbers)

    def _of_mesh(self, field: FieldLayout, mesh: Mesh, sweep: Sweep) -> Picture:
        """The same. Of a body, it has the layer of points that lie nearest to the plane."""
        numbers = _thinned(field.size, MOST_POINTS)
        places = sweep.pick(field, numbers, 3, lambda _, points: mesh.places(points))
        extents = np.ptp(places, axis=1)
        axes = np.flatnonzero(extents > 1e-6 * extents.max()).tolist() or [0]
        if len(axes) == 3:
            depth = places[axes.pop(self.axis)]
            middle = np.quantile(depth, 0.5, method="lower")
            away = np.abs(depth - (middle if self.position is None else self.position))
            near = away <= np.quantile(away, len(away) ** (-1 / 3) / 2) + 1e-6 * extents.max()
            places, numbers = places[:, near], numbers[near]
        return Picture(["xyz"[axis] for axis in axes], list(places[axes]), numbers, on_grid=False)
