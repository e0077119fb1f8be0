"""OpenFOAM cases, VTK's files, XDMF and Nek5000, through PyVista."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from podleap._core import Error
from podleap.arrays import Array
from podleap.mesh import Cells, Mesh
from podleap.snapshots.steps import Steps
from podleap.snapshots.variables import COMPONENT, TIME_NAMES, Container, Variable

SERIES_SUFFIXES = (".foam", ".pvd", ".series", ".xdmf", ".xmf", ".nek5000", ".vtkhdf")
STEP_SUFFIXES = (".vtu", ".vti", ".vtr", ".vts", ".vtp", ".vtk", ".vtm", ".pvtu")
# For each of VTK's plain cells, how it begins in XDMF and the order of its corners there.
XDMF_CELLS = {
    1: ([1, 1], [0]),
    3: ([2, 2], [0, 1]),
    5: ([4], [0, 1, 2]),
    8: ([5], [0, 1, 3, 2]),
    9: ([5], [0, 1, 2, 3]),
    10: ([6], [0, 1, 2, 3]),
    11: ([9], [0, 1, 3, 2, 4, 5, 7, 6]),
    12: ([9], [0, 1, 2, 3, 4, 5, 6, 7]),
    13: ([8], [0, 1, 2, 3, 4, 5]),
    14: ([7], [0, 1, 2, 3, 4]),
}
FROM_VTK_TENSOR = [0, 3, 1, 2, 5, 4]


@contextmanager
def _pyvista(origin: object) -> Iterator[Any]:
    """VTK only logs what it cannot parse, and goes on without it."""
    try:
        import pyvista
    except ImportError:
        raise Error(f'{origin} is read with PyVista: pip install "pyvista>=0.49".') from None
    with (
        pyvista.vtk_verbosity("off"),
        pyvista.VtkErrorCatcher(send_to_logging=False) as caught,
    ):
        try:
            yield pyvista
        finally:
            if caught.error_events:
                raise Error(f"cannot read {origin}: {caught.error_events[0].alert.strip()}")


def _open(pyvista: Any, path: Path) -> Any:
    if path.suffix == ".xmf":
        return pyvista.XdmfReader(path)
    if path.suffix != ".foam" and not path.is_dir():
        reader = pyvista.get_reader(path)
        if path.suffix == ".nek5000":
            reader.disable_point_array("Velocity Magnitude")
        return reader
    case = path if path.is_dir() else path.parent
    reader = pyvista.POpenFOAMReader(case / "system" / "controlDict" if path.is_dir() else path)
    whole, parts = (len(list(one.glob("[0-9]*"))) for one in (case, case / "processor0"))
    reader.case_type = "decomposed" if parts > whole else "reconstructed"
    reader.cell_to_point_creation = False
    reader.disable_all_patch_arrays()
    reader.enable_patch_array("internalMesh")
    return reader


def _bare_grids(path: Path) -> list[str]:
    """XDMF's grids that only lend their mesh to a series. VTK fills them with its first step."""
    is_xdmf = path.suffix in (".xdmf", ".xmf")
    grids = ElementTree.parse(path).findall("Domain/Grid[@Name]") if is_xdmf else []
    return [
        grid.attrib["Name"]
        for grid in grids
        if grid.find("Topology") is not None and grid.find("Attribute") is None
    ]


def _as_grid(pyvista: Any, data: Any) -> Any:
    if not isinstance(data, pyvista.MultiBlock):
        return data.cast_to_unstructured_grid()
    blocks = [one for one in data.recursive_iterator(skip_none=True) if one.n_points]
    if len({(*sorted(one.point_data), *sorted(one.cell_data)) for one in blocks}) != 1:
        raise ValueError("its blocks do not all hold the same arrays")
    return pyvista.MultiBlock(blocks).combine() if blocks[1:] else _as_grid(pyvista, blocks[0])


