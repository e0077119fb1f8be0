"""Each field's grid, mesh or points, in XDMF's terms."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import numpy as np

from podleap.arrays import Array
from podleap.layout import FieldLayout, Layout


@dataclass(frozen=True)
class Geometry:
    points: Array
    shape: tuple[int, ...]
    """Of the values."""
    topology: str
    cells: Array | None = None
    centre: str = "Node"
    owners: Array | None = None
    """Which value each cell takes, unless it takes its own."""


def _hexahedra(shape: tuple[int, ...]) -> Array:
    """Right-handed if the axes are, in their order."""
    numbers = np.arange(np.prod(shape)).reshape(shape)
    low, high = slice(-1), slice(1, None)
    face = [(low, low), (high, low), (high, high), (low, high)]
    return np.stack([numbers[i, j, k].ravel() for k in (low, high) for i, j in face], axis=1)


def _of_grid(field: FieldLayout) -> Geometry:
    """Points are given one by one, since XDMF's rectilinear grids would swap the axes."""
    names = [name.lower() for name in field.axis_names]
    spare = iter(number for number, letter in enumerate("xyz") if letter not in names)
    directions = ["xyz".index(name) if name in ("x", "y", "z") else next(spare) for name in names]
    lines, points = [field.axis(n) for n in range(len(names))], np.zeros((*field.shape, 3))
    for direction, line in zip(directions, np.ix_(*lines), strict=True):
        points[..., direction] = line
    shape = (1,) * (3 - len(names)) + field.shape
    # VTK takes the last axis for the first direction of a structured grid.
    if (
        min(shape) > 1
        and np.linalg.det(points[[1, 0, 0], [0, 1, 0], [0, 0, 1]] - points[0, 0, 0]) > 0
    ):
        cells = _hexahedra(shape)
        topology = f'TopologyType="Hexahedron" NumberOfElements="{len(cells)}"'
        return Geometry(points.reshape(-1, 3), (field.size,), topology, cells)
    topology = f'TopologyType="3DSMesh" Dimensions="{" ".join(map(str, shape))}"'
    return Geometry(points.reshape(-1, 3), shape, topology)


def _geometry_of(field: FieldLayout) -> Geometry:
    if field.mesh is None:
        return _of_grid(field)
    if field.mesh.cells is None:
        topology = f'TopologyType="Polyvertex" NodesPerElement="1" NumberOfElements="{field.size}"'
        return Geometry(
            field.mesh.places(slice(None)).T, field.shape, topology, np.arange(field.size)
        )
    corners, cells, owners, on_corners = field.mesh.cells()
    topology = f'TopologyType="Mixed" NumberOfElements="{len(owners)}"'
    if on_corners:
        return Geometry(corners, field.shape, topology, cells)
    is_cut = not np.array_equal(owners, np.arange(field.size))
    return Geometry(corners, owners.shape, topology, cells, "Cell", owners if is_cut else None)


def geometries(layout: Layout) -> list[tuple[Geometry, list[FieldLayout]]]:
    """Each distinct one, with the fields that lie on it."""
    found: dict[object, tuple[Geometry, list[FieldLayout]]] = {}
    for field in layout.values():
        one = _geometry_of(field)
        key = one.topology, one.centre, hashlib.sha256(one.points.tobytes()).digest()
        found.setdefault(key, (one, []))[1].append(field)
    return list(found.values())
