"""The reduced vector: all fields, flattened in C order, one after the other."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from podleap._core import Error, Folder, polymer_conformation
from podleap.arrays import Array, Matrix
from podleap.mesh import Mesh, stored_mesh

POLYMER_COMPONENTS = ("xx", "xy", "yy", "zz", "xz", "yz")


@dataclass(frozen=True)
class FieldLayout:
    name: str
    shape: tuple[int, ...]
    offset: int = 0
    group: str = "default"
    polymer: str = ""
    """The component of the polymer's square root that it holds, if any."""
    scale: float = 1.0
    """What multiplies its values in the POD's inner product."""
    extensibility: float = 0.0
    coordinates: list[list[float]] = field(default_factory=list)
    axes: list[str] = field(default_factory=list)
    """The names of the coordinates, if they are not simply x, y and z."""
    mesh: Mesh | None = field(default=None, compare=False, repr=False)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def points(self) -> slice:
        return slice(self.offset, self.offset + self.size)

    def in_vector(self, points: slice) -> slice:
        """Where a stretch of its own points lies in the reduced vector."""
        return slice(self.offset + points.start, self.offset + points.stop)

    @property
    def multiplicity(self) -> int:
        """How often its component occurs in the tensor."""
        return len(set(self.polymer)) or 1

    def axis(self, number: int) -> Matrix:
        """The coordinates along an axis, or its indices if there are none."""
        return np.array(
            self.coordinates[number] if self.coordinates else range(self.shape[number]), float
        )

    @property
    def axis_names(self) -> list[str]:
        """An axis that has no name takes a letter that no other has."""
        names = self.axes or ["-"] * len(self.shape)
        spare = iter(letter for letter in "xyz" if letter not in map(str.lower, names))
        return [
            next(spare) if name in ("", "-") or name in names[:n] else name
            for n, name in enumerate(names)
        ]

    def place(self, point: int) -> str:
        index = ", ".join(str(n) for n in np.unravel_index(point, self.shape))
        return f'field "{self.name}" at ({index})'


class Layout(Mapping[str, FieldLayout]):
    def __init__(self, fields: Iterable[FieldLayout]) -> None:
        self._fields: dict[str, FieldLayout] = {}
        self.size = 0
        for one in fields:
            if one.name in self._fields:
                raise Error(f'there are two fields named "{one.name}".')
            self._fields[one.name] = replace(one, offset=self.size, shape=tuple(one.shape))
            self.size += one.size

    @classmethod
    def from_manifest(cls, manifest: Mapping[str, Any], folder: Folder | None = None) -> Layout:
        """With its folder, the fields also get their meshes."""
        layout = cls(FieldLayout(**entry) for entry in manifest["fields"])
        if folder is None or "points" not in manifest["arrays"]:
            return layout
        columns, cells = range(layout.size), manifest.get("cells", {})
        return cls(
            replace(one, mesh=stored_mesh(folder, columns[one.points], cells.get(name)))
            for name, one in layout.items()
        )

    def to_manifest(self) -> dict[str, Any]:
        entries = (vars(one).items() for one in self.values())
        return {"fields": [{key: value for key, value in one if key != "mesh"} for one in entries]}

    def placed_like(self, other: Layout) -> Layout:
        """With the coordinates and meshes of the same fields in `other`."""
        return Layout(
            replace(one, coordinates=like.coordinates, axes=like.axes, mesh=like.mesh)
            for name, one in self.items()
            for like in [other.get(name, one)]
        )

    def __getitem__(self, name: str) -> FieldLayout:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    @property
    def polymer(self) -> list[FieldLayout]:
        return [one for one in self.values() if one.polymer]

    @property
    def bundles(self) -> list[list[FieldLayout]]:
        """The fields in the sets that are best read together: the polymer's components are one."""
        plain = [[one] for one in self.values() if not one.polymer]
        return [*plain, self.polymer] if self.polymer else plain

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: one.shape for name, one in self.items()}

    def split(self, vectors: Array) -> dict[str, Array]:
        """Views of each field of vectors along the last axis."""
        return {
            name: vectors[..., one.points].reshape(vectors.shape[:-1] + one.shape)
            for name, one in self.items()
        }

    def conformation(self, fields: Mapping[str, Array], floor: float = 0.0) -> dict[str, Array]:
        """Cxx, Cxy, ... from the fields of the root, whose eigenvalues are raised to `floor`."""
        if not (polymer := self.polymer):
            raise Error("there is no polymer, and so no conformation tensor.")
        root = np.stack([fields[one.name] for one in polymer])
        tensor = polymer_conformation(root, polymer[0].extensibility, floor).astype(root.dtype)
        tensor[np.isnan(root)] = np.nan
        return {f"C{one.polymer}": values for one, values in zip(polymer, tensor, strict=True)}

    def pieces(self, points: slice) -> Iterator[tuple[FieldLayout, slice]]:
        """The fields that a range of the vector meets, each with its part of that range."""
        for one in self.values():
            first, end = max(points.start - one.offset, 0), min(points.stop - one.offset, one.size)
            if first < end:
                yield one, slice(first, end)