def _cells(grid: Any, on_corners: bool) -> Cells:
    grid = grid.copy(deep=False)
    grid.clear_data()
    grid.cell_data["owner"] = np.arange(grid.n_cells)
    if not np.isin(grid.celltypes, list(XDMF_CELLS)).all():
        grid = grid.triangulate()
    starts, corners = np.asarray(grid.cell_offsets[:-1]), np.asarray(grid.cell_connectivity)
    lengths = np.zeros(grid.n_cells, int)
    for kind, (head, order) in XDMF_CELLS.items():
        lengths[grid.celltypes == kind] = len(head) + len(order)
    topology, places = np.empty(lengths.sum(), np.int64), np.cumsum(lengths) - lengths
    for kind, (head, order) in XDMF_CELLS.items():
        own = grid.celltypes == kind
        topology[places[own, None] + np.arange(len(head))] = head
        topology[places[own, None] + len(head) + np.arange(len(order))] = corners[
            starts[own, None] + order
        ]
    return Cells(np.array(grid.points), topology, np.array(grid["owner"]), np.array(on_corners))


def _geometry(grid: Any, on_corners: bool) -> tuple[Mesh, Variable]:
    """With the size that each value stands for. A corner has an equal share of its cells."""
    measured = grid.compute_cell_sizes()
    sizes = np.abs(
        next(
            (measured[key] for key in ("Volume", "Area") if measured[key].any()), measured["Length"]
        )
    )
    if on_corners:
        counts = np.diff(grid.cell_offsets)
        sizes = np.bincount(
            grid.cell_connectivity, np.repeat(sizes / counts, counts), grid.n_points
        )
    points = np.array(grid.points if on_corners else grid.cell_centers().points)
    if not sizes.any():
        return Mesh.at(points), Variable.of(np.ones(len(points)))
    return Mesh.at(points, cache(partial(_cells, grid, on_corners))), Variable.of(np.array(sizes))


def _arrays(grid: Any) -> dict[str, Array]:
    """Where the cells and the corners have arrays of one name, the cells' is the original."""
    arrays = dict(grid.point_data.items()) | dict(grid.cell_data.items())
    return {
        name: np.asarray(one[:, FROM_VTK_TENSOR] if one.shape[1:] == (6,) else one)
        for name, one in arrays.items()
        if one.dtype.kind in "fiu"
    }


def read_meshes(paths: list[Path]) -> Container:
    """One file that describes a series, or a file for each step."""
    with _pyvista(paths[0]) as pyvista:
        reader = _open(pyvista, paths[0])
        series = [] if paths[1:] else list(getattr(reader, "time_values", []))
    names = [f"{paths[0]} at t = {time:g}" for time in series] or list(map(str, paths))
    stamps: dict[int, float] = {}
    bare = _bare_grids(paths[0])

    def grid_at(step: int) -> Any:
        with _pyvista(names[step]) as pyvista:
            if series:
                reader.set_active_time_value(series[step])
            data = reader.read() if series else _open(pyvista, paths[step]).read()
            for key, values in data.field_data.items():
                if key.lower() in (*TIME_NAMES, "timevalue"):
                    stamps[step] = np.ravel(values)[0]
            for name in bare if isinstance(data, pyvista.MultiBlock) else []:
                data.pop(name)
            return _as_grid(pyvista, data)

    def parse(step: int) -> dict[str, Array]:
        grid = grid_at(step)
        if not np.array_equal(grid.points, points):
            raise Error(f"{names[step]} has another mesh than {names[-1]}, but a POD needs one.")
        return _arrays(grid)

    last = grid_at(len(names) - 1).copy()
    points, example, notes = last.points, _arrays(last), []
    if series[1:] and (lacking := example.keys() - parse(0).keys()):
        notes.append(f"left out t = {series[0]:g}, which lacks {', '.join(sorted(lacking))}")
        del series[0], names[0]
    steps, geometry = Steps(names, parse, example), cache(partial(_geometry, last))
    times = np.array(series) if series else None
    if stamps and not series:
        for step in range(len(names)):
            steps.fetch(step)
        times = np.array([stamps.get(step, np.nan) for step in range(len(names))])
    container = Container(str(paths[0]), times=times, step_names=names, notes=notes)
    for name, values in example.items():
        mesh, weights = geometry(name not in last.cell_data)
        # VTK's own arrays, labels of cells, and the old levels that OpenFOAM keeps for a restart.
        old_level = re.sub(r"(_0)+$", "", name) in example.keys() - {name}
        is_aside = name.startswith("vtk") or values.dtype.kind != "f" or old_level
        container.variables[name] = replace(
            steps.variable(name, ("point", COMPONENT)[: values.ndim]),
            mesh=mesh,
            weights=weights,
            role="auxiliary" if is_aside else "",
        )
    return container
