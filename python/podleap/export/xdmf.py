"""Tells ParaView what an exported HDF5 file holds."""

from __future__ import annotations

from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import h5py
import numpy as np

from podleap.arrays import Matrix
from podleap.layout import FieldLayout, Layout

# The group of a file that holds the RMS that its fields lack, if they are made of modes alone.
CUT_OFF = "cut_off_rms"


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


def describe_in_xdmf(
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
                for kind in ("mean", "rms", CUT_OFF):
                    if isinstance(file.get(kind), h5py.Group) and field.name in file[kind]:
                        shown[f"{kind} {field.name}"] = file[kind][field.name]
                for label, dataset in shown.items():
                    attribute = SubElement(
                        grid, "Attribute", Name=label, AttributeType="Scalar", Center="Node"
                    )
                    _item(attribute, dataset, name)
                    attribute[0].set("Dimensions", " ".join(map(str, shape)))
    indent(root)
    return ElementTree(root)
