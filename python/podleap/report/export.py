"""HDF5 files, with an XDMF file beside them for ParaView."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import h5py
import numpy as np

from podleap._core import Error
from podleap.arrays import Array, Matrix, blocks
from podleap.layout import FieldLayout, Layout
from podleap.outputs import check_free, replacing

Fields = Mapping[str, Array]


def check_export_path(path: Path, overwrite: bool) -> None:
    if ":" in path.name or path.suffix.lower() == ".xdmf":
        raise Error(
            f"{path} must name the HDF5 file, without a colon. The XDMF file goes beside it."
        )
    for one in (path, path.with_suffix(".xdmf")):
        check_free(one, overwrite)


def _grids(layout: Layout) -> list[list[FieldLayout]]:
    grids: dict[str, list[FieldLayout]] = {}
    for field in layout.values():
        grids.setdefault(repr((field.shape, field.coordinates)), []).append(field)
    return list(grids.values())


def _item(parent: Element, dataset: h5py.Dataset, name: str) -> None:
    sizes = " ".join(map(str, dataset.shape))
    item = SubElement(
        parent,
        "DataItem",
        Dimensions=sizes,
        NumberType="Float",
        Precision=str(dataset.dtype.itemsize),
        Format="HDF",
    )
    item.text = f"{name}:{dataset.name}"


def _describe(
    file: h5py.File, name: str, layout: Layout, series: str, times: Matrix
) -> ElementTree:
    """Points are given one by one, since XDMF's rectilinear grids would swap the axes."""
    root = Element("Xdmf", Version="2.0")
    domain = SubElement(root, "Domain")
    for number, fields in enumerate(_grids(layout)):
        shape = (1,) * (3 - len(fields[0].shape)) + fields[0].shape
        lines = [fields[0].axis(axis) for axis in range(len(fields[0].shape))]
        mesh = np.meshgrid(*lines, *[np.zeros(1)] * (3 - len(lines)), indexing="ij")
        points = file.create_dataset(
            f"xdmf/points {number}", data=np.stack(mesh, -1).reshape(-1, 3)
        )
        collection = SubElement(
            domain,
            "Grid",
            Name=", ".join(field.name for field in fields),
            GridType="Collection",
            CollectionType="Temporal",
        )
        for step, time in enumerate(times):
            grid = SubElement(collection, "Grid", Name=fields[0].name, GridType="Uniform")
            SubElement(grid, "Time", Value=repr(float(time)))
            SubElement(
                grid, "Topology", TopologyType="3DSMesh", Dimensions=" ".join(map(str, shape))
            )
            _item(SubElement(grid, "Geometry", GeometryType="XYZ"), points, name)
            for field in fields:
                whole = file[series + field.name]
                # A view of one step, which every XDMF reader takes, unlike a hyperslab.
                view = h5py.VirtualLayout(shape, whole.dtype)
                view[...] = h5py.VirtualSource(".", whole.name, whole.shape)[step]
                shown = {field.name: file.create_virtual_dataset(f"xdmf/{field.name}/{step}", view)}
                if (mean := f"mean/{field.name}") in file:
                    shown[f"mean {field.name}"] = file[mean]
                for label, dataset in shown.items():
                    attribute = SubElement(
                        grid, "Attribute", Name=label, AttributeType="Scalar", Center="Node"
                    )
                    _item(attribute, dataset, name)
                    attribute[0].set("Dimensions", " ".join(map(str, shape)))
    indent(root)
    return ElementTree(root)


def export_series(
    path: Path,
    layout: Layout,
    times: Matrix,
    read: Callable[[slice], Fields],
    *,
    series: str = "",
    extras: Mapping[str, Array] | None = None,
) -> None:
    """Writes what `read` gives for each stretch of `times` under `series`, a few at a time."""
    with (
        replacing(path) as data_file,
        replacing(path.with_suffix(".xdmf")) as xdmf_file,
        h5py.File(data_file, "w") as file,
    ):
        file.attrs["written_by"] = "podleap"
        file["mode" if series else "t"] = times
        for name, values in (extras or {}).items():
            file[name] = values
        for stretch in blocks(len(times), layout.size):
            for name, values in read(stretch).items():
                file.require_dataset(
                    series + name, (len(times), *layout[name].shape), values.dtype
                )[stretch] = values
        for name, field in layout.items():
            dataset = file[series + name]
            dataset.dims[0].label = "mode" if series else "t"
            for axis, line in enumerate(field.coordinates):
                dataset.dims[axis + 1].label = label = f"{name}.{'xyz'[axis]}".replace("/", ".")
                file[f"coordinates/{label}"] = line
        _describe(file, path.name, layout, series, times).write(
            xdmf_file, encoding="utf-8", xml_declaration=True
        )
