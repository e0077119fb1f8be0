"""Where the values of a field with one axis lie: in the cells of a mesh, or at single points."""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from podleap import _core
from podleap.arrays import Array, Matrix

CELLS_FILE = "cells.npz"


class Cells(NamedTuple):
    corners: Array
    topology: Array
    """XDMF's mixed topology: each cell's type, then its corners."""
    owners: Array
    """Which value each cell takes. A polyhedron is cut into several."""
    on_corners: Array
    """True if the values belong to the corners instead."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """Nothing is read until it is asked for."""

    places: Callable[[slice], Matrix]
    """x, y and z of some values, (3, values)."""
    cells: Callable[[], Cells] | None = None

    @classmethod
    def at(cls, points: Array, cells: Callable[[], Cells] | None = None) -> Mesh:
        """`points` is (values, 1 to 3)."""
        rows = np.pad(np.asarray(points, float).T, ((0, 3 - points.shape[1]), (0, 0)))
        return cls(lambda some: rows[:, some], cells)

    def cropped(self, kept: range) -> Mesh:
        return Mesh(lambda some: self.places(slice(None))[:, kept[some]])


def packed_cells(meshes: Mapping[str, Mesh]) -> tuple[dict[str, int], bytes]:
    """The number of each field's cells, and the content of CELLS_FILE."""
    sources = {name: mesh.cells for name, mesh in meshes.items() if mesh.cells}
    distinct, buffer = list(dict.fromkeys(sources.values())), io.BytesIO()
    arrays: dict[str, Any] = {
        f"{key}-{number}": values
        for number, cells in enumerate(distinct)
        for key, values in cells()._asdict().items()
    }
    np.savez(buffer, **arrays)
    return {name: distinct.index(cells) for name, cells in sources.items()}, buffer.getvalue()


def stored_mesh(folder: _core.Folder, columns: range, cells: int | None) -> Mesh | None:
    """Of the field in these columns of a folder that has the array "points"."""

    def places(some: slice) -> Matrix:
        wanted = columns[some]
        return folder.read_block("points", [0, 1, 2], wanted.start, len(wanted))

    def read_cells(number: int) -> Cells:
        with np.load(io.BytesIO(folder.read_file(CELLS_FILE))) as arrays:
            return Cells(*(arrays[f"{key}-{number}"] for key in Cells._fields))

    if np.isnan(places(slice(1))).any():
        return None
    return Mesh(places, None if cells is None else cache(partial(read_cells, cells)))
