"""One rank's share of the points, visited in panels under a memory budget."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from podleap.arrays import Array, Matrix, Rows
from podleap.layout import FieldLayout, Layout
from podleap.parallel import Team
from podleap.snapshots.base import Snapshots

PANEL_BYTES = 12 << 20
# Panels are an odd number of cache lines wide, so that their rows fall into different cache sets.
LINE_POINTS, FEWEST_PANEL_POINTS = 16, 512


def centre(values: Array, dtype: Any, out: Array | None = None) -> tuple[Array, Matrix]:
    """The values less their mean in time, and that mean.

    The first snapshot is removed first, so that a large mean costs the sum no accuracy.
    """
    out = np.empty(values.shape, dtype) if out is None else out
    np.subtract(
        values, values[0], out=out, dtype=np.result_type(values, dtype), casting="same_kind"
    )
    offset = np.full(len(out), 1 / len(out), dtype) @ out
    out -= offset
    return out, values[0].astype(float) + offset


@dataclass(frozen=True)
class Panel:
    field: FieldLayout
    local: slice
    """Its place in the slab."""
    values: Array


class Slab:
    """Every rank has a share of every field, and so the same points of each polymer component."""

    def __init__(self, data: Snapshots, team: Team, memory: int) -> None:
        self.data, self.team, self.memory = data, team, memory
        self.shares = {name: team.share(field.size) for name, field in data.layout.items()}
        self.local: dict[str, slice] = {}
        self.size = 0
        for name, share in self.shares.items():
            self.local[name] = slice(self.size, self.size + share.stop - share.start)
            self.size = self.local[name].stop
        self.weights = np.empty(self.size)
        self.mask = np.empty(self.size, bool)
        with team.together():
            for _, points, local in self._blocks(1 << 20):
                self.weights[local], self.mask[local] = data.weights(points), data.mask(points)

    @property
    def runs(self) -> list[tuple[int, int]]:
        """(first, count) of each share in the reduced vector."""
        return [
            (self.data.layout[name].offset + share.start, share.stop - share.start)
            for name, share in self.shares.items()
        ]

    def metric(self, layout: Layout) -> Matrix:
        """The diagonal of the inner product."""
        return np.concatenate(
            [self.weights[local] * layout[name].scale ** 2 for name, local in self.local.items()]
        )

    def stretch_at(self, first: int, width: int) -> tuple[slice, slice]:
        """Up to `width` points from here on: their place in the reduced vector, and in the slab."""
        name, local = next(
            (name, local) for name, local in self.local.items() if first < local.stop
        )
        start = self.data.layout[name].offset + self.shares[name].start + first - local.start
        count = min(width, local.stop - first)
        return slice(start, start + count), slice(first, first + count)

    def _blocks(self, width: int) -> Iterator[tuple[FieldLayout, slice, slice]]:
        for fields in self.data.layout.bundles:
            share = self.shares[fields[0].name]
            for first in range(share.start, share.stop, width):
                count = min(width, share.stop - first)
                for field in fields:
                    start = self.local[field.name].start + first - share.start
                    yield (
                        field,
                        slice(field.offset + first, field.offset + first + count),
                        slice(start, start + count),
                    )

    def panels(self, rows: Rows) -> Iterator[Panel]:
        """Files are read in blocks as wide as memory allows, and used in cache-sized panels."""
        copies = 4 + 3 * len(self.data.layout.polymer)
        width = max(self.memory // (8 * copies * max(len(rows), 1)), 1)
        narrow = max(PANEL_BYTES // (8 * max(len(rows), 1)), FEWEST_PANEL_POINTS)
        narrow = min(width, (narrow // LINE_POINTS | 1) * LINE_POINTS)
        for field, points, local in self._blocks(width // narrow * narrow):
            block = self.data.read(rows, points)
            for first in range(0, block.shape[1], narrow):
                values = block[:, first : first + narrow]
                yield Panel(
                    field, slice(local.start + first, local.start + first + values.shape[1]), values
                )

    def read(self, rows: Rows) -> Matrix:
        values = np.empty((len(rows), self.size))
        for panel in self.panels(rows):
            values[:, panel.local] = panel.values
        return values
