"""Tells ParaView what an exported HDF5 file holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from xml.sax.saxutils import escape, quoteattr

import h5py

from podleap.arrays import Matrix, blocks
from podleap.export.geometry import Geometry, Table, geometries
from podleap.layout import FieldLayout, Layout

# The group of a file that holds the RMS that its fields lack, if they are made of modes alone.
CUT_OFF = "cut_off_rms"
# No XML can hold these, so they mark where each step's number and time go.
STEP, TIME = "\0", "\1"


def _sizes(*extents: object) -> str:
    return " ".join(map(str, extents))


@dataclass(frozen=True)
class _Describer:
    file: h5py.File
    name: str
    series: str

    def item(self, dataset: h5py.Dataset, shape: tuple[int, ...] = ()) -> str:
        kind = "Float" if dataset.dtype.kind == "f" else "Int"
        return (
            f'<DataItem Dimensions="{_sizes(*shape or dataset.shape)}" NumberType="{kind}" '
            f'Precision="{dataset.dtype.itemsize}" Format="HDF">'
            f"{escape(f'{self.name}:{dataset.name}')}</DataItem>"
        )

    def step_of(self, dataset: h5py.Dataset, shape: tuple[int, ...]) -> str:
        axes = dataset.ndim
        slab = _sizes(STEP, *[0] * (axes - 1), *[1] * (axes + 1), *dataset.shape[1:])
        return (
            f'<DataItem ItemType="HyperSlab" Dimensions="{_sizes(*shape)}">'
            f'<DataItem Dimensions="3 {axes}" Format="XML">{slab}</DataItem>'
            f"{self.item(dataset)}</DataItem>"
        )

    def spread(self, dataset: h5py.Dataset, geometry: Geometry) -> h5py.Dataset:
        """A copy with a value for each piece, if some cells had to be cut up."""
        if geometry.owners is None:
            return dataset
        shape = (*dataset.shape[:-1], len(geometry.owners))
        copy = self.file.create_dataset(f"xdmf/pieces{dataset.name}", shape, dataset.dtype)
        for rows in blocks(shape[0], shape[1]) if dataset.ndim > 1 else [slice(None)]:
            copy[rows] = dataset[rows][..., geometry.owners]
        return copy

    def attributes(self, field: FieldLayout, geometry: Geometry) -> Iterator[str]:
        series = self.spread(self.file[self.series + field.name], geometry)
        items = {field.name: self.step_of(series, geometry.shape)}
        for kind in ("mean", "rms", CUT_OFF):
            if isinstance(group := self.file.get(kind), h5py.Group) and field.name in group:
                dataset = self.spread(group[field.name], geometry)
                items[f"{kind} {field.name}"] = self.item(dataset, geometry.shape)
        for label, item in items.items():
            name = quoteattr(label)
            yield f'<Attribute Name={name} Center="{geometry.centre}">{item}</Attribute>'

    def store(self, name: str, table: Table) -> h5py.Dataset:
        first = table.rows(slice(0, 1))
        dataset = self.file.create_dataset(name, (table.length, *first.shape[1:]), first.dtype)
        for some, values in table.in_blocks():
            dataset[some] = values
        return dataset

    def grid(self, number: int, geometry: Geometry, fields: list[FieldLayout]) -> str:
        points = self.store(f"xdmf/points {number}", geometry.points)
        cells = ""
        if geometry.cells is not None:
            cells = self.item(self.store(f"xdmf/cells {number}", geometry.cells))
        parts = [
            f'<Grid Name={quoteattr(fields[0].name)}><Time Value="{TIME}"/>',
            f"<Topology {geometry.topology}>{cells}</Topology>",
            f'<Geometry GeometryType="XYZ">{self.item(points)}</Geometry>',
            *(attribute for field in fields for attribute in self.attributes(field, geometry)),
        ]
        return "\n  ".join(parts) + "\n</Grid>\n"


def describe_in_xdmf(
    file: h5py.File, name: str, layout: Layout, series: str, times: Matrix
) -> Iterator[str]:
    """The text, piece by piece. `name` is that of the file, to which this adds the grids."""
    yield '<?xml version="1.0" encoding="utf-8"?>\n<Xdmf Version="2.0"><Domain>\n'
    for number, (geometry, fields) in enumerate(geometries(layout)):
        label = quoteattr(", ".join(field.name for field in fields))
        yield f'<Grid Name={label} GridType="Collection" CollectionType="Temporal">\n'
        grid = _Describer(file, name, series).grid(number, geometry, fields)
        opening, _, rest = grid.partition(TIME)
        around_steps = rest.split(STEP)
        for some in blocks(len(times), len(grid), 1 << 18):
            yield "".join(
                f"{opening}{time!r}{str(step).join(around_steps)}"
                for step, time in enumerate(times[some].tolist(), some.start)
            )
        yield "</Grid>\n"
    yield "</Domain></Xdmf>\n"
