"""Each field's grid, mesh or points, in XDMF's terms."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from podleap.arrays import Array, Rows, blocks
from podleap.layout import FieldLayout, Layout
from podleap.mesh import Mesh

BLOCK_ROWS = 1 << 15


@dataclass(frozen=True)
class Table:
    """An array that is made a few rows at a time."""

    length: int
    rows: Callable[[slice], Array]

    @classmethod
    def of(cls, values: Array) -> Table:
        return cls(len(values), values.__getitem__)

    def in_blocks(self) -> Iterator[tuple[slice, Array]]:
        return ((some, self.rows(some)) for some in blocks(self.length, 1, BLOCK_ROWS))


@dataclass(frozen=True)
class Geometry:
    points: Table
    shape: tuple[int, ...]
    """Of the values."""
    topology: str
    cells: Table | None = None
    centre: str = "Node"
    owners: Array | None = None
    """Which value each cell takes, unless it takes its own."""


def _numbers(some: slice) -> Rows:
    return np.arange(some.start, some.stop)


def _hexahedra(shape: tuple[int, ...]) -> Table:
    """Right-handed if the axes are, in their order."""
    extents = tuple(extent - 1 for extent in shape)
    corners = [(i, j, k) for k in (0, 1) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]
    steps = np.ravel_multi_index(np.transpose(corners).tolist(), shape)

    def rows(some: slice) -> Array:
        first = np.ravel_multi_index(np.unravel_index(_numbers(some), extents), shape)
        return np.asarray(first[:, None] + steps)

    return Table(math.prod(extents), rows)


def _of_grid(field: FieldLayout) -> Geometry:
    """Points are given one by one, since XDMF's rectilinear grids would swap the axes."""
    names = [name.lower() for name in field.axis_names]
    spare = iter(number for number, letter in enumerate("xyz") if letter not in names)
    directions = ["xyz".index(name) if name in ("x", "y", "z") else next(spare) for name in names]
    lines = [field.axis(n) for n in range(len(names))]

    def places(index: Sequence[Any]) -> Array:
        found = np.zeros((len(index[0]), 3))
        for direction, line, along in zip(directions, lines, index, strict=True):
            found[:, direction] = line[along]
        return found

    points = Table(field.size, lambda some: places(np.unravel_index(_numbers(some), field.shape)))
    shape = (1,) * (3 - len(names)) + field.shape
    # VTK takes the last axis for the first direction of a structured grid.
    if (
        min(shape) > 1
        and np.linalg.det(places(np.eye(3, dtype=int).tolist()) - places([[0]] * 3)) > 0
    ):
        cells = _hexahedra(shape)
        topology = f'TopologyType="Hexahedron" NumberOfElements="{cells.length}"'
        return Geometry(points, (field.size,), topology, cells)
    topology = f'TopologyType="3DSMesh" Dimensions="{" ".join(map(str, shape))}"'
    return Geometry(points, shape, topology)


def _places(mesh: Mesh, size: int) -> Table:
    return Table(size, lambda some: mesh.places(some).T)


def _geometry_of(field: FieldLayout) -> Geometry:
    if field.mesh is None:
        return _of_grid(field)
    if field.mesh.cells is None:
        topology = f'TopologyType="Polyvertex" NodesPerElement="1" NumberOfElements="{field.size}"'
        points = _places(field.mesh, field.size)
        return Geometry(points, field.shape, topology, Table(field.size, _numbers))
    whole_corners, whole_cells, owners, on_corners = field.mesh.cells()
    corners, cells = Table.of(whole_corners), Table.of(whole_cells)
    topology = f'TopologyType="Mixed" NumberOfElements="{len(owners)}"'
    if on_corners:
        return Geometry(corners, field.shape, topology, cells)
    is_cut = not np.array_equal(owners, np.arange(field.size))
    return Geometry(corners, owners.shape, topology, cells, "Cell", owners if is_cut else None)


def _identity(field: FieldLayout) -> object:
    if field.mesh is None:
        return tuple(field.axis_names), *(field.axis(n).tobytes() for n in range(len(field.shape)))
    digest = hashlib.sha256()
    for _, places in _places(field.mesh, field.size).in_blocks():
        digest.update(places.tobytes())
    return field.mesh.cells is None, digest.digest()


def geometries(layout: Layout) -> list[tuple[Geometry, list[FieldLayout]]]:
    """Each distinct one, with the fields that lie on it."""
    found: dict[object, list[FieldLayout]] = {}
    for field in layout.values():
        found.setdefault(_identity(field), []).append(field)
    return [(_geometry_of(fields[0]), fields) for fields in found.values()]
